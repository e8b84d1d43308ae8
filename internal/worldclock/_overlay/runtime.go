// This file is added to package runtime. Its answers are exact only while GOMAXPROCS is 1.

package runtime

// WorldActivity reports whether another goroutine can run, after taking in what the network has brought. Otherwise
// it reports whether the runtime is about to wake one, and a digest of those that are in a system call, or zero.
func WorldActivity() (runnable, waking bool, inCalls uint64) {
	systemstack(func() {
		if runnable = pollWork(); runnable {
			return
		}
		// A thread that waits for the network may already hold events.
		if sched.lastpoll.Load() == 0 {
			netpollBreak()
			runnable = true
			return
		}
		waking = gcphase != _GCoff
		forEachG(func(gp *g) {
			// The goroutine that waits for signals is blocked on a note.
			if mp := gp.m; readgstatus(gp)&^_Gscan == _Gsyscall && mp != nil && !mp.blocked {
				inCalls = inCalls*31 + gp.goid
			}
		})
	})
	return runnable, waking, inCalls
}

// WallSleep is time.Sleep on the machine's own clock.
func WallSleep(ns int64) { timeSleep(ns) }
