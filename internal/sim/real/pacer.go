package real

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/testbed"
)

const (
	// quietTime is how long the real processes must have been idle for the clock to jump.
	quietTime = 200 * time.Millisecond
	// noiseLimit is the longest wait for that. It shrinks for a process that is never quiet.
	noiseLimit = 16 * time.Second
	// busyLimit replaces it while a process says that it has work queued, since a jump would only add to that.
	busyLimit = 2 * time.Minute
	pollTime  = 25 * time.Millisecond

	shortestJump = 5 * time.Second
	longestJump  = 5 * time.Minute
)

// pacer moves the clock of a world that has real processes on the wall clock. It follows the wall clock
// while they work, and jumps while they are quiet. Each jump is published, which ages the objects that they see and wakes them up.
type pacer struct {
	runner *Runner
	bed    *testbed.Testbed
	hosts  []*host
	// changedAt is when an outsider last changed an object, and writes counts the changes of all others.
	changedAt time.Time
	writes    int
	// active is when something last happened, and events is how long the timeline was then.
	active time.Time
	events int
	// noisy counts the waits in a row that ended without quiet.
	noisy int
	// timersSeen is when each running timer of each process was first seen.
	timersSeen map[*host]map[string]time.Time
}

func newPacer(r *Runner) *pacer {
	p := &pacer{runner: r, bed: r.bed, timersSeen: map[*host]map[string]time.Time{}}
	for _, cluster := range p.bed.Clusters() {
		cluster.Mirror.Share()
		cluster.Mirror.Observe(func(change kube.Change) {
			switch kind := change.Latest().Kind().Kind; {
			case kind == "Event" || kind == "Lease":
			case change.Old != nil && change.New != nil && reflect.DeepEqual(change.Old.Fields, change.New.Fields):
				// The API server has only put a published object's keys back in its own order.
			case change.Actor == "":
				p.changedAt = p.now()
			default:
				p.writes++
			}
		})
	}
	return p
}

func (p *pacer) now() time.Time { return p.bed.Engine.Now() }

// longest returns the most that any process asks for.
func (p *pacer) longest(asked func(Program) time.Duration) (most time.Duration) {
	for _, h := range p.hosts {
		most = max(most, asked(h.program))
	}
	return most
}

// advance is Runner.Run. Only a quiet world decides done, because a process may have yet to react.
func (p *pacer) advance(ctx context.Context, limit time.Duration, done func() bool) (bool, error) {
	began := time.Now()
	start := p.now()
	// A process's own timers need wall time.
	floor := p.longest(func(r Program) time.Duration { return min(limit/r.speed(), r.patience()) })
	p.changedAt = start
	for {
		share := min(1, float64(p.now().Sub(start))/float64(max(1, limit)))
		if err := p.awaitQuiet(ctx, began.Add(time.Duration(share*float64(floor)))); err != nil {
			return false, err
		}
		if done() {
			return true, nil
		}
		elapsed, idle := p.now().Sub(start), p.now().Sub(p.changedAt)
		if elapsed >= limit {
			return false, nil
		}
		if p.awaitsTimer() {
			time.Sleep(quietTime)
			continue
		}
		// Both grow with the wait, so that hours pass in few jumps even if something keeps being rewritten.
		needed := p.neededJump()
		most := min(max(shortestJump, idle/2, elapsed/25, needed), longestJump, limit-elapsed)
		if err := p.jump(ctx, max(idle/10, elapsed/50, needed), most, done); err != nil {
			return false, err
		}
	}
}

// neededJump returns the longest time that a process on the world's clock needs between two publications.
func (p *pacer) neededJump() (needed time.Duration) {
	for _, h := range p.runner.hosts {
		if h.program.onWorldClock && h.program.shortestJump != nil && h.life != nil && !h.cluster.Link(h.component.Name, "").Down() {
			needed = max(needed, h.program.shortestJump(h.life.env))
		}
	}
	return needed
}

// jump moves the clock by most. It stops sooner for done, or after least if a fake has written.
func (p *pacer) jump(ctx context.Context, least, most time.Duration, done func() bool) error {
	// Until the jump is published, a time that a process writes would be taken for an earlier one.
	p.holdWrites(true)
	defer p.holdWrites(false)
	writes := p.writes
	from := p.now()
	_, err := p.bed.Run(ctx, most, func() bool {
		p.runner.world.Idle()
		moved := p.now().Sub(from)
		return moved > 0 && (done() || p.awaitsTimer() || p.writes > writes && moved >= least)
	})
	if err != nil || time.Until(p.now().Add(p.bed.Offset())) < time.Second {
		return err
	}
	err = p.runner.Publish(ctx)
	p.active = time.Now()
	return err
}

func (p *pacer) holdWrites(hold bool) {
	for _, h := range p.hosts {
		for _, link := range h.proxies {
			link.HoldWrites(hold)
		}
	}
}

// follow brings the clock up to the wall clock.
func (p *pacer) follow(ctx context.Context) error {
	_, err := p.bed.Run(ctx, time.Since(p.now().Add(p.bed.Offset())), func() bool {
		p.runner.world.Idle()
		return false
	})
	for _, h := range p.hosts {
		err = cmp.Or(err, h.cannotRun())
	}
	return err
}

// awaitQuiet follows the wall clock until every process is ready and quiet, and at least until a time.
func (p *pacer) awaitQuiet(ctx context.Context, until time.Time) error {
	limit := max(time.Second, noiseLimit>>p.noisy)
	for since := time.Now(); ; time.Sleep(pollTime) {
		if err := p.follow(ctx); err != nil {
			return err
		}
		if slices.ContainsFunc(p.hosts, func(h *host) bool { return h.starting(ctx) }) {
			since = time.Now()
			continue
		}
		switch silent := p.silent(); {
		case time.Now().Before(until):
		case silent && !p.busy(ctx):
			p.noisy = 0
			return nil
		case time.Since(since) > limit && (time.Since(since) > busyLimit || !p.busy(ctx)):
			p.noisy++
			return nil
		}
	}
}

// silent is what can be seen from outside. It is cheap, where busy costs a process some work.
func (p *pacer) silent() bool {
	if events := p.runner.world.Events(); events != p.events {
		p.events, p.active = events, latest(p.active, time.Now())
	}
	for _, h := range p.hosts {
		p.active = latest(p.active, h.lastActive())
	}
	return time.Since(p.active) >= quietTime
}

func (p *pacer) busy(ctx context.Context) bool {
	return slices.ContainsFunc(p.hosts, func(h *host) bool { return h.life != nil && h.program.busy != nil && h.program.busy(ctx, h) })
}

// timerSlack is how late a timer may be on a slow machine. After that, it is taken not to be running at all.
const timerSlack = 30 * time.Second

// awaitsTimer reports whether a process is about to act on a timer of its own, which a jump would outrun.
func (p *pacer) awaitsTimer() (awaits bool) {
	for _, h := range p.hosts {
		if h.program.timers == nil || h.life == nil || h.cluster.Link(h.component.Name, "").Down() {
			delete(p.timersSeen, h)
			continue
		}
		timers, seen := h.program.timers(h.life.env), p.timersSeen[h]
		if seen == nil {
			seen = map[string]time.Time{}
			p.timersSeen[h] = seen
		}
		maps.DeleteFunc(seen, func(name string, _ time.Time) bool { _, running := timers[name]; return !running })
		for name, length := range timers {
			if seen[name].IsZero() {
				seen[name] = time.Now()
			}
			awaits = awaits || time.Since(latest(seen[name], h.life.ready)) < length+timerSlack
		}
	}
	return awaits
}
