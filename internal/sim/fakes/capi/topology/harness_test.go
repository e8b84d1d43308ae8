package topology_test

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/fixtures/api/capvsupervisor"
	"github.com/vrepro/vrepro/fixtures/classes"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/topology"
	"github.com/vrepro/vrepro/internal/sim/fakes/faketest"
	"github.com/vrepro/vrepro/internal/sim/fakes/tkg"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

const (
	namespace  = "default"
	name       = "guest"
	oldVersion = "v1.31.4+vmware.1"
	newVersion = "v1.32.0+vmware.6"
)

var planes faketest.Planes

func TestMain(m *testing.M) { planes.Main(m) }

// world runs the topology controllers alone. Tests stand in for the rest of Cluster API.
type world struct {
	*faketest.Harness
	t       *testing.T
	client  *kube.Client
	running map[string]*component.Env
}

func newWorld(t *testing.T, release string) *world {
	harness := planes.New(t, fixtures.Supervisor, inventory.Inventory{})
	w := &world{Harness: harness, t: t, client: harness.ManagementClient, running: map[string]*component.Env{}}
	for _, class := range classes.Names() {
		objects, err := classes.Objects(class, namespace)
		w.Must(err)
		w.Create(w.client, objects...)
	}
	w.runCAPI(release)
	return w
}

func (w *world) runCAPI(release string) {
	w.restart(component.Component{
		Name: "capi", Containers: []string{"manager"}, Releases: []string{"v1.1.5", "v1.3.0", "v1.4.0", "v1.9.0", "v1.14.2"}, Start: topology.Register,
		Decisions: topology.Decisions(),
	}, release)
}

func (w *world) runTKG(release string) { w.restart(tkg.Component(), release) }

func (w *world) restart(c component.Component, release string) {
	if old := w.running[c.Name]; old != nil {
		old.Stop()
	}
	w.running[c.Name] = w.Start(c, w.Management, release)
	w.settle()
}

func (w *world) settle() { w.Advance(30 * time.Second) }

// createCluster makes a cluster with an etcd volume and the pools "a" and "b", whose control plane is up.
func (w *world) createCluster(class string) {
	w.Create(w.client, &clusterv1.Cluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: clusterv1.ClusterSpec{Topology: clusterv1.Topology{
			ClassRef: clusterv1.ClusterClassRef{Name: class}, Version: oldVersion,
			ControlPlane: clusterv1.ControlPlaneTopology{Replicas: new(int32(3))},
			Workers:      clusterv1.WorkersTopology{MachineDeployments: []clusterv1.MachineDeploymentTopology{newPool("a"), newPool("b")}},
			Variables: []clusterv1.ClusterVariable{
				classes.Variable(classes.ControlPlaneVolumes, []classes.Volume{{Name: "etcd", MountPath: "/var/lib/etcd", Capacity: "4Gi"}}),
			},
		}},
	})
	w.settle()
	w.finishControlPlane()
}

func newPool(name string) clusterv1.MachineDeploymentTopology {
	return clusterv1.MachineDeploymentTopology{Class: classes.WorkerClass, Name: name, Replicas: new(int32(1))}
}

func (w *world) finishControlPlane() {
	controlPlane := w.controlPlane()
	replicas := controlPlane.Spec.Replicas
	controlPlane.Status = controlplanev1.KubeadmControlPlaneStatus{
		Version: controlPlane.Spec.Version, ObservedGeneration: controlPlane.Generation, Replicas: replicas, ReadyReplicas: replicas, UpToDateReplicas: replicas,
	}
	w.save(controlPlane)
}

func (w *world) save(object client.Object) {
	w.t.Helper()
	w.Must(w.client.Save(w.t.Context(), object))
	w.settle()
}

func (w *world) delete(object client.Object) {
	w.t.Helper()
	w.Must(w.client.Delete(w.t.Context(), object))
	w.settle()
}

func (w *world) edit(change func(*clusterv1.Topology)) {
	w.t.Helper()
	cluster := w.cluster()
	change(&cluster.Spec.Topology)
	w.save(cluster)
}

func get[T any, P kube.Object[T]](w *world, name string) P {
	w.t.Helper()
	object := kube.Find[T, P](w.client, namespace, name)
	if object == nil {
		w.t.Fatalf("there is no %T named %q", object, name)
	}
	return object
}

func (w *world) cluster() *clusterv1.Cluster { return get[clusterv1.Cluster](w, name) }

func (w *world) controlPlane() *controlplanev1.KubeadmControlPlane {
	return get[controlplanev1.KubeadmControlPlane](w, w.cluster().Spec.ControlPlaneRef.Name)
}

func (w *world) pools(name string) []*clusterv1.MachineDeployment {
	return kube.List[clusterv1.MachineDeployment](w.client, client.MatchingLabels{clusterv1.ClusterTopologyMachineDeploymentNameLabel: name})
}

func (w *world) pool(name string) *clusterv1.MachineDeployment {
	w.t.Helper()
	pools := w.pools(name)
	if len(pools) != 1 {
		w.t.Fatalf("pool %s has %d MachineDeployments", name, len(pools))
	}
	return pools[0]
}

func (w *world) bootstrap(pool string) bootstrapv1.KubeadmConfigSpec {
	return get[bootstrapv1.KubeadmConfigTemplate](w, w.pool(pool).Spec.Template.Spec.Bootstrap.ConfigRef.Name).Spec.Template.Spec
}

func (w *world) nodeLabels(pool string) string {
	for _, argument := range w.bootstrap(pool).JoinConfiguration.NodeRegistration.KubeletExtraArgs {
		if argument.Name == "node-labels" {
			return *argument.Value
		}
	}
	return ""
}

func (w *world) machineSpec(ref clusterv1.ContractVersionedObjectReference) capvsupervisor.VSphereMachineSpec {
	return get[capvsupervisor.VSphereMachineTemplate](w, ref.Name).Spec.Template.Spec
}

func (w *world) condition() *metav1.Condition {
	return meta.FindStatusCondition(w.cluster().Status.Conditions, clusterv1.ClusterTopologyReconciledCondition)
}

// writesDuring describes the writes that f leads to, other than the test's own.
func (w *world) writesDuring(f func()) (writes []string) {
	defer w.Management.Mirror.Observe(func(change kube.Change) {
		if change.Actor != "test" {
			writes = append(writes, change.Latest().Kind().Kind+"/"+change.Latest().Object.GetName())
		}
	})()
	f()
	return writes
}

// requests counts all that the process has sent to an API server, dry runs included.
func (w *world) requests() (count float64) {
	families, err := metrics.Registry.Gather()
	w.Must(err)
	for _, family := range families {
		if family.GetName() == "rest_client_requests_total" {
			for _, metric := range family.GetMetric() {
				count += metric.GetCounter().GetValue()
			}
		}
	}
	if count == 0 {
		w.t.Fatal("requests are not being counted")
	}
	return count
}

// expect compares two values as they print.
func (w *world) expect(what string, got, want any) {
	w.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
