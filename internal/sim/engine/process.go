package engine

import (
	"context"
	"errors"
	"hash/fnv"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"
)

var errStopped = errors.New("the process was stopped")

// Process is one life of a component: its queues, timers and steps, which all end together.
type Process struct {
	engine  *Engine
	name    string
	rand    *rand.Rand
	stopped bool
	// paused is asked between steps, unless it is nil.
	paused func() bool
	// held has the queues that get no turn, by name.
	held   map[string]bool
	done   chan struct{}
	onStop []func()
}

// Start begins a process. Its random source depends on the seed, the name, and how often that name has started.
func (e *Engine) Start(name string) *Process {
	e.starts[name]++
	stream := fnv.New64a()
	_, _ = stream.Write([]byte(name))
	p := &Process{
		engine: e,
		name:   name,
		rand:   rand.New(rand.NewPCG(e.options.Seed, stream.Sum64()+e.starts[name])),
		held:   map[string]bool{},
		done:   make(chan struct{}),
	}
	e.processes = append(e.processes, p)
	return p
}

// Stop drops the process's pending work. Its yielded steps end at their next turn.
func (p *Process) Stop() {
	if p.stopped {
		return
	}
	e := p.engine
	p.stopped = true
	close(p.done)
	e.processes = slices.DeleteFunc(e.processes, func(other *Process) bool { return other == p })
	e.ready = slices.DeleteFunc(e.ready, func(j job) bool { return j.process == p })
	if e.current != nil && e.current.process == p {
		e.current.cancel(errStopped)
	}
	for _, f := range slices.Backward(p.onStop) {
		f()
	}
	p.onStop = nil
}

// Exit stops the process from within one of its steps, and does not return.
func (p *Process) Exit() {
	p.Stop()
	runtime.Goexit()
}

// PauseWhile gives the process no turn while the condition holds. It keeps its memory, and its work piles up. The
// condition must be quick, and must not write or yield.
func (p *Process) PauseWhile(condition func() bool) { p.paused = condition }

// HoldQueues gives the reconciles of the queues with that name no turn, those under way included.
func (p *Process) HoldQueues(name string) { p.held[name] = true }

// ResumeQueues ends HoldQueues, for all queues if the name is empty.
func (p *Process) ResumeQueues(name string) {
	if delete(p.held, name); name == "" {
		clear(p.held)
	}
}

// Controller is the engine's.
func (p *Process) Controller() string { return p.engine.Controller() }

// Step names the running step. All reconciles of one request have the same name.
func (p *Process) Step() string {
	if p.engine.current == nil {
		return ""
	}
	return p.engine.current.name
}

func (p *Process) mayRun() bool { return p.paused == nil || !p.paused() }

// OnStop registers clean-up. f must not yield.
func (p *Process) OnStop(f func()) { p.onStop = append(p.onStop, f) }

// Now returns the virtual time.
func (p *Process) Now() time.Time { return p.engine.Now() }

// Since returns the virtual time that has passed since t.
func (p *Process) Since(t time.Time) time.Duration { return p.Now().Sub(t) }

// Rand is the process's seeded random source.
func (p *Process) Rand() *rand.Rand { return p.rand }

// Go runs f as a step of its own. It works for the controller that starts it, if one does.
func (p *Process) Go(name string, f func(context.Context)) {
	var controller string
	if s := p.engine.current; s != nil && s.process == p {
		controller = s.controller
	}
	p.schedule(nil, func(run context.Context) error {
		return p.runStep(run, name, onNewGoroutine, func(ctx context.Context) {
			p.engine.running().controller = controller
			f(ctx)
		})
	})
}

func (p *Process) schedule(queue *Queue, run func(context.Context) error) {
	if !p.stopped {
		p.engine.ready = append(p.engine.ready, job{process: p, queue: queue, run: run})
	}
}

// Sleep yields for d. It returns early, with the cause, if ctx times out.
func (p *Process) Sleep(ctx context.Context, d time.Duration) error {
	p.Await(ctx, d, func() bool { return false })
	return context.Cause(ctx)
}

// Await yields until the condition holds, for at most timeout, and reports whether it held. The scheduler asks
// the condition between steps, so it must be quick and must not write or yield.
func (p *Process) Await(ctx context.Context, timeout time.Duration, condition func() bool) bool {
	s := p.engine.running()
	expired := false
	defer p.newTimer(timeout, func() { expired = true }).cancel()
	if ctx.Err() == nil || p.stopped {
		s.parkOrExit(func() bool { return expired || s.pastDeadline() || condition() })
	}
	return condition()
}

// WithTimeout is context.WithTimeout on the virtual clock. The timeout covers the running step's waits and held
// calls until cancel is called.
func (p *Process) WithTimeout(parent context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	s := p.engine.running()
	ctx, cancel := context.WithCancelCause(parent)
	limit := &deadline{at: p.Now().Add(d), cancel: cancel}
	s.deadlines = append(s.deadlines, limit)
	wakeUp := p.newTimer(d, func() {})
	return ctx, func() {
		wakeUp.cancel()
		s.deadlines = slices.DeleteFunc(s.deadlines, func(other *deadline) bool { return other == limit })
		cancel(context.Canceled)
	}
}

// Mutex is a lock whose waiters yield. As with sync.Mutex, no timeout frees them.
type Mutex struct {
	engine *Engine
	locked bool
}

// NewMutex returns an unlocked Mutex.
func (p *Process) NewMutex() *Mutex { return &Mutex{engine: p.engine} }

// Lock takes the lock, yielding while another step has it.
func (m *Mutex) Lock() {
	if m.locked {
		m.engine.running().parkOrExit(func() bool { return !m.locked })
	}
	m.locked = true
}

// Unlock releases the lock.
func (m *Mutex) Unlock() { m.locked = false }
