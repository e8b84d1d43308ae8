package real

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/real/apiproxy"
	"github.com/vrepro/vrepro/internal/sim/testbed"
	"github.com/vrepro/vrepro/internal/worldclock"
)

const (
	// idleLimit is the wall time that processes may take over one virtual instant.
	idleLimit = 3 * time.Minute
	// A process whose requests give no sign is asked again after firstRecheck, and then ever less often.
	firstRecheck, lastRecheck = 200 * time.Microsecond, 20 * time.Millisecond
	// A quiet process's short timers may be late by a share of the time since its last traffic, so that those which tick
	// idly fire together. mostSlack is just over a second, so that a wait of whole seconds does not just miss a stop.
	slackShare, mostSlack = 4, 1010 * time.Millisecond
	// startUp is the virtual time that controllers get, once a process is ready, to find that their caches are filled.
	startUp = 2 * time.Second
)

// lockstep is the engine's Peer. It keeps the real processes that are on the world's clock at the engine's time.
type lockstep struct {
	bed      *testbed.Testbed
	hosts    []*host
	requests *worldclock.Requests
	objects  map[*component.Cluster]*apiproxy.Objects
	// synced is what requests.Changes was when the mirrors last caught up, and lines is how long the log was.
	synced uint64
	lines  int
}

// answer is what a process said when it was last told the time.
type answer struct {
	worldclock.State
	at     time.Time
	offset time.Duration
	// changes is how far its requests had got before it was told, and active is when they last got further.
	changes uint64
	active  time.Time
}

// wakeAt returns when the clock must next stop for the process.
func (a answer) wakeAt() time.Time {
	slack := min(a.at.Sub(a.active)/slackShare, mostSlack, a.NextLongTimer.Sub(a.at))
	return latest(a.NextTimer, a.at.Add(slack))
}

func newLockstep(bed *testbed.Testbed) *lockstep {
	l := &lockstep{bed: bed, requests: worldclock.NewRequests(), objects: map[*component.Cluster]*apiproxy.Objects{}}
	for _, cluster := range bed.Clusters() {
		cluster.Mirror.Share()
		l.objects[cluster] = apiproxy.FollowObjects(cluster.Mirror, bed.Engine.Now)
	}
	bed.Engine.Join(l)
	return l
}

// NextTimer implements engine.Peer.
func (l *lockstep) NextTimer(latest time.Time) time.Time {
	for _, h := range l.hosts {
		if h.life == nil {
			continue
		}
		if at := h.life.answer.wakeAt(); at.After(l.bed.Engine.Now()) && at.Before(latest) {
			latest = at
		}
	}
	return latest
}

// Settle implements engine.Peer. The processes are idle when none can run, the world's servers hold every request that
// they wait for, and no request has moved since the mirrors caught up. Their watches have then had every event.
func (l *lockstep) Settle(ctx context.Context) (acted bool, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, idleLimit, errNeverIdle)
	defer cancel()
	for recheck := firstRecheck; err == nil; {
		var held bool
		held, err = l.tell(ctx, l.bed.Offset())
		switch changes := l.requests.Changes(); {
		case err != nil:
		case !held:
			select {
			case <-l.requests.Changed():
			case <-time.After(recheck):
				recheck = min(2*recheck, lastRecheck)
			}
		case changes != l.synced:
			l.synced, acted, err = changes, true, l.bed.Sync(ctx)
		default:
			lines := len(l.bed.Logs.Lines())
			acted, l.lines = acted || lines != l.lines, lines
			return acted, nil
		}
	}
	switch {
	case errors.Is(err, worldclock.ErrEnded):
		return true, nil // The engine has been told.
	case errors.Is(err, errNeverIdle):
		return false, fmt.Errorf("%w in %s of wall time; the last request was %s", err, idleLimit, cmp.Or(l.requests.Last(), "none"))
	}
	return false, err
}

var errNeverIdle = errors.New("the real programs never went idle")

// tell gives the processes the time, and reports whether all that they wait for is held. Even one with no timer due
// must know the time, because another may wake it. It is not asked twice in an instant, unless it has had traffic.
func (l *lockstep) tell(ctx context.Context, offset time.Duration) (held bool, err error) {
	for _, h := range l.hosts {
		if err := h.cannotRun(); err != nil {
			return false, err
		}
	}
	now := l.bed.Engine.Now()
	var asked []*life
	for _, h := range l.hosts {
		if h.life == nil {
			continue
		}
		last, changes := &h.life.answer, l.requests.ChangesOf(h.life.process.PID())
		if changes != last.changes || last.at.IsZero() {
			last.active = now
		} else if last.at.Equal(now) && last.offset == offset && l.requests.AllHeld(last.Blocked) {
			continue
		}
		last.at, last.offset, last.changes = now, offset, changes
		h.life.clock.Tell(now, offset)
		asked = append(asked, h.life)
	}
	held = true
	for _, life := range asked {
		state, failed := life.clock.Await(ctx)
		life.answer.State, held, err = state, held && l.requests.AllHeld(state.Blocked), cmp.Or(err, failed)
	}
	return held, err
}

// publish steps the processes' wall clocks back first. In the other order, every object would look old for a moment.
func (l *lockstep) publish(ctx context.Context, offset time.Duration) error {
	if _, err := l.tell(ctx, offset); err != nil && !errors.Is(err, worldclock.ErrEnded) {
		return err
	}
	if err := l.bed.Publish(ctx, offset); err != nil {
		return err
	}
	for cluster, objects := range l.objects {
		objects.Reset(cluster.Mirror.Snapshot())
	}
	return nil
}
