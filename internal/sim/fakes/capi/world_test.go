package capi_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/fixtures/api/capv"
	"github.com/vrepro/vrepro/fixtures/api/capvsupervisor"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/faketest"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

var planes faketest.Planes

func TestMain(m *testing.M) { planes.Main(m) }

const (
	namespace, clusterName = faketest.Namespace, faketest.ClusterName
	newest                 = "v1.14.2"
	oldVersion, newVersion = "v1.31.0", "v1.32.0"
	// unbootable is a command after which the stand-in guest never joins.
	unbootable = "exit 1"
)

// world is one cluster under the three managers, with a stand-in for its provider and guests.
type world struct {
	*faketest.Harness
	t        *testing.T
	release  string
	managers []*component.Env
	// changes are the managers' writes to the management cluster, and removals all that has gone, in order.
	changes  []kube.Change
	removals []string
}

func newWorld(t *testing.T, release string, controlPlanes, workers int32) *world {
	w := &world{Harness: planes.New(t, fixtures.TKG, inventory.Inventory{}), t: t, release: release}
	for _, cluster := range []*component.Cluster{w.Management, w.Workload} {
		cluster.Mirror.Observe(func(change kube.Change) {
			if change.New == nil {
				w.removals = append(w.removals, change.Old.Kind().Kind)
			}
			if cluster == w.Management && change.Actor != "test" && change.Actor != "provider" {
				w.changes = append(w.changes, change)
			}
		})
	}
	w.Start(component.Component{Name: "provider", Containers: []string{"provider"}, Releases: []string{"v1"}, Start: startProvider}, w.Management, "v1")
	w.restart()
	w.Create(w.ManagementClient, clusterObjects(controlPlanes, workers)...)
	w.Advance(15 * time.Minute)
	return w
}

func (w *world) restart() {
	for _, manager := range w.managers {
		manager.Stop()
	}
	w.managers = nil
	for _, c := range []component.Component{capi.Core(), capi.Bootstrap(), capi.ControlPlane()} {
		w.managers = append(w.managers, w.Start(c, w.Management, w.release))
	}
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

func clusterObjects(controlPlanes, workers int32) []client.Object {
	machineTemplate := clusterv1.ContractVersionedObjectReference{APIGroup: capvsupervisor.GroupVersion.Group, Kind: "VSphereMachineTemplate", Name: "small"}
	small := &capvsupervisor.VSphereMachineTemplate{ObjectMeta: named("small")}
	small.Spec.Template.Spec = capvsupervisor.VSphereMachineSpec{ImageName: "photon", ClassName: "small"}
	large := small.DeepCopy()
	large.Name = "large"
	infrastructure := &capv.VSphereCluster{ObjectMeta: named(clusterName)}
	infrastructure.Spec.ControlPlaneEndpoint = clusterv1beta1.APIEndpoint{Host: "127.0.1.1", Port: 6443}
	pool := &bootstrapv1.KubeadmConfigTemplate{ObjectMeta: named("pool")}
	pool.Spec.Template.Spec.JoinConfiguration.NodeRegistration.KubeletExtraArgs = []bootstrapv1.Arg{{Name: "node-labels", Value: new("a=b")}}
	plane := &controlplanev1.KubeadmControlPlane{ObjectMeta: named("plane"), Spec: controlplanev1.KubeadmControlPlaneSpec{Replicas: &controlPlanes, Version: oldVersion}}
	plane.Spec.MachineTemplate.Spec.InfrastructureRef = machineTemplate
	plane.Spec.KubeadmConfigSpec = bootstrapv1.KubeadmConfigSpec{
		Files: []bootstrapv1.File{{Path: "/etc/motd", Content: "hello"}}, Mounts: []bootstrapv1.MountPoints{{"/dev/sdb1", "/var/lib/etcd"}},
		PreKubeadmCommands: []string{"before"}, PostKubeadmCommands: []string{"after"},
	}
	return []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, small, large, infrastructure, pool, plane,
		&clusterv1.Cluster{ObjectMeta: named(clusterName), Spec: clusterv1.ClusterSpec{
			InfrastructureRef: clusterv1.ContractVersionedObjectReference{APIGroup: capv.GroupVersion.Group, Kind: "VSphereCluster", Name: clusterName},
			ControlPlaneRef:   clusterv1.ContractVersionedObjectReference{APIGroup: controlplanev1.GroupVersion.Group, Kind: "KubeadmControlPlane", Name: "plane"},
		}},
		&clusterv1.MachineDeployment{ObjectMeta: named("pool"), Spec: clusterv1.MachineDeploymentSpec{
			ClusterName: clusterName, Replicas: &workers,
			Selector: metav1.LabelSelector{MatchLabels: map[string]string{"pool": "one"}},
			Template: clusterv1.MachineTemplateSpec{ObjectMeta: clusterv1.ObjectMeta{Labels: map[string]string{"pool": "one"}}, Spec: clusterv1.MachineSpec{
				ClusterName: clusterName, Version: oldVersion, InfrastructureRef: machineTemplate,
				Bootstrap: clusterv1.Bootstrap{ConfigRef: clusterv1.ContractVersionedObjectReference{APIGroup: bootstrapv1.GroupVersion.Group, Kind: "KubeadmConfigTemplate", Name: "pool"}},
			}},
		}},
		&clusterv1.MachineHealthCheck{ObjectMeta: named("check"), Spec: clusterv1.MachineHealthCheckSpec{
			ClusterName: clusterName, Selector: metav1.LabelSelector{MatchLabels: map[string]string{clusterv1.ClusterNameLabel: clusterName}},
			Checks: clusterv1.MachineHealthCheckChecks{UnhealthyNodeConditions: []clusterv1.UnhealthyNodeCondition{
				{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, TimeoutSeconds: new(int32(300))},
			}},
		}},
	}
}

