// Package testbed joins an engine, control planes and a vCenter into what components run on.
package testbed

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"os"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/controlplane"
	"github.com/vrepro/vrepro/internal/sim/engine"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/recording"
	"github.com/vrepro/vrepro/internal/sim/vcenter"
	"github.com/vrepro/vrepro/internal/sim/vcenter/access"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
)

// Epoch returns the virtual time at which every world begins.
func Epoch() time.Time { return time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC) }

// ClusterAddress is the control plane address of a testbed's i-th cluster. The management cluster is the 0th.
func ClusterAddress(i int) string { return fmt.Sprintf("127.9.0.%d", i+1) }

// State is all that a testbed keeps across a fork. The zero value is an empty testbed at the epoch.
type State struct {
	Elapsed time.Duration
	// Objects are by cluster name.
	Objects map[string]kube.Snapshot
	// StoredOffset is the management cluster's.
	StoredOffset time.Duration
	Inventory    inventory.Inventory
	Logs         []component.Line
}

// Options configure a Testbed.
type Options struct {
	Flavour    fixtures.Flavour
	Seed       uint64
	StepLimit  int
	Management *controlplane.Plane
	Workloads  []Workload
	State      State
	// Recording, if set, lets it share the API servers' work with others from that State.
	Recording *recording.Cursor
	// Password and Certificate are vCenter's. The defaults are new ones.
	Password    string
	Certificate tls.Certificate

	// These are called on the scheduler, in an order that the seed decides. They must not write or yield.
	OnCall func(vcenter.Call)
	OnTask func(inventory.Task)
	OnVM   func(uuid string)
}

// Workload gives a workload cluster its control plane.
type Workload struct {
	Key   client.ObjectKey
	Plane *controlplane.Plane
}

// Testbed is one world's engine, clusters and vCenter.
type Testbed struct {
	*component.Surroundings
	VCenter *vcenter.VCenter

	password string
	dir      string
	clusters []*component.Cluster
	// hostWork is set if the management cluster is hosted.
	hostWork *hostWork
}

// New resets the planes to the state, and builds a vCenter from it. No component runs yet.
func New(ctx context.Context, options Options) (_ *Testbed, err error) {
	t := &Testbed{password: cmp.Or(options.Password, rand.Text())}
	t.Surroundings = &component.Surroundings{
		Flavour: options.Flavour,
		Logs:    component.NewLogs(options.State.Logs),
		Link:    func(name string) (vsphere.Endpoint, error) { return t.Endpoint(name, true) },
		Engine: engine.New(engine.Options{
			Seed: options.Seed, Start: Epoch().Add(options.State.Elapsed), StepLimit: options.StepLimit, BetweenSteps: t.drain,
			AwaitOutsiders: func(ctx context.Context) bool { return t.hostWork != nil && t.hostWork.await(ctx) },
		}),
	}
	defer func() {
		if err != nil {
			t.Close()
		}
	}()
	offset := t.OffsetToWall()
	for i, planned := range append([]Workload{{Plane: options.Management}}, options.Workloads...) {
		cluster := &component.Cluster{Key: planned.Key, Address: ClusterAddress(i), Heartbeats: component.NewHeartbeats()}
		cluster.Mirror, err = kube.NewMirror(ctx, planned.Plane, kube.Options{
			Clock: t.Engine.Now, After: t.Engine.After, Offset: offset, OnPending: t.Engine.Wake,
			Snapshot: options.State.Objects[cluster.Name()], StoredOffset: options.State.StoredOffset,
			Recording: options.Recording, Name: cluster.Name(),
		})
		if err != nil {
			return nil, controlplane.Explain(err, planned.Plane)
		}
		t.clusters = append(t.clusters, cluster)
		if err := planned.Plane.RestoreWebhooks(ctx); err != nil {
			return nil, controlplane.Explain(err, planned.Plane)
		}
	}
	t.Management, t.Workloads = t.clusters[0], t.clusters[1:]
	if t.Hosted() {
		t.hostWork = newHostWork(t.Management.Mirror)
	}

	if t.dir, err = os.MkdirTemp(options.Management.Dir(), "vcenter-"); err != nil {
		return nil, err
	}
	t.VCenter, err = vcenter.New(vcenter.Options{
		Inventory: options.State.Inventory, Scheduler: t.Engine, Password: t.password, Certificate: options.Certificate, Dir: t.dir,
		Publish:    func(virtual time.Time) time.Time { return virtual.Add(t.Offset()) },
		Controller: t.Engine.Controller,
		WakeAt:     alarm(t.Engine),
		After:      func(d time.Duration, f func()) { t.Engine.Post(func() { t.Engine.After(d, f) }) },
		OnCall:     onScheduler(t.Engine, options.OnCall),
		OnTask:     onScheduler(t.Engine, options.OnTask),
		OnVM:       onScheduler(t.Engine, options.OnVM),
	})
	return t, err
}

// alarm returns a function, safe for concurrent use, that makes the clock stop at a time.
func alarm(e *engine.Engine) func(time.Time) {
	process := e.Start("vcenter")
	return onScheduler(e, func(at time.Time) {
		process.Go("alarm", func(ctx context.Context) { _ = process.Sleep(ctx, at.Sub(e.Now())) })
	})
}

