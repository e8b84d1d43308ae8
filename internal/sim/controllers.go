package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"github.com/vmware/govmomi/session"
	"github.com/vmware/govmomi/vim25"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/blueprint"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes"
	"github.com/vrepro/vrepro/internal/sim/kubebuilder"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
)

// Controller is a reconciler of your own. It runs inside the engine as the fakes do: one step at a time, on the
// virtual clock, in an order that the seed decides. It must start no goroutines, and wait only with Runtime.Sleep.
type Controller struct {
	// Name is the controller's.
	Name string
	// Component is the program that it runs in, whose pod, log, links and restarts it shares. The default is a new
	// component of the controller's name.
	Component string
	// Replaces names the controllers of that component's fake that stop, such as "vspherevm" in "capv".
	Replaces []string
	// In is the cluster that it runs in. The default is each one that runs the component, or for a new component
	// Management, or Workload in a plain world.
	In string
	// Scheme has its types, and defaults to the world's. CRDPaths are files or folders with their definitions.
	Scheme   *runtime.Scheme
	CRDPaths []string
	// Setup does what a kubebuilder project's main does: it builds reconcilers, and calls their SetupWithManager. It is
	// called at each start of the component, and must not write, wait or call vCenter. It replaces For, Owns and New.
	Setup func(manager.Manager, Runtime) error
	// For is an object of the kind that it reconciles. A change to an object of a kind in Owns reconciles its owner.
	For  client.Object
	Owns []client.Object
	// New is called at each start of the component. It must not write, wait or call vCenter.
	New func(Runtime) reconcile.Reconciler
}

// Runtime is what a Controller is handed for one life of its component.
type Runtime struct {
	// Client reaches the cluster that it runs in.
	Client client.Client
	Clock  clock.PassiveClock
	Log    logr.Logger
	// Rand is seeded by the world's seed.
	Rand *rand.Rand

	env    *component.Env
	scheme *runtime.Scheme
}

// typed leaves a client as it is for a controller that has no types of its own.
func (r Runtime) typed(c client.Client) client.Client {
	if r.scheme == nil {
		return c
	}
	return kubebuilder.ForComponent(r.env, c, r.scheme)
}

// Sleep lets the world go on for d of virtual time. It returns an error if the component has stopped.
func (r Runtime) Sleep(ctx context.Context, d time.Duration) error { return r.env.Sleep(ctx, d) }

// ClientFor reaches the workload cluster of a Cluster object, or with a zero key the management cluster.
func (r Runtime) ClientFor(cluster client.ObjectKey) (client.Client, error) {
	if cluster == (client.ObjectKey{}) {
		return r.typed(r.env.ClientFor(r.env.Management())), nil
	}
	found := r.env.Workload(cluster)
	if found == nil {
		return nil, fmt.Errorf("the world has no cluster %s", cluster)
	}
	return r.typed(r.env.ClientFor(found)), nil
}

// Login opens a new session over the component's link to vCenter.
func (r Runtime) Login(ctx context.Context) (*vim25.Client, error) {
	endpoint, err := r.env.VCenter()
	if err != nil {
		return nil, err
	}
	c, err := vsphere.Dial(ctx, endpoint)
	if err != nil {
		return nil, err
	}
	r.env.OnStop(c.CloseIdleConnections)
	if err := session.NewManager(c).Login(ctx, url.UserPassword(endpoint.Username, endpoint.Password)); err != nil {
		return nil, err
	}
	return c, nil
}

func (c Controller) start(env *component.Env) error {
	for _, name := range c.Replaces {
		if err := env.Retire(name); err != nil {
			return err
		}
	}
	r := Runtime{Clock: env.Process, Log: env.Log.WithName(c.Name), Rand: env.Rand(), env: env}
	if c.Setup != nil {
		r.scheme = cmp.Or(c.Scheme, env.Client.Scheme())
		r.Client = r.typed(env.Client)
		return kubebuilder.Start(env, r.scheme, func(m manager.Manager) error { return c.Setup(m, r) })
	}
	r.Client = env.Client
	queue := env.Controller(c.Name, c.New(r)).For(c.For)
	for _, owned := range c.Owns {
		queue.Owns(owned, env.Client.KindOf(c.For).Kind)
	}
	return nil
}

