package sim_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/util/workqueue"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/vrepro/vrepro/fixtures"
	internal "github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/sim"
	"github.com/vrepro/vrepro/suites/example/workspace"
)

func workspaces(setup func(ctrl.Manager, sim.Runtime) error) sim.Controller {
	scheme := fixtures.NewScheme()
	check(workspace.AddToScheme(scheme))
	return sim.Controller{Name: "workspaces", Scheme: scheme, CRDPaths: []string{"../suites/example/workspace"}, Setup: setup}
}

func inDev(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "dev", Name: name} }

func TestAManagerGivesOneTrace(t *testing.T) {
	g, ctx := gomega.NewWithT(t), t.Context()
	play := func() string {
		world := newWorld(ctx)
		defer world.Close()
		check(world.AddController(ctx, workspaces(func(mgr ctrl.Manager, r sim.Runtime) error {
			return (&workspace.Reconciler{Client: mgr.GetClient(), Recorder: mgr.GetEventRecorder("w"), Clock: r.Clock}).SetupWithManager(mgr)
		})))
		check(world.SetCacheLag("workspaces", sim.CacheLag{Resource: "configmaps", By: time.Second}))
		c, err := world.Client(sim.Management)
		check(err)
		var w workspace.Workspace
		for i := range 3 {
			w = workspace.Workspace{ObjectMeta: inDev(fmt.Sprint("w", i))}
			check(c.Create(ctx, &w))
			check(c.Get(ctx, client.ObjectKeyFromObject(&w), &w))
			g.Expect(w.Status.Phase).To(gomega.Equal("Pending"), "the definition's default")
		}
		check(world.Advance(ctx, time.Minute))
		check(world.Restart(ctx, "workspaces"))

		check(c.Get(ctx, client.ObjectKeyFromObject(&w), &w))
		g.Expect(w.Status.Conditions).To(gomega.ConsistOf(gomega.HaveField("LastTransitionTime.Time", gomega.BeTemporally("==", w.CreationTimestamp.Time))))
		var events corev1.EventList
		check(c.List(ctx, &events, client.MatchingFields{"involvedObject.kind": "Workspace", "reason": "Created"}))
		g.Expect(events.Items).To(gomega.HaveLen(6))
		return (*internal.World)(world).TraceHash()
	}
	g.Expect(play()).To(gomega.Equal(play()))
}

