// This file replaces the timers of package time with ones on a clock that only AdvanceWorld moves.

package time

import (
	"container/heap"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"
	"weak"
)

const never = 1<<63 - 1

type worldClock struct {
	// now is the virtual time, and offset is what the wall reading adds. Both are nanoseconds.
	now, offset atomic.Int64

	mu     sync.Mutex
	timers timerHeap
	// unread are the tickers whose last tick nobody has taken. Work queues abandon many, which must not stop the clock.
	unread map[*timer]struct{}
}

var world = func() *worldClock {
	read := func(name string) int64 {
		text, _ := syscall.Getenv(name)
		n, _ := atoi(text)
		return int64(n)
	}
	w := &worldClock{unread: map[*timer]struct{}{}}
	w.now.Store(max(1, read("VREPRO_CLOCK")))
	w.offset.Store(read("VREPRO_CLOCK_OFFSET"))
	return w
}()

// worldNano adds a nanosecond at each reading, because programs make unique names from the time.
func worldNano() int64 { return world.now.Add(1) }

func worldNow() (sec int64, nsec int32, mono int64) {
	mono = worldNano()
	wall := mono + world.offset.Load()
	return wall / 1e9, int32(wall % 1e9), mono
}

// AdvanceWorld sets the clock, and fires the timers that are due.
func AdvanceWorld(now, offset int64) {
	world.mu.Lock()
	defer world.mu.Unlock()
	world.offset.Store(offset)
	world.now.Add(max(0, now-world.now.Load()))
	for len(world.timers) > 0 && world.timers[0].when <= now {
		t := heap.Pop(&world.timers).(*timer)
		if sent := t.fire(); t.period > 0 && sent {
			t.repeat(now)
		} else if t.period > 0 {
			world.unread[t] = struct{}{}
		}
	}
}

// NextWorldTimers returns when the first timer is due, and the first that was set for a minute or more.
func NextWorldTimers() (first, firstLong int64) {
	world.mu.Lock()
	defer world.mu.Unlock()
	for t := range world.unread {
		if c := t.channel(); len(c) == 0 {
			if delete(world.unread, t); c != nil {
				t.repeat(world.now.Load())
			}
		}
	}
	first, firstLong = never, never
	for _, t := range world.timers {
		if first = min(first, t.when); t.long {
			firstLong = min(firstLong, t.when)
		}
	}
	return first, firstLong
}

type timer struct {
	when, period int64
	long         bool
	// position is one more than its index in the heap, or zero.
	position int
	// c is weak, so that a channel which the program has dropped is collected.
	c weak.Pointer[byte]
	f func()
}

func newChannelTimer() (*timer, chan Time) {
	c := make(chan Time, 1)
	return &timer{c: weak.Make(*(**byte)(unsafe.Pointer(&c)))}, c
}

func (t *timer) channel() chan Time {
	c := t.c.Value()
	return *(*chan Time)(unsafe.Pointer(&c))
}

func (t *timer) fire() (sent bool) {
	if t.f != nil {
		go t.f()
		return true
	}
	select {
	case t.channel() <- Now():
		return true
	default:
		return false
	}
}

func (t *timer) repeat(now int64) {
	t.when += t.period * (1 + (now-t.when)/t.period)
	heap.Push(&world.timers, t)
}

// cancel reports whether the timer had yet to fire, or to be received from.
func (t *timer) cancel() bool {
	pending := t.position > 0
	if delete(world.unread, t); pending {
		heap.Remove(&world.timers, t.position-1)
	}
	select {
	case <-t.channel():
		return true
	default:
		return pending
	}
}

func (t *timer) stop() bool {
	world.mu.Lock()
	defer world.mu.Unlock()
	return t.cancel()
}

func (t *timer) start(d, period Duration) bool {
	world.mu.Lock()
	defer world.mu.Unlock()
	pending := t.cancel()
	if d <= 0 {
		t.fire()
		return pending
	}
	now := worldNano()
	t.when, t.period, t.long = now+min(int64(d), never-now), int64(period), d >= Minute
	heap.Push(&world.timers, t)
	return pending
}

type timerHeap []*timer

func (h timerHeap) Len() int           { return len(h) }
func (h timerHeap) Less(i, j int) bool { return h[i].when < h[j].when }

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].position, h[j].position = i+1, j+1
}

func (h *timerHeap) Push(x any) {
	*h = append(*h, x.(*timer))
	x.(*timer).position = len(*h)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h, t.position = nil, (*h)[:last], 0
	return t
}

type Timer struct {
	C <-chan Time
	t *timer
}

func NewTimer(d Duration) *Timer {
	t, c := newChannelTimer()
	t.start(d, 0)
	return &Timer{C: c, t: t}
}

func AfterFunc(d Duration, f func()) *Timer {
	t := &timer{f: f}
	t.start(d, 0)
	return &Timer{t: t}
}

func (t *Timer) Stop() bool            { return t.t.stop() }
func (t *Timer) Reset(d Duration) bool { return t.t.start(d, 0) }
func After(d Duration) <-chan Time     { return NewTimer(d).C }
func Sleep(d Duration)                 { <-After(d) }

type Ticker struct {
	C <-chan Time
	t *timer
}

func NewTicker(d Duration) *Ticker {
	timer, c := newChannelTimer()
	t := &Ticker{C: c, t: timer}
	t.Reset(d)
	return t
}

func (t *Ticker) Reset(d Duration) {
	if d <= 0 {
		panic("a ticker needs a positive interval")
	}
	t.t.start(d, d)
}

func (t *Ticker) Stop() {
	if t.t != nil {
		t.t.stop()
	}
}

func Tick(d Duration) <-chan Time {
	if d <= 0 {
		return nil
	}
	return NewTicker(d).C
}
