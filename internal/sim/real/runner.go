package real

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/real/kubeadm"
	"github.com/vrepro/vrepro/internal/sim/testbed"
	"github.com/vrepro/vrepro/internal/sim/vcenter"
)

// World is what a Runner needs of its world, beyond the testbed.
type World struct {
	// Idle is called each time that the world is idle.
	Idle func()
	// Events is the length of the timeline, and Calls are the vCenter calls in it.
	Events func() int
	Calls  func() []vcenter.Call
	// AddStaticPods gives them to every control plane node, now and later.
	AddStaticPods func([]corev1.Pod) error
}

// Runner runs the real programs of one world, and moves its clock no faster than they can follow.
type Runner struct {
	bed   *testbed.Testbed
	world World
	hosts []*host
	// lockstep is nil until a process is on the world's clock, and pacer until one is on the wall clock.
	lockstep *lockstep
	pacer    *pacer
	// kubeadm is nil until one of its providers is real.
	kubeadm *kubeadm.Clusters
}

// NewRunner returns one with no programs.
func NewRunner(bed *testbed.Testbed, world World) *Runner { return &Runner{bed: bed, world: world} }

// FollowWallClock paces the world for a process on the wall clock, which need not be one of the runner's.
func (r *Runner) FollowWallClock() {
	if r.pacer == nil {
		r.pacer = newPacer(r)
	}
}

// Prepare puts the world on the clock that the program needs.
func (r *Runner) Prepare(ctx context.Context, program Program) error {
	if err := r.completeKubeadm(ctx, program); err != nil {
		return err
	}
	err := r.Publish(ctx)
	if !program.onWorldClock {
		r.FollowWallClock()
	} else if r.lockstep == nil {
		r.lockstep = newLockstep(r.bed)
	}
	return err
}

// Install gives a cluster what the program needs to stand in for a release of the component, and returns the
// component's new Start. Call Prepare first.
func (r *Runner) Install(ctx context.Context, program Program, release string, c component.Component, in *component.Cluster) (func(*component.Env) error, error) {
	if slices.ContainsFunc(r.hosts, func(h *host) bool { return h.component.Name == c.Name && h.cluster == in }) {
		return nil, errors.New("it has already taken over")
	}
	h, err := r.newHost(program, release, c, in)
	if err != nil {
		return nil, err
	}
	if r.hosts = append(r.hosts, h); program.onWorldClock {
		r.lockstep.hosts = append(r.lockstep.hosts, h)
	} else {
		r.pacer.hosts = append(r.pacer.hosts, h)
	}
	return h.start, h.install(ctx)
}

// AwaitReady moves the clock until the program has started its controllers.
func (r *Runner) AwaitReady(ctx context.Context, program Program) error {
	advance := func(d time.Duration) error {
		_, err := r.Run(ctx, d, func() bool { return false })
		return err
	}
	if !program.onWorldClock {
		return advance(0) // The pacer waits for it.
	}
	start, err := r.bed.Engine.Now(), advance(0)
	for ; err == nil; err = advance(time.Second) {
		i := slices.IndexFunc(r.lockstep.hosts, func(h *host) bool { return h.starting(ctx) })
		if i < 0 {
			return advance(startUp)
		}
		if h := r.lockstep.hosts[i]; r.bed.Engine.Now().Sub(start) > readyLimit {
			h.failure = h.notReady(ctx)
		}
	}
	return err
}

// Run moves the clock by at most limit, and reports whether done stopped it.
func (r *Runner) Run(ctx context.Context, limit time.Duration, done func() bool) (bool, error) {
	if r.pacer != nil {
		return r.pacer.advance(ctx, limit, done)
	}
	return r.bed.Run(ctx, limit, func() bool {
		r.world.Idle()
		return done()
	})
}

// Await is Run, and then allows the processes on the wall clock their Patience.
func (r *Runner) Await(ctx context.Context, limit time.Duration, done func() bool) (reached bool, err error) {
	if reached, err = r.Run(ctx, limit, done); reached || err != nil || r.pacer == nil {
		return reached, err
	}
	for end := time.Now().Add(r.pacer.longest(Program.patience)); !reached && err == nil && time.Now().Before(end); {
		time.Sleep(pollTime)
		reached, err = r.Run(ctx, 0, done)
	}
	return reached, err
}

// AwaitUndisturbed is Await without jumps of the clock, which would wake a process on the wall clock. It waits for
// the limit as Speed shortens it, and then for Patience.
func (r *Runner) AwaitUndisturbed(ctx context.Context, limit time.Duration, done func() bool) (bool, error) {
	if r.pacer == nil {
		return r.Run(ctx, limit, done)
	}
	end := time.Now().Add(r.pacer.longest(func(p Program) time.Duration { return limit/p.speed() + p.patience() }))
	for ; ; time.Sleep(pollTime) {
		if err := r.pacer.follow(ctx); err != nil {
			return false, err
		}
		if reached := done(); reached || time.Now().After(end) {
			return reached, nil
		}
	}
}

// Publish makes the virtual present the real one, for outsiders and for the processes.
func (r *Runner) Publish(ctx context.Context) error {
	if r.lockstep == nil {
		return r.bed.Publish(ctx, r.bed.OffsetToWall())
	}
	return r.lockstep.publish(ctx, r.bed.OffsetToWall())
}

// Reports returns one for each process that has taken over. It leaves Partial to the caller.
func (r *Runner) Reports() (reports []Report) {
	for _, h := range r.hosts {
		report := h.report()
		report.Calls = r.callsBy(h)
		reports = append(reports, report)
	}
	return reports
}

func (r *Runner) callsBy(h *host) int {
	for _, call := range r.world.Calls()[h.seenCalls:] {
		if h.seenCalls++; call.Client == h.component.Name {
			h.ownCalls++
		}
	}
	return h.ownCalls
}

// ForgetCalls is told before the world drops its first n vCenter calls.
func (r *Runner) ForgetCalls(n int) {
	for _, h := range r.hosts {
		r.callsBy(h)
		h.seenCalls -= n
	}
}

// Quit ends each process with SIGQUIT, at which a Go program adds its goroutines to its log.
func (r *Runner) Quit() {
	for _, h := range r.hosts {
		h.quit()
	}
}

// RestoreCRDs readies the control planes for another world.
func (r *Runner) RestoreCRDs() (err error) {
	for _, h := range slices.Backward(r.hosts) {
		if h.restoreCRDs != nil {
			err = cmp.Or(err, h.restoreCRDs(h.cluster.Mirror.Plane().Alive()))
		}
	}
	return err
}

// Close kills the processes, and removes their files.
func (r *Runner) Close() {
	for _, h := range r.hosts {
		h.close()
	}
}