func TestAManagerHonoursTheBuilder(t *testing.T) {
	g, ctx := gomega.NewWithT(t), t.Context()
	world := newWorld(ctx)
	defer world.Close()
	var mgr ctrl.Manager
	var built controller.Controller
	var calls []string
	var during func() error
	began := world.Now()
	to := func(name string) handler.EventHandler {
		return handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
			return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: name}}}
		})
	}
	check(world.AddController(ctx, workspaces(func(m ctrl.Manager, r sim.Runtime) (err error) {
		mgr = m
		built, err = ctrl.NewControllerManagedBy(m).
			For(&workspace.Workspace{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
			Watches(&clusterv1beta1.Cluster{}, to("converted"), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
			WatchesMetadata(&corev1.LimitRange{}, to("metadata")).
			WithOptions(controller.Options{RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](time.Minute, time.Hour)}).
			Build(reconcile.Func(func(_ context.Context, request reconcile.Request) (reconcile.Result, error) {
				calls = append(calls, fmt.Sprint(request.Name, " ", r.Clock.Since(began)))
				if during == nil {
					return reconcile.Result{}, nil
				}
				return reconcile.Result{}, during()
			}))
		return err
	})))
	g.Expect(calls).To(gomega.ConsistOf(gomega.HavePrefix("converted")))
	c, err := world.Client(sim.Management)
	check(err)
	after := func(err error, d time.Duration) []string {
		calls, began = nil, world.Now()
		check(errors.Join(err, world.Advance(ctx, d)))
		return calls
	}

	w := &workspace.Workspace{ObjectMeta: inDev("w")}
	g.Expect(after(c.Create(ctx, w), 0)).To(gomega.ConsistOf("w 0s"))
	before := w.DeepCopyObject().(client.Object)
	w.Status.Phase = "Other"
	g.Expect(after(c.Status().Patch(ctx, w, client.MergeFrom(before)), 0)).To(gomega.BeEmpty(), "the predicate")
	g.Expect(w.Status.Phase).To(gomega.Equal("Other"))
	g.Expect(after(c.Create(ctx, &corev1.LimitRange{ObjectMeta: inDev("l")}), 0)).To(gomega.ConsistOf("metadata 0s"))

	during = func() error { panic("as upstream, it is recovered") }
	g.Expect(after(c.Delete(ctx, w), 4*time.Minute)).To(gomega.Equal([]string{"w 0s", "w 1m0s", "w 3m0s"}))
	during = func() error {
		during = nil
		return built.Watch(source.Kind[client.Object](mgr.GetCache(), &corev1.ResourceQuota{}, to("added")))
	}
	g.Expect(after(c.Create(ctx, &corev1.ResourceQuota{ObjectMeta: inDev("q")}), 5*time.Minute)).To(gomega.Equal([]string{"w 3m0s", "added 3m0s"}))
	g.Expect(after(nil, 10*time.Hour)).To(gomega.ConsistOf(gomega.HavePrefix("metadata"), gomega.HavePrefix("added")), "the resync")

	check(world.SetCacheLag("workspaces", sim.CacheLag{By: time.Minute}))
	w = &workspace.Workspace{ObjectMeta: inDev("late")}
	g.Expect(after(c.Create(ctx, w), time.Second)).To(gomega.BeEmpty())
	g.Expect(mgr.GetClient().Get(ctx, client.ObjectKeyFromObject(w), w)).To(gomega.MatchError(gomega.ContainSubstring("not found")))
	g.Expect(mgr.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(w), w)).To(gomega.Succeed())
	g.Expect(after(nil, time.Minute)).To(gomega.ConsistOf("late 59s"))

	applied := applycorev1.ConfigMap("applied", "dev").WithData(map[string]string{"at": time.Now().Format(time.RFC3339)})
	during = func() error { return mgr.GetClient().Apply(ctx, applied, client.FieldOwner("test")) }
	g.Expect(after(c.Delete(ctx, w), time.Minute)).To(gomega.ConsistOf("late 1m0s"))
	settings := &corev1.ConfigMap{ObjectMeta: inDev("applied")}
	check(c.Get(ctx, client.ObjectKeyFromObject(settings), settings))
	g.Expect(settings.Data["at"]).To(gomega.Equal(world.Now().UTC().Format(time.RFC3339)), "the wall clock's present")

	g.Expect(mgr.GetClient().Get(ctx, client.ObjectKey{Name: "default"}, &corev1.Namespace{})).To(gomega.Succeed())
	g.Expect(mgr.GetClient().List(ctx, &corev1.PodList{}, client.MatchingFields{"spec.nodeName": "n"})).
		To(gomega.MatchError(gomega.ContainSubstring("field:spec.nodeName does not exist")))
}

func TestAManagerRefusesWhatItCannotRun(t *testing.T) {
	g, ctx := gomega.NewWithT(t), t.Context()
	world := newWorld(ctx)
	defer world.Close()
	idle := reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) { return reconcile.Result{}, nil })
	with := func(setup func(ctrl.Manager) error) func(*sim.Controller) {
		return func(c *sim.Controller) { c.Setup = func(m ctrl.Manager, _ sim.Runtime) error { return setup(m) } }
	}
	for i, tc := range []struct {
		want  string
		spoil func(*sim.Controller)
	}{
		{"give its definition in CRDPaths", func(c *sim.Controller) { c.CRDPaths = nil }},
		{"no kind is registered", func(c *sim.Controller) { c.Scheme = runtime.NewScheme() }},
		{"no such file", func(c *sim.Controller) { c.CRDPaths = []string{"absent"} }},
		{"has no CustomResourceDefinition", func(c *sim.Controller) { c.CRDPaths = []string{t.TempDir()} }},
		{"leave out For", func(c *sim.Controller) { c.For = &corev1.Pod{} }},
		{"added no controller", with(func(ctrl.Manager) error { return nil })},
		{"a webhook cannot run", with(func(m ctrl.Manager) error { m.GetWebhookServer(); return nil })},
		{"RunnableFunc, which is not a controller", with(func(m ctrl.Manager) error { return m.Add(manager.RunnableFunc(m.Start)) })},
		{"a channel source cannot run", with(func(m ctrl.Manager) error {
			events := source.Channel(make(chan event.GenericEvent), &handler.EnqueueRequestForObject{})
			return ctrl.NewControllerManagedBy(m).Named("c").WatchesRawSource(events).Complete(idle)
		})},
	} {
		c := workspaces(func(m ctrl.Manager, _ sim.Runtime) error {
			return ctrl.NewControllerManagedBy(m).For(&workspace.Workspace{}).Complete(idle)
		})
		c.Name = fmt.Sprint("bad-", i)
		tc.spoil(&c)
		g.Expect(world.AddController(ctx, c)).To(gomega.MatchError(gomega.ContainSubstring(tc.want)))
	}
}
