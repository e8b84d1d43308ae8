package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/loopback"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/guest"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/real"
	"github.com/vrepro/vrepro/internal/sim/recording"
	"github.com/vrepro/vrepro/internal/sim/testbed"
	"github.com/vrepro/vrepro/internal/suggest"
)

// A cluster is named Management, Workload, or by its "namespace/name".
const (
	// Management is the management cluster or Supervisor. It is empty in a plain world.
	Management = component.ManagementName
	// Workload is the first workload cluster.
	Workload = component.WorkloadName
)

// World is a running simulation. It is not safe for concurrent use, but its API servers and vCenter are.
type World struct {
	shape       fixtures.World
	bed         *testbed.Testbed
	guests      *guest.Guests
	programs    *programs
	controllers []Controller
	pauses      []*pause
	ownKinds    []string
	vcenter     *VCenter
	entrances   map[*component.Cluster]*entrance
	timeline    *timeline
	invariants  invariants
	reals       *real.Runner
	// problems were found when the timeline had problemsAt-1 events.
	problems   []string
	problemsAt int
	recording  *recording.Cursor
	generation uint64
	started    time.Time
	failure    error
	cleanUp    []func()
}

func (p *Pool) open(ctx context.Context, shape fixtures.World, seed uint64, state worldState) (_ *World, err error) {
	acquired, err := p.acquire(ctx, len(shape.Clusters))
	if err != nil {
		return nil, err
	}
	w := &World{shape: shape, generation: state.Generation, recording: state.recording, timeline: newTimeline(state.TraceHash)}
	options := testbed.Options{
		Flavour:     shape.Flavour,
		Seed:        seed ^ state.Generation<<56,
		StepLimit:   5000 + 500*shape.Nodes(),
		Management:  acquired[0],
		State:       state.Bed,
		Recording:   w.recording,
		Password:    p.password,
		Certificate: p.certificate,
		OnCall:      w.timeline.addCall,
		OnTask:      w.timeline.addTask,
		OnVM:        func(uuid string) { w.guests.Changed(uuid) },
	}
	for i, cluster := range shape.Clusters {
		key := client.ObjectKey{Namespace: cluster.Namespace, Name: cluster.Name}
		options.Workloads = append(options.Workloads, testbed.Workload{Key: key, Plane: acquired[i+1]})
	}
	if w.bed, err = testbed.New(ctx, options); err != nil {
		return nil, err
	}
	w.started = w.Now()
	w.reals = real.NewRunner(w.bed, real.World{
		Idle: w.checkInvariants, Events: func() int { return len(w.timeline.events) }, Calls: func() []Call { return w.timeline.calls },
		AddStaticPods: func(pods []corev1.Pod) error { return w.guests.AddStaticPods(pods) },
	})
	w.cleanUp = append(w.cleanUp, func() {
		if w.failure == nil {
			w.failure = w.reals.RestoreCRDs()
		}
		w.reals.Close()
		// A plane that may still get requests from an aborted step must not serve another world.
		if w.bed.Close() && w.failure == nil {
			p.release(acquired)
		}
	})
	defer func() {
		if err != nil {
			w.Close()
		}
	}()
	for _, cluster := range w.bed.Clusters() {
		cluster.Mirror.Observe(func(change kube.Change) { w.timeline.addWrite(w.Now(), cluster.Name(), change) })
	}
	if w.vcenter, err = newVCenter(w, loopback.PEM(p.certificate)); err != nil {
		return nil, err
	}
	w.programs = newPrograms(w.bed, state.Releases, shape.CustomReleases)
	if w.guests, err = guest.Start(w.bed, state.Guests, w.programs.staticPods); err != nil {
		return nil, err
	}
	w.serveLogs()
	w.entrances = map[*component.Cluster]*entrance{}
	for _, cluster := range w.bed.Workloads {
		if err := w.openEntrance(p, cluster); err != nil {
			return nil, err
		}
	}
	if err := w.programs.start(); err != nil {
		return nil, err
	}
	return w, w.Advance(ctx, 0)
}

// Close ends the world, and gives its control planes back to the pool.
func (w *World) Close() {
	for len(w.cleanUp) > 0 {
		last := len(w.cleanUp) - 1
		w.cleanUp[last]()
		w.cleanUp = w.cleanUp[:last]
	}
	w.timeline.events, w.timeline.calls = nil, nil
	w.failure = cmp.Or(w.failure, errors.New("the world is closed"))
}

// Shape returns what the world was built as.
func (w *World) Shape() fixtures.World { return w.shape }

// Now returns the virtual time.
func (w *World) Now() time.Time { return w.bed.Engine.Now() }

// Started returns the virtual time at which the world was handed out.
func (w *World) Started() time.Time { return w.started }

