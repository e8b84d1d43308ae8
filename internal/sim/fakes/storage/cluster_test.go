package storage_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/faketest"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes"
	"github.com/vrepro/vrepro/internal/sim/fakes/storage"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

const className = "standard"

var planes faketest.Planes

func TestMain(m *testing.M) { planes.Main(m) }

// cluster is a workload cluster in which the test stands in for the scheduler and the kubelets.
type cluster struct {
	*faketest.Harness
	t       *testing.T
	manager *component.Env
}

// controllerManager has the volume controllers alone.
func controllerManager() component.Component {
	manager := kubernetes.ControllerManager()
	manager.Decisions, manager.Start = storage.Decisions(), storage.Register
	return manager
}

func newCluster(t *testing.T, flavour fixtures.Flavour, release string, contents inventory.Inventory) *cluster {
	c := &cluster{Harness: planes.New(t, flavour, contents), t: t}
	c.manager = c.Start(controllerManager(), c.Workload, release)
	return c
}

func (c *cluster) restartManager() {
	c.manager.Stop()
	c.manager = c.Start(controllerManager(), c.Workload, c.manager.Release)
}

// add creates the objects, and lets the controllers act on them.
func (c *cluster) add(objects ...client.Object) {
	c.t.Helper()
	c.Create(c.WorkloadClient, objects...)
	c.Advance(0)
}

func (c *cluster) remove(objects ...client.Object) {
	c.t.Helper()
	for _, object := range objects {
		c.Must(c.WorkloadClient.Delete(c.t.Context(), object, client.GracePeriodSeconds(0)))
	}
	c.Advance(0)
}

func (c *cluster) node(name string) *corev1.Node {
	return kube.Find[corev1.Node](c.WorkloadClient, "", name)
}

func (c *cluster) claim(name string) *corev1.PersistentVolumeClaim {
	return kube.Find[corev1.PersistentVolumeClaim](c.WorkloadClient, metav1.NamespaceDefault, name)
}

func (c *cluster) volume(name string) *corev1.PersistentVolume {
	return kube.Find[corev1.PersistentVolume](c.WorkloadClient, "", name)
}

func (c *cluster) changeNode(name string, change func(*corev1.NodeStatus)) {
	c.t.Helper()
	node := c.node(name)
	change(&node.Status)
	c.Must(c.WorkloadClient.Save(c.t.Context(), node))
	c.Advance(0)
}

func (c *cluster) setReady(node string, ready corev1.ConditionStatus) {
	c.changeNode(node, func(status *corev1.NodeStatus) {
		status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, LastTransitionTime: metav1.NewTime(c.Engine.Now())}}
	})
}

func (c *cluster) register(nodes ...string) {
	for _, name := range nodes {
		c.add(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}})
		c.setReady(name, corev1.ConditionTrue)
	}
}

func (c *cluster) mount(node string) {
	c.changeNode(node, func(status *corev1.NodeStatus) {
		for _, attached := range status.VolumesAttached {
			status.VolumesInUse = append(status.VolumesInUse, attached.Name)
		}
	})
}

func (c *cluster) unmount(node string) {
	c.changeNode(node, func(status *corev1.NodeStatus) { status.VolumesInUse = nil })
}

func (c *cluster) expectAttached(node string, want int) {
	c.t.Helper()
	if got := c.node(node).Status.VolumesAttached; len(got) != want {
		c.t.Fatalf("node %s has volumesAttached %v, want %d", node, got, want)
	}
}

func (c *cluster) hasEvent(reason, text string) bool {
	return slices.ContainsFunc(kube.List[corev1.Event](c.WorkloadClient), func(event *corev1.Event) bool {
		return event.Reason == reason && strings.Contains(event.Message, text)
	})
}

func (c *cluster) expectLogged(container string, texts ...string) {
	c.t.Helper()
	for _, text := range texts {
		if !slices.ContainsFunc(c.Logs.Lines(), func(l component.Line) bool { return l.Container == container && strings.Contains(l.Text, text) }) {
			c.t.Errorf("%s did not log %s", container, text)
		}
	}
}

// expectNoWrites fails the test if an object of either cluster changes while f runs.
func (c *cluster) expectNoWrites(f func()) {
	for _, in := range c.Clusters() {
		defer in.Mirror.Observe(func(change kube.Change) {
			c.t.Errorf("%s wrote %s %s", change.Actor, change.Latest().Kind().Kind, change.Latest().Object.GetName())
		})()
	}
	f()
}

func newClass(provisioner string) *storagev1.StorageClass {
	return &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: className}, Provisioner: provisioner}
}

func size(quantity string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(quantity)}
}

func newClaim(name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: new(className),
			AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:        corev1.VolumeResourceRequirements{Requests: size("2Gi")},
		},
	}
}

// podOn returns a pod that is named after its node.
func podOn(node string, claims ...string) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "on-" + node},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
	for _, claim := range claims {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{
			Name: claim, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}},
		})
	}
	return pod
}
