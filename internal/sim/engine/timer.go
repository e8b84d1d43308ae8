package engine

import (
	"container/heap"
	"time"
)

type timer struct {
	at  time.Time
	seq uint64
	// fire is nil once the timer is cancelled.
	fire    func()
	process *Process
}

func (t *timer) cancel() {
	if t != nil {
		t.fire = nil
	}
}

func (t *timer) live() bool { return t != nil && t.fire != nil && !t.process.stopped }

type timerHeap []*timer

func (h timerHeap) Len() int      { return len(h) }
func (h timerHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *timerHeap) Push(x any)   { *h = append(*h, x.(*timer)) }

func (h timerHeap) Less(i, j int) bool {
	if h[i].at.Equal(h[j].at) {
		return h[i].seq < h[j].seq
	}
	return h[i].at.Before(h[j].at)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return t
}

func (p *Process) newTimer(d time.Duration, fire func()) *timer {
	e := p.engine
	e.timerSeq++
	t := &timer{at: e.Now().Add(d), seq: e.timerSeq, fire: fire, process: p}
	heap.Push(&e.timers, t)
	return t
}

// After has the scheduler call f once d has passed. f must not yield.
func (e *Engine) After(d time.Duration, f func()) { (&Process{engine: e}).newTimer(d, f) }

// nextTimer returns when the first timer is due, or latest if that is sooner.
func (e *Engine) nextTimer(latest time.Time) time.Time {
	for len(e.timers) > 0 && !e.timers[0].live() {
		heap.Pop(&e.timers)
	}
	if len(e.timers) > 0 && e.timers[0].at.Before(latest) {
		return e.timers[0].at
	}
	return latest
}

func (e *Engine) fireTimers() {
	for len(e.timers) > 0 && !e.timers[0].at.After(e.Now()) {
		if t := heap.Pop(&e.timers).(*timer); t.live() {
			fire := t.fire
			t.cancel()
			fire()
		}
	}
}