func (w *World) checkController(c Controller) error {
	watched := append([]client.Object{c.For}, c.Owns...)
	switch {
	case len(validation.IsDNS1123Label(c.Name)) > 0 || c.Setup == nil && (c.For == nil || c.New == nil):
		return errors.New("it needs For and New, or else Setup, and a Name of lower-case letters, digits and inner hyphens")
	case c.Setup == nil && c.Scheme != nil:
		return errors.New("a Scheme needs Setup, in place of For and New")
	case c.Setup != nil && (c.For != nil || c.Owns != nil || c.New != nil):
		return errors.New("with Setup, the builder says what is watched; leave out For, Owns and New")
	case c.Setup != nil:
		watched = nil
	}
	for _, object := range watched {
		if _, err := apiutil.GVKForObject(object, w.bed.Management.Mirror.Plane().Scheme); err != nil {
			return fmt.Errorf("%T is not among the world's types; for a kind of your own, use Setup and Scheme: %w", object, err)
		}
	}
	if c.Component == "" && len(c.Replaces) > 0 {
		return errors.New("name the Component whose controllers it replaces")
	}
	if c.Component != "" {
		return w.checkComponent(c.Component)
	}
	return nil
}

// AddController starts a reconciler of your own, and returns with the world idle. A component that it joins restarts.
func (w *World) AddController(ctx context.Context, c Controller) error {
	if err := w.Advance(ctx, 0); err != nil {
		return err
	}
	if err := w.addController(ctx, c); err != nil {
		return fmt.Errorf("the controller %q: %w", c.Name, err)
	}
	w.controllers = append(w.controllers, c)
	return w.Advance(ctx, 0)
}

// Controllers lists those that were added.
func (w *World) Controllers() []Controller { return slices.Clone(w.controllers) }

func (w *World) addController(ctx context.Context, c Controller) error {
	if err := w.checkController(c); err != nil {
		return err
	}
	if c.Component == "" {
		return w.addComponent(ctx, c)
	}
	hosts := w.programs.named(c.Component)
	if c.In != "" {
		cluster, err := w.cluster(c.In)
		if err != nil {
			return err
		}
		if hosts = slices.DeleteFunc(hosts, func(p *program) bool { return p.cluster != cluster }); len(hosts) == 0 {
			return fmt.Errorf("%s does not run in %s", c.Component, c.In)
		}
	}
	for _, p := range hosts {
		if p.running == nil {
			return fmt.Errorf("%s is not running", c.Component)
		}
		if err := w.installCRDs(ctx, c, p.cluster); err != nil {
			return err
		}
		without, pod, release := p.Component, p.pod, p.running.Tag
		p.Component = fakes.Extend(without, c.start)
		if err := w.programs.run(p, pod, release); err != nil {
			p.Component = without
			return errors.Join(err, w.programs.run(p, pod, release))
		}
	}
	return nil
}

func (w *World) addComponent(ctx context.Context, c Controller) error {
	const release = "local"
	if w.checkComponent(c.Name) == nil {
		return errors.New("a component has that name; to run inside it, set Component")
	}
	home := Management
	if w.shape.Flavour == fixtures.Plain {
		home = Workload
	}
	cluster, err := w.cluster(cmp.Or(c.In, home))
	if err != nil {
		return err
	}
	if err := w.installCRDs(ctx, c, cluster); err != nil {
		return err
	}
	var failure error
	start := func(env *component.Env) error {
		failure = c.start(env)
		return failure
	}
	p := &program{cluster: cluster, Component: component.Component{
		Name: c.Name, Namespace: "vrepro-controllers", Deployment: c.Name, Containers: []string{"manager"}, FieldManager: c.Name,
		Releases: []string{release}, Start: start,
	}}
	if err := cluster.Ensure(ctx, blueprint.Namespace(p.Namespace), blueprint.Deployment(p.Component, release)); err != nil {
		return err
	}
	w.programs.all, w.programs.releases[c.Name] = append(w.programs.all, p), release
	if err := w.programs.supervise(p); err != nil {
		return err
	}
	const limit = 10 * time.Minute
	if started, err := w.AdvanceUntil(ctx, limit, func() bool { return p.running != nil || failure != nil }); err != nil || started {
		return cmp.Or(err, failure)
	}
	return fmt.Errorf("its pod is not running after %s", limit)
}

// checkComponent knows the components that AddController has made, beside the flavour's.
func (w *World) checkComponent(name string) error {
	if len(w.programs.named(name)) > 0 {
		return nil
	}
	_, err := FindComponent(w.shape.Flavour, name)
	return err
}