// startProvider makes a VSphereMachine ready 20 s after it has bootstrap data, and gives it a Node 40 s later.
func startProvider(env *component.Env) error {
	env.Controller("cluster", component.Reconciling(env.Client, func(_ context.Context, c *capv.VSphereCluster) (reconcile.Result, error) {
		c.Status.Ready = len(c.OwnerReferences) > 0
		return reconcile.Result{}, nil
	})).For(&capv.VSphereCluster{})
	controller := env.Controller("machine", component.Reconciling(env.Client, func(ctx context.Context, vm *capvsupervisor.VSphereMachine) (reconcile.Result, error) {
		if objects.Deleting(vm) {
			if wait := 5*time.Second - env.Since(vm.DeletionTimestamp.Time); wait > 0 {
				return reconcile.Result{RequeueAfter: wait}, nil
			}
			vm.Finalizers = nil
			return reconcile.Result{}, nil
		}
		vm.Finalizers = []string{capv.MachineFinalizer}
		machine := objects.Owner[clusterv1.Machine](env.Client, vm)
		if machine == nil || machine.Spec.Bootstrap.DataSecretName == nil || machine.Status.NodeRef.IsDefined() {
			return reconcile.Result{}, nil
		}
		data := kube.Find[corev1.Secret](env.Client, namespace, *machine.Spec.Bootstrap.DataSecretName)
		age := env.Since(data.CreationTimestamp.Time)
		if age < 20*time.Second {
			return reconcile.Result{RequeueAfter: 20*time.Second - age}, nil
		}
		vm.Status.Ready, vm.Spec.ProviderID = true, new("vsphere://"+machine.Name)
		if age < time.Minute || strings.Contains(string(data.Data["value"]), unbootable) {
			return reconcile.Result{RequeueAfter: time.Minute - age}, nil
		}
		etcd := &env.Workloads()[0].Etcd
		listed := slices.ContainsFunc(etcd.Members(), func(m component.EtcdMember) bool { return m.Name == machine.Name })
		_, controlPlane := machine.Labels[clusterv1.MachineControlPlaneLabel]
		if controlPlane && !listed {
			if err := etcd.Add(machine.Name, machine.Name); err != nil {
				return reconcile.Result{}, err
			}
		}
		node := &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: machine.Name},
			Spec:       corev1.NodeSpec{ProviderID: *vm.Spec.ProviderID, Taints: []corev1.Taint{clusterv1.NodeUninitializedTaint}},
			Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{
				{Type: corev1.NodeReady, Status: corev1.ConditionTrue}, {Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse},
				{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse}, {Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse},
			}},
		}
		if role := "node-role.kubernetes.io/control-plane"; controlPlane {
			node.Labels, node.Spec.Taints = map[string]string{role: ""}, append(node.Spec.Taints, corev1.Taint{Key: role, Effect: corev1.TaintEffectNoSchedule})
		}
		return reconcile.Result{}, client.IgnoreAlreadyExists(env.ClientFor(env.Workloads()[0]).Create(ctx, node))
	})).For(&capvsupervisor.VSphereMachine{})
	component.Watch(controller, env.Client, func(m *clusterv1.Machine) []client.ObjectKey {
		return []client.ObjectKey{{Namespace: namespace, Name: m.Spec.InfrastructureRef.Name}}
	})
	return nil
}

