package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/fixtures/api/tkc"
	"github.com/vrepro/vrepro/internal/sim/blueprint"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/nodes"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

// Problems lists how the world differs from what its objects ask for. A healthy world has none: every pool has its
// Machines, each running the wanted version with a Ready Node, and every workload has its pods.
func (w *World) Problems() []string {
	if w.problemsAt != len(w.timeline.events)+1 {
		w.problems, w.problemsAt = w.findProblems(), len(w.timeline.events)+1
	}
	return slices.Clone(w.problems)
}

type problems []string

func (p *problems) unless(ok bool, format string, arguments ...any) {
	if !ok {
		*p = append(*p, fmt.Sprintf(format, arguments...))
	}
}

func (w *World) findProblems() (found problems) {
	found.ofWorkloads(w.bed.Management.Client())
	for i, cluster := range w.bed.Workloads {
		size := fixtures.World{Clusters: w.shape.Clusters[i : i+1]}.Nodes()
		if w.shape.Flavour != fixtures.Plain {
			wanted, err := w.definition(cluster)
			if err != nil {
				// The cluster has been deleted, and its API server would be gone with it.
				continue
			}
			size = found.ofMachines(w.bed.Management.Client(), cluster, wanted)
		}
		found.unless(cluster.Endpoint.Outage() == nil, "the API server of %s does not answer", cluster.Name())
		found.ofNodes(cluster.Client(), cluster.Name(), size)
		found.ofWorkloads(cluster.Client())
	}
	return found
}

func poolName(pool *clusterv1.MachineDeployment) string {
	return cmp.Or(pool.Labels[clusterv1.ClusterTopologyMachineDeploymentNameLabel], strings.TrimPrefix(pool.Name, pool.Spec.ClusterName+"-"))
}

func wantedVersion(object client.Object) string {
	switch object := object.(type) {
	case *tkc.TanzuKubernetesCluster:
		return strings.ReplaceAll(ptr.Deref(object.Spec.Topology.ControlPlane.TKR.Reference, corev1.ObjectReference{}).Name, "---", "+")
	case *clusterv1.Cluster:
		return object.Spec.Topology.Version
	case *controlplanev1.KubeadmControlPlane:
		return object.Spec.Version
	}
	return ""
}

// ofMachines returns how many Nodes the cluster should have.
func (p *problems) ofMachines(c *kube.Client, cluster *component.Cluster, wanted definition) (size int) {
	name := cluster.Name()
	object := kube.Find[clusterv1.Cluster](c, cluster.Key.Namespace, cluster.Key.Name)
	p.unless(object != nil && object.Status.Phase == string(clusterv1.ClusterPhaseProvisioned), "Cluster %s is not Provisioned", name)
	upToDate := map[string]int32{}
	for _, controlPlane := range kube.List[controlplanev1.KubeadmControlPlane](c, ofCluster(cluster.Key)...) {
		p.unless(meta.IsStatusConditionTrue(controlPlane.Status.Conditions, controlplanev1.KubeadmControlPlaneEtcdClusterHealthyCondition) &&
			meta.IsStatusConditionTrue(controlPlane.Status.Conditions, controlplanev1.KubeadmControlPlaneControlPlaneComponentsHealthyCondition),
			"the control plane of %s is not healthy", name)
		p.unless(controlPlane.Status.ObservedGeneration == controlPlane.Generation, "the control plane of %s has an unseen change", name)
		upToDate[blueprint.ControlPlanePool] = ptr.Deref(controlPlane.Status.UpToDateReplicas, 0)
	}
	for _, pool := range kube.List[clusterv1.MachineDeployment](c, ofCluster(cluster.Key)...) {
		p.unless(pool.Status.ObservedGeneration == pool.Generation, "pool %s of %s has an unseen change", poolName(pool), name)
		upToDate[poolName(pool)] = ptr.Deref(pool.Status.UpToDateReplicas, 0)
	}
	for _, pool := range slices.Sorted(maps.Keys(wanted.replicas)) {
		replicas := ptr.Deref(wanted.replicas[pool], 1)
		p.unless(upToDate[pool] == replicas, "%s of %s has %d of %d replicas up to date", pool, name, upToDate[pool], replicas)
		size += int(replicas)
	}
	machines := kube.List[clusterv1.Machine](c, ofCluster(cluster.Key)...)
	p.unless(len(machines) == size, "%s has %d Machines, and should have %d", name, len(machines), size)
	var version string
	for _, object := range wanted.objects {
		version = cmp.Or(version, wantedVersion(object))
	}
	for _, machine := range machines {
		p.unless(machine.DeletionTimestamp == nil, "Machine %s is being deleted", machine.Name)
		p.unless(machine.DeletionTimestamp != nil || machine.Status.Phase == string(clusterv1.MachinePhaseRunning),
			"Machine %s is %s", machine.Name, cmp.Or(machine.Status.Phase, "new"))
		p.unless(machine.Spec.Version == version, "Machine %s is on %s, not %s", machine.Name, machine.Spec.Version, version)
	}
	return size
}

func (p *problems) ofNodes(c *kube.Client, cluster string, wanted int) {
	all := kube.List[corev1.Node](c)
	p.unless(len(all) == wanted, "%s has %d Nodes, and should have %d", cluster, len(all), wanted)
	for _, node := range all {
		p.unless(nodes.Ready(node), "Node %s is not Ready", node.Name)
		p.unless(!nodes.HasTaint(node, nodes.UninitializedTaint), "Node %s is not initialized", node.Name)
		p.unless(!node.Spec.Unschedulable, "Node %s is cordoned", node.Name)
	}
}

func (p *problems) ofWorkloads(c *kube.Client) {
	for _, pod := range kube.List[corev1.Pod](c) {
		p.unless(pod.DeletionTimestamp == nil, "Pod %s/%s is terminating", pod.Namespace, pod.Name)
		p.unless(pod.Status.Phase == corev1.PodRunning, "Pod %s/%s is %s", pod.Namespace, pod.Name, pod.Status.Phase)
	}
	ready := func(kind string, object client.Object, observed int64, ready, wanted int32) {
		p.unless(observed == object.GetGeneration() && ready == wanted,
			"%s %s/%s has %d of %d pods ready", kind, object.GetNamespace(), object.GetName(), ready, wanted)
	}
	for _, d := range kube.List[appsv1.Deployment](c) {
		ready("Deployment", d, d.Status.ObservedGeneration, d.Status.ReadyReplicas, *d.Spec.Replicas)
	}
	for _, s := range kube.List[appsv1.StatefulSet](c) {
		ready("StatefulSet", s, s.Status.ObservedGeneration, s.Status.ReadyReplicas, *s.Spec.Replicas)
	}
	for _, d := range kube.List[appsv1.DaemonSet](c) {
		ready("DaemonSet", d, d.Status.ObservedGeneration, d.Status.NumberReady, d.Status.DesiredNumberScheduled)
	}
}
