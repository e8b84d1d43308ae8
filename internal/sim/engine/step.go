package engine

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"time"
)

// step is one run of a function on a goroutine. It and the scheduler take turns.
type step struct {
	process *Process
	name    string
	// controller names the queue that it works for. reconciles is false if a reconcile has only started it.
	controller string
	reconciles bool
	cancel     context.CancelCauseFunc
	reports    chan report
	// until and proceed are set while the step is parked.
	until      func() bool
	proceed    chan bool
	deadlines  []*deadline
	deadlocked bool
}

// report hands the turn back to the scheduler, unless suspect is set.
type report struct {
	err error
	// suspect is a goroutine that is about to enter govmomi's Stop, from where it cannot report.
	suspect string
}

type deadline struct {
	at     time.Time
	cancel context.CancelCauseFunc
}

func onNewGoroutine(body func()) { go body() }

// runStep starts f through launch, and returns when it has ended or yielded.
func (p *Process) runStep(run context.Context, name string, launch func(body func()), f func(context.Context)) error {
	e := p.engine
	// The step's context is cancelled only in its own turn, or a held call would return out of turn.
	ctx, cancel := context.WithCancelCause(pprof.WithLabels(context.Background(),
		pprof.Labels(worldLabel, e.id, "component", p.name, "step", name)))
	s := &step{process: p, name: name, cancel: cancel, reports: make(chan report, 1)}
	e.current = s
	launch(func() {
		pprof.SetGoroutineLabels(ctx)
		defer func() {
			var ended report
			if r := recover(); r != nil {
				ended.err = fmt.Errorf("%s panicked in %s: %v\n%s", p.name, name, r, debug.Stack())
			}
			s.reports <- ended
		}()
		f(ctx)
	})
	return s.supervise(run)
}

func (s *step) resume(run context.Context) error {
	e := s.process.engine
	e.parked = slices.DeleteFunc(e.parked, func(other *step) bool { return other == s })
	e.current = s
	proceed := s.proceed
	s.until, s.proceed = nil, nil
	if s.process.stopped {
		s.cancel(errStopped)
	}
	for _, d := range slices.Clone(s.deadlines) {
		if !d.at.After(e.Now()) {
			d.cancel(context.DeadlineExceeded)
		}
	}
	proceed <- !s.process.stopped
	return s.supervise(run)
}

// supervise waits for the step to give back its turn.
func (s *step) supervise(run context.Context) error {
	e := s.process.engine
	watchdog := time.NewTimer(e.options.Watchdog)
	defer watchdog.Stop()
	var suspect string
	var inspect <-chan time.Time
	for pause := time.Millisecond; ; pause *= 2 {
		select {
		case r := <-s.reports:
			if r.suspect == "" {
				e.current = nil
				return r.err
			}
			suspect = r.suspect
		case <-inspect:
			if blockedInKeepAliveStop(suspect) {
				s.deadlocked, e.current = true, nil
				return nil
			}
		case <-watchdog.C:
			return fmt.Errorf("watchdog: %s spent %s in %s without ending or yielding", s.process.name, e.options.Watchdog, s.name)
		case <-run.Done():
			return context.Cause(run)
		}
		inspect = time.After(pause)
	}
}

// park yields until the condition holds or the process is stopped, and reports whether it is still running.
func (s *step) park(until func() bool) bool {
	p := s.process
	if p.stopped {
		return false
	}
	proceed := make(chan bool, 1)
	s.until, s.proceed = until, proceed
	p.engine.parked = append(p.engine.parked, s)
	s.reports <- report{}
	return <-proceed
}

// parkOrExit ends the goroutine if its process is stopped, as the end of a real process would.
func (s *step) parkOrExit(until func() bool) {
	if !s.park(until) {
		runtime.Goexit()
	}
}

func (s *step) isHeld() bool { return s.reconciles && s.process.held[s.controller] }

// Controller names the queue that the running step works for. It is empty if there is none.
func (e *Engine) Controller() string {
	if e.current == nil {
		return ""
	}
	return e.current.controller
}

func (s *step) pastDeadline() bool {
	now := s.process.Now()
	return slices.ContainsFunc(s.deadlines, func(d *deadline) bool { return !d.at.After(now) })
}

func (e *Engine) running() *step {
	if e.current == nil {
		panic("engine: only a running step can yield")
	}
	return e.current
}

// Hold yields the running step on behalf of a server that has its request, until released reports true. It
// returns false if the step timed out or was stopped first.
func (e *Engine) Hold(_ context.Context, released func() bool) bool {
	s := e.running()
	// After a timeout the step runs on by itself, so the answer is settled before it resumes.
	var answered bool
	alive := s.park(func() bool {
		expired := s.pastDeadline()
		answered = !expired && released()
		return expired || answered
	})
	return alive && answered
}