func get[T any, P kube.Object[T]](w *world, name string) P {
	return kube.Find[T, P](w.ManagementClient, namespace, name)
}

func edit[T any, P kube.Object[T]](w *world, name string, change func(P)) {
	w.t.Helper()
	object := get[T, P](w, name)
	change(object)
	w.Must(w.ManagementClient.Save(w.t.Context(), object))
}

func (w *world) cluster() *clusterv1.Cluster { return get[clusterv1.Cluster](w, clusterName) }

func (w *world) plane() *controlplanev1.KubeadmControlPlane {
	return get[controlplanev1.KubeadmControlPlane](w, "plane")
}

// machines returns those that have the label, oldest first.
func (w *world) machines(label string) []*clusterv1.Machine {
	machines := kube.List[clusterv1.Machine](w.ManagementClient, client.HasLabels{label})
	slices.SortFunc(machines, objects.OlderFirst)
	return machines
}

func (w *world) workers() []*clusterv1.Machine { return w.machines("pool") }

func (w *world) members() []*clusterv1.Machine { return w.machines(clusterv1.MachineControlPlaneLabel) }

func (w *world) node(name string) *corev1.Node {
	return kube.Find[corev1.Node](w.WorkloadClient, "", name)
}

func (w *world) cutOff(machines ...*clusterv1.Machine) {
	for _, machine := range machines {
		w.Workload.Etcd.Listen(machine.Name, "")
		node := w.node(machine.Name)
		node.Status.Conditions[0].Status, node.Status.Conditions[0].LastTransitionTime = corev1.ConditionUnknown, metav1.NewTime(w.Engine.Now())
		w.Must(w.WorkloadClient.Save(w.t.Context(), node))
	}
}

func (w *world) useTemplate(name string) {
	edit(w, "pool", func(d *clusterv1.MachineDeployment) { d.Spec.Template.Spec.InfrastructureRef.Name = name })
}

func want[T comparable](w *world, what string, got, wanted T) {
	w.t.Helper()
	if got != wanted {
		w.t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}

func (w *world) wantText(got string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			w.t.Errorf("%q lacks %q", got, part)
		}
	}
}

func (w *world) wantRunning(machines []*clusterv1.Machine, count int) {
	w.t.Helper()
	want(w, "Machines", len(machines), count)
	for _, machine := range machines {
		for _, condition := range []string{clusterv1.MachineAvailableCondition, clusterv1.MachineUpToDateCondition} {
			if !conditions.IsTrue(machine, condition) {
				w.t.Errorf("Machine %s is not %s: %v", machine.Name, condition, machine.Status.Conditions)
			}
		}
	}
}

// wantQuiet checks that neither time nor a restart makes the managers write.
func (w *world) wantQuiet() {
	w.t.Helper()
	w.changes = nil
	w.Advance(2 * time.Minute)
	w.restart()
	w.Advance(2 * time.Minute)
	for _, change := range w.changes {
		w.t.Errorf("%s wrote %s %s", change.Actor, change.Latest().Kind().Kind, change.Latest().Object.GetName())
	}
}