// Advance moves the clock by d, and returns with the world idle.
func (w *World) Advance(ctx context.Context, d time.Duration) error {
	_, err := w.AdvanceUntil(ctx, d, func() bool { return false })
	return err
}

// AdvanceUntil moves the clock by at most limit. It asks done each time that the world is idle, and reports
// whether that stopped it. An error is the harness's own, and ends the world's use.
func (w *World) AdvanceUntil(ctx context.Context, limit time.Duration, done func() bool) (bool, error) {
	return w.unlessFailed(func() (bool, error) { return w.reals.Run(ctx, limit, done) })
}

// unlessFailed keeps the first error of a wait, and then refuses all others.
func (w *World) unlessFailed(wait func() (bool, error)) (reached bool, err error) {
	if w.failure == nil {
		reached, w.failure = wait()
	}
	return reached, w.failure
}

// Publish makes the virtual present the real one for outsiders: what happened two virtual hours ago then looks two
// hours old through the API servers, their logs and vCenter. It returns the present as they now see it.
func (w *World) Publish(ctx context.Context) (time.Time, error) {
	if w.Advance(ctx, 0) == nil {
		w.failure = w.reals.Publish(ctx)
	}
	return w.Now().Add(w.bed.Offset()), w.failure
}

// RunInRealTime lets the clock follow the wall clock until stop is closed, so that outsiders can work with the
// world as with a real one. Call Publish first, if the clock has been advanced. What happens then no longer
// depends on the seed alone.
func (w *World) RunInRealTime(ctx context.Context, stop <-chan struct{}) error {
	if w.failure == nil {
		w.failure = w.bed.RunRealTime(ctx, stop, w.checkInvariants)
	}
	return w.failure
}

// Check returns an error if the harness itself has failed, as when an API server has exited. Ask it before
// blaming any other error on the simulation.
func (w *World) Check(ctx context.Context) error {
	if w.failure != nil {
		return w.failure
	}
	ctx, cancel := w.bed.Guard(ctx)
	defer cancel()
	for _, cluster := range w.bed.Clusters() {
		plane := cluster.Mirror.Plane()
		server, err := discovery.NewDiscoveryClientForConfigAndClient(plane.Config, plane.HTTP)
		if err == nil {
			err = server.RESTClient().Get().AbsPath("/livez/ping").Do(ctx).Error()
		}
		if err != nil {
			// The news of an exit, which has the cause, may be a moment behind the failed request.
			select {
			case <-ctx.Done():
				w.failure = context.Cause(ctx)
			case <-time.After(5 * time.Second):
				w.failure = fmt.Errorf("the %s cluster does not answer: %w", cluster.Name(), err)
			}
			return w.failure
		}
	}
	return w.Advance(ctx, 0)
}

func (w *World) cluster(name string) (*component.Cluster, error) {
	if name == Workload {
		return w.bed.Workloads[0], nil
	}
	names := []string{Workload}
	for _, cluster := range w.bed.Clusters() {
		if cluster.Name() == name {
			return cluster, nil
		}
		names = append(names, cluster.Name())
	}
	return nil, suggest.Unknown("cluster", name, names)
}

// Client returns a client that sees a cluster as the components do: in virtual time, with reads that cost nothing.
func (w *World) Client(cluster string) (client.Client, error) {
	found, err := w.cluster(cluster)
	if err != nil {
		return nil, err
	}
	return found.Client(), nil
}

// Config returns an outsider's access to a cluster, which fails while a workload cluster's endpoint does. Call Publish before reading times through it. For a cluster
// on a Backend it lists only the world's objects, as JSON.
func (w *World) Config(cluster string) (*rest.Config, error) {
	found, err := w.cluster(cluster)
	if err != nil {
		return nil, err
	}
	return w.outsidersConfig(found)
}

// VCenter returns the world's vCenter.
func (w *World) VCenter() *VCenter { return w.vcenter }

// GuestFiles returns what cloud-init and its commands wrote on a VM's disk, by path, such as
// /var/log/cloud-init-output.log. It is empty until the VM has booted, and must not be changed.
func (w *World) GuestFiles(vm string) (map[string]string, error) {
	var names []string
	for _, candidate := range w.bed.VCenter.VMs() {
		if candidate.Name == vm {
			return w.guests.Files(candidate.UUID), nil
		}
		if !candidate.Template {
			names = append(names, candidate.Name)
		}
	}
	return nil, suggest.Unknown("node", vm, names)
}

// Goroutines returns the stacks of this world's components.
func (w *World) Goroutines() string { return w.bed.Engine.Goroutines() }

// Reorder draws the order of all later reconciles from another stream of the seed. It is much cheaper than another
// seed, which needs a healthy start of its own.
func (w *World) Reorder(stream uint64) { w.bed.Engine.Reorder(stream) }
