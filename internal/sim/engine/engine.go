package engine

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Options configure an Engine.
type Options struct {
	Seed  uint64
	Start time.Time
	// StepLimit is how many steps may run without the clock moving. The default is 10,000.
	StepLimit int
	// Watchdog is how long one step may take on the wall clock. The default is two minutes.
	Watchdog time.Duration
	// BetweenSteps lets the owner take in outside changes and check the world.
	BetweenSteps func(context.Context) error
	// AwaitOutsiders is called when nothing can run. If it reports that it has waited, the world is not yet idle.
	AwaitOutsiders func(context.Context) bool
}

// Peer runs outside the scheduler, but on its clock.
type Peer interface {
	// Settle tells it the time, and waits until it is idle. It reports whether the peer has done anything meanwhile
	// that others could notice.
	Settle(context.Context) (acted bool, err error)
	// NextTimer returns when its first timer is due, or latest if that is sooner.
	NextTimer(latest time.Time) time.Time
}

// Engine is the scheduler and the clock.
type Engine struct {
	options Options
	id      string
	order   *rand.Rand
	elapsed atomic.Int64
	peer    Peer

	timers    timerHeap
	timerSeq  uint64
	ready     []job
	parked    []*step
	current   *step
	processes []*Process
	starts    map[string]uint64
	// busy counts each process's steps since the clock last moved.
	busy    map[string]int
	spent   int
	failure error

	inboxMu sync.Mutex
	inbox   []func()
	wake    chan struct{}
}

// job is something that could run now.
type job struct {
	process *Process
	// queue, if set, must have a free worker.
	queue *Queue
	run   func(context.Context) error
}

// New returns an engine with nothing to do.
func New(options Options) *Engine {
	options.StepLimit = cmp.Or(options.StepLimit, 10_000)
	options.Watchdog = cmp.Or(options.Watchdog, 2*time.Minute)
	return &Engine{
		options: options,
		id:      cryptorand.Text(),
		order:   rand.New(rand.NewPCG(options.Seed, 0)),
		starts:  map[string]uint64{},
		busy:    map[string]int{},
		wake:    make(chan struct{}, 1),
	}
}

// Now returns the virtual time.
func (e *Engine) Now() time.Time {
	return e.options.Start.Add(time.Duration(e.elapsed.Load()))
}

// Reorder draws the order of all later steps from another stream of the seed.
func (e *Engine) Reorder(stream uint64) { e.order = rand.New(rand.NewPCG(e.options.Seed, stream)) }

// Join makes the clock wait for a peer, and stop at its timers.
func (e *Engine) Join(peer Peer) { e.peer = peer }

// Post has the scheduler call f before its next step. f must not yield.
func (e *Engine) Post(f func()) {
	e.inboxMu.Lock()
	e.inbox = append(e.inbox, f)
	e.inboxMu.Unlock()
	e.Wake()
}