func onScheduler[T any](e *engine.Engine, f func(T)) func(T) {
	return func(value T) {
		if f != nil {
			e.Post(func() { f(value) })
		}
	}
}

// Clusters returns the management cluster, then the workload clusters.
func (t *Testbed) Clusters() []*component.Cluster { return t.clusters }

// Hosted reports whether the management cluster is on an existing cluster.
func (t *Testbed) Hosted() bool { return t.Management.Mirror.Plane().Host != nil }

// Endpoint returns a client's link to vCenter. A scheduled link serves steps, which get the service account with its
// present password. Any other serves outsiders, who are the administrator.
func (t *Testbed) Endpoint(name string, scheduled bool) (vsphere.Endpoint, error) {
	link, err := t.VCenter.Link(name, scheduled)
	if err != nil {
		return vsphere.Endpoint{}, err
	}
	endpoint := vsphere.Endpoint{URL: link.URL(), Username: inventory.Username, Password: t.password, RootCAs: link.RootCAs()}
	if scheduled {
		endpoint.Username, endpoint.Password, endpoint.Pass = access.ServiceAccount, t.VCenter.Password(), t.VCenter.Pass()
		endpoint.Now, endpoint.OnDial = t.Engine.Now, t.VCenter.OnNewCertificate
	}
	return endpoint, nil
}

func (t *Testbed) drain(context.Context) error {
	for _, cluster := range t.clusters {
		if err := cluster.Mirror.Drain(); err != nil {
			return err
		}
	}
	return nil
}

// Guard returns a context that ends, with the cause, if an API server or etcd exits.
func (t *Testbed) Guard(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	var stops []func() bool
	for _, cluster := range t.clusters {
		alive := cluster.Mirror.Plane().Alive()
		crashed := func() { cancel(fmt.Errorf("the %s cluster is gone: %w", cluster.Name(), context.Cause(alive))) }
		if alive.Err() != nil {
			crashed()
		}
		stops = append(stops, context.AfterFunc(alive, crashed))
	}
	return ctx, func() {
		for _, stop := range stops {
			stop()
		}
		cancel(nil)
	}
}

func (t *Testbed) explain(err error) error {
	if err == nil {
		return nil
	}
	var planes []*controlplane.Plane
	for _, cluster := range t.clusters {
		planes = append(planes, cluster.Mirror.Plane())
	}
	return controlplane.Explain(err, planes...)
}

// Run takes in what outsiders have done, and then is engine.Run.
func (t *Testbed) Run(ctx context.Context, limit time.Duration, done func() bool) (bool, error) {
	ctx, cancel := t.Guard(ctx)
	defer cancel()
	if err := t.Sync(ctx); err != nil {
		return false, t.explain(err)
	}
	reached, err := t.Engine.Run(ctx, limit, done)
	return reached, t.explain(err)
}

// Sync takes in every write made so far.
func (t *Testbed) Sync(ctx context.Context) error {
	for _, cluster := range t.clusters {
		if err := cluster.Mirror.Sync(ctx); err != nil {
			return err
		}
	}
	return nil
}

// RunRealTime is engine.RunRealTime, at the offset that was last published.
func (t *Testbed) RunRealTime(ctx context.Context, stop <-chan struct{}, idle func()) error {
	ctx, cancel := t.Guard(ctx)
	defer cancel()
	return t.explain(t.Engine.RunRealTime(ctx, t.Offset(), stop, idle))
}

// Offset is the time that outsiders see minus the virtual time. It is safe for concurrent use.
func (t *Testbed) Offset() time.Duration { return t.Management.Mirror.Offset() }

// OffsetToWall is the Offset at which the virtual present is the real one.
func (t *Testbed) OffsetToWall() time.Duration {
	return time.Now().Truncate(time.Second).Sub(t.Engine.Now().Add(time.Second - 1).Truncate(time.Second))
}

// Publish rewrites the stored times for another Offset.
func (t *Testbed) Publish(ctx context.Context, offset time.Duration) error {
	ctx, cancel := t.Guard(ctx)
	defer cancel()
	for _, cluster := range t.clusters {
		if err := cluster.Mirror.Publish(ctx, offset); err != nil {
			return t.explain(err)
		}
	}
	return nil
}

// State returns what a fork starts from.
func (t *Testbed) State() State {
	state := State{
		Elapsed:      t.Engine.Now().Sub(Epoch()),
		Objects:      map[string]kube.Snapshot{},
		Inventory:    t.VCenter.Inventory(),
		Logs:         t.Logs.Lines(),
		StoredOffset: t.Management.Mirror.StoredOffset(),
	}
	for _, cluster := range t.clusters {
		state.Objects[cluster.Name()] = cluster.Mirror.Snapshot()
	}
	return state
}

// Close stops the components and the vCenter. The planes run on. It reports false if an aborted step may still
// be using them.
func (t *Testbed) Close() bool {
	quiet := t.Engine.Close()
	if t.VCenter != nil {
		t.VCenter.Close()
	}
	_ = os.RemoveAll(t.dir)
	if !quiet {
		return false
	}
	for _, cluster := range t.clusters {
		cluster.Mirror.Close()
	}
	t.Logs.Discard()
	return true
}
