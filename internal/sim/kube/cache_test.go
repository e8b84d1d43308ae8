package kube_test

import (
	"context"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/fixtures/api/capv"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/faketest"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

const ns = metav1.NamespaceDefault

var planes faketest.Planes

func TestMain(m *testing.M) { planes.Main(m) }

// reader is a component that does only what a test has it do.
type reader struct {
	*faketest.Harness
	t    *testing.T
	env  *component.Env
	link *kube.Link
}

func newReader(t *testing.T) *reader {
	r := &reader{Harness: planes.New(t, fixtures.TKG, inventory.Inventory{}), t: t}
	r.start()
	r.Create(r.ManagementClient, configMap("a"))
	return r
}

func (r *reader) start() {
	r.env = r.Start(component.Component{Name: "reader", Containers: []string{"c"}, Start: func(*component.Env) error { return nil }}, r.Management, "")
	r.link = r.env.Link(r.Management)
}

func (r *reader) want(ok bool, claim string) {
	r.t.Helper()
	if !ok {
		r.t.Errorf("it is not so that %s", claim)
	}
}

func configMap(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: name}}
}

func find(c *kube.Client, name string) *corev1.ConfigMap {
	return kube.Find[corev1.ConfigMap](c, ns, name)
}

// label has somebody else change the ConfigMap "a".
func (r *reader) label(value string) {
	a := find(r.ManagementClient, "a")
	a.Labels = map[string]string{"by": value}
	r.Must(r.ManagementClient.Save(r.t.Context(), a))
}

func TestReadsAndEventsLagTogether(t *testing.T) {
	r := newReader(t)
	var events []string
	began, c := r.env.Now(), r.env.Client
	c.Mirror().Observe(func(change kube.Change) {
		events = append(events, r.env.Since(began).String()+" "+change.Latest().Object.GetName())
	})
	r.link.SetLag("configmaps", 30*time.Second)
	r.Create(r.ManagementClient, configMap("b"), &corev1.Secret{ObjectMeta: configMap("secret").ObjectMeta})
	r.Advance(10 * time.Second)
	r.label("x")
	r.want(find(c, "b") == nil && find(c.Live(), "b") != nil, "only a live read shows the new object")
	partial := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}}
	r.Must(c.Get(t.Context(), client.ObjectKey{Namespace: ns, Name: "a"}, partial))
	r.want(partial.Name == "a" && len(partial.Labels) == 0, "a read that the API server converts is stale too")
	r.Advance(time.Minute)
	if want := []string{"0s secret", "30s b", "40s a"}; !slices.Equal(events, want) {
		t.Errorf("the events are %q, and not %q", events, want)
	}
	r.want(r.link.LagStrikes("configmaps") == 2 && r.link.LagStrikes("secrets") == 0, "the two late changes count as strikes")

	r.label("y")
	r.env.Stop()
	r.start()
	r.want(find(r.env.Client, "a").Labels["by"] == "y", "a restart fills the cache")
	r.label("z")
	r.want(find(r.env.Client, "a").Labels["by"] == "y", "the lag outlasts the restart")
	r.link.SetLag("", 0)
	r.want(find(r.env.Client, "a").Labels["by"] == "z", "the end of the lag brings what was on its way")
}

func TestWritesFromAStaleCacheMeetTheAPIServer(t *testing.T) {
	r := newReader(t)
	ctx, c := t.Context(), r.env.Client
	r.link.SetLag("", time.Minute)
	r.Must(r.Publish(ctx, r.Offset()+time.Hour))
	a := find(c, "a")
	a.Data = map[string]string{"first": "1"}
	r.Must(c.Update(ctx, a)) // Publishing alone makes no copy stale.

	r.label("x")
	r.want(apierrors.IsConflict(c.Update(ctx, find(c, "a"))), "an update of a stale copy conflicts, even if it changes nothing")
	a.Data["second"] = "2"
	r.Must(c.Save(ctx, a))
	stored := find(r.ManagementClient, "a")
	r.want(len(stored.Data) == 2 && stored.Labels["by"] == "x", "Save writes only what the caller has changed")

	b := configMap("b")
	r.Must(c.Create(ctx, b))
	r.want(find(c, "b") == nil && b.CreationTimestamp.Time.Equal(r.env.Now()), "the writer has the reply, and its cache nothing")
	r.want(apierrors.IsAlreadyExists(c.Create(ctx, configMap("b"))), "a second creation is refused")
	b.Data = map[string]string{"k": "v"}
	r.Must(c.Save(ctx, b))
	r.want(len(find(r.ManagementClient, "b").Data) == 1, "an object that is not cached yet can be saved")
}

func TestAStaleStatusLosesOnlyItsConditions(t *testing.T) {
	r := newReader(t)
	vm := &capv.VSphereVM{ObjectMeta: configMap("vm").ObjectMeta}
	vm.Spec.Template = "t"
	r.Create(r.ManagementClient, vm)
	r.link.SetLag("", time.Minute)
	vm.Labels = map[string]string{"by": "x"}
	r.Must(r.ManagementClient.Save(t.Context(), vm))

	stale := kube.Find[capv.VSphereVM](r.env.Client, ns, "vm")
	stale.Finalizers, stale.Status.TaskRef = []string{"example.com/hold"}, "task-1"
	stale.Status.Conditions = append(stale.Status.Conditions, clusterv1beta1.Condition{Type: "Ready", Status: "True", LastTransitionTime: metav1.NewTime(r.env.Now())})
	r.want(apierrors.IsConflict(r.env.Client.Save(t.Context(), stale)), "the conditions conflict")
	vm = kube.Find[capv.VSphereVM](r.ManagementClient, ns, "vm")
	r.want(vm.Status.TaskRef == "task-1" && len(vm.Finalizers) == 1 && len(vm.Status.Conditions) == 0, "all else is written")
}

func TestAPausedReconcileWritesWhatItDecidedBefore(t *testing.T) {
	r := newReader(t)
	c := r.env.Client
	var conflict error
	paused := 0
	r.link.BeforeWrite = func(write kube.Attempt) *kube.Pause {
		if paused++; paused > 1 || write.Controller != "writer" || write.Verb != "update" || write.Resource.Resource != "configmaps" {
			return nil
		}
		return &kube.Pause{For: time.Minute, Over: func() bool { return false }}
	}
	r.env.Controller("writer", component.Reconciling(c, func(ctx context.Context, a *corev1.ConfigMap) (reconcile.Result, error) {
		a.Data = map[string]string{"k": "v"}
		conflict = c.Update(ctx, a.DeepCopy())
		return reconcile.Result{}, nil
	})).Enqueue(client.ObjectKey{Namespace: ns, Name: "a"})
	r.Advance(time.Second)
	r.label("x")
	r.Advance(58 * time.Second)
	r.want(len(find(c, "a").Data) == 0, "nothing is written during the pause")
	r.Advance(time.Second)
	a := find(c, "a")
	r.want(apierrors.IsConflict(conflict), "its update conflicts")
	r.want(len(a.Data) == 1 && a.Labels["by"] == "x", "its patch leaves the other's change alone")
}