// Wake makes RunRealTime look for work.
func (e *Engine) Wake() {
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

// Run advances the clock by at most limit. It asks done, which may be nil, whenever the world is idle, and
// reports whether that ended the run. After an error the engine cannot run again.
func (e *Engine) Run(ctx context.Context, limit time.Duration, done func() bool) (bool, error) {
	end := e.Now().Add(limit)
	for {
		if err := e.settle(ctx); err != nil {
			return false, err
		}
		if done != nil && done() {
			return true, nil
		}
		if !e.Now().Before(end) {
			return false, nil
		}
		e.failure = e.jump(ctx, e.nextTimer(end))
	}
}

// jump moves the clock to a time, or to the first before it at which the peer acts.
func (e *Engine) jump(ctx context.Context, to time.Time) error {
	if e.peer == nil {
		e.moveClock(to)
		return nil
	}
	for {
		e.moveClock(e.peer.NextTimer(to))
		if acted, err := e.peer.Settle(ctx); acted || err != nil || !e.Now().Before(to) {
			return err
		}
	}
}

// RunRealTime lets the clock follow the wall clock, less offset, until stop is closed. It calls idle whenever the
// world is idle, as it is on return.
func (e *Engine) RunRealTime(ctx context.Context, offset time.Duration, stop <-chan struct{}, idle func()) error {
	present := func() time.Time { return time.Now().Add(-offset) }
	for stopping := false; ; {
		if _, err := e.Run(ctx, present().Sub(e.Now()), func() bool { idle(); return false }); err != nil || stopping {
			return err
		}
		// Waking each second keeps Now fresh for outsiders.
		next := e.nextTimer(e.Now().Add(time.Second))
		if e.peer != nil {
			next = e.peer.NextTimer(next)
		}
		pause := time.NewTimer(next.Sub(present()))
		select {
		case <-pause.C:
		case <-e.wake:
		case <-ctx.Done():
		case <-stop:
			stopping = true
		}
		pause.Stop()
	}
}

// settle runs steps until none can run.
func (e *Engine) settle(ctx context.Context) error {
	for e.failure == nil {
		if e.failure = e.takeInChanges(ctx); e.failure != nil {
			break
		}
		next, ok := e.pick()
		if !ok && e.options.AwaitOutsiders != nil && e.options.AwaitOutsiders(ctx) {
			continue
		}
		if !ok && e.peer != nil {
			var acted bool
			if acted, e.failure = e.peer.Settle(ctx); acted || e.failure != nil {
				continue
			}
		}
		if !ok {
			return nil
		}
		e.busy[next.process.name]++
		if e.spent++; e.spent > e.options.StepLimit {
			e.failure = newNeverIdleError(e.options.StepLimit, e.busy)
			break
		}
		e.failure = next.run(ctx)
	}
	return e.failure
}

func (e *Engine) takeInChanges(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	e.inboxMu.Lock()
	posted := e.inbox
	e.inbox = nil
	e.inboxMu.Unlock()
	for _, f := range posted {
		f()
	}
	if e.options.BetweenSteps != nil {
		if err := e.options.BetweenSteps(ctx); err != nil {
			return err
		}
	}
	e.fireTimers()
	return nil
}

// pick draws one of the jobs and parked steps that can run.
func (e *Engine) pick() (job, bool) {
	var candidates []int
	for i, j := range e.ready {
		if j.process.mayRun() && (j.queue == nil || j.queue.hasFreeWorker() && !j.process.held[j.queue.name]) {
			candidates = append(candidates, i)
		}
	}
	for i, s := range e.parked {
		if s.process.stopped || s.process.mayRun() && !s.isHeld() && s.until() {
			candidates = append(candidates, len(e.ready)+i)
		}
	}
	if len(candidates) == 0 {
		return job{}, false
	}
	i := candidates[e.order.IntN(len(candidates))]
	if i < len(e.ready) {
		next := e.ready[i]
		e.ready = slices.Delete(e.ready, i, i+1)
		return next, true
	}
	s := e.parked[i-len(e.ready)]
	return job{process: s.process, run: s.resume}, true
}

func (e *Engine) moveClock(to time.Time) {
	e.elapsed.Store(int64(to.Sub(e.options.Start)))
	clear(e.busy)
	e.spent = 0
}

// Close stops every process, and ends the steps that can be ended. What remains is small, so that a
// deadlocked goroutine does not pin a finished world. It reports false if a step outlived an aborted run, and
// so may still be using the world.
func (e *Engine) Close() bool {
	if e.current != nil {
		e.current.cancel(context.Canceled)
		return false
	}
	// The end of one process may start another, which is then stopped in its turn.
	for len(e.processes) > 0 {
		e.processes[0].Stop()
	}
	for len(e.parked) > 0 {
		if e.parked[0].resume(context.Background()) != nil && e.current != nil {
			return false
		}
	}
	e.inboxMu.Lock()
	defer e.inboxMu.Unlock()
	e.options.BetweenSteps, e.options.AwaitOutsiders, e.peer, e.timers, e.ready, e.inbox = nil, nil, nil, nil, nil, nil
	return true
}
