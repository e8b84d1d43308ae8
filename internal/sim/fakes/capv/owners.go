package capv

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/vrepro/vrepro/fixtures/api/capv"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

const (
	apiServerPort    = 6443
	providerIDPrefix = "vsphere://"
)

// ownerName is empty until Cluster API has adopted the object. It outlasts the owner.
func ownerName(object client.Object, kind string) string {
	if owners := component.Owners(kind)(object); len(owners) > 0 {
		return owners[0].Name
	}
	return ""
}

func ownerCluster(env *component.Env, object client.Object) *clusterv1.Cluster {
	return kube.Find[clusterv1.Cluster](env.Client, object.GetNamespace(), ownerName(object, clusterv1.ClusterKind))
}

func labelledCluster(env *component.Env, object client.Object) *clusterv1.Cluster {
	return kube.Find[clusterv1.Cluster](env.Client, object.GetNamespace(), object.GetLabels()[clusterv1.ClusterNameLabel])
}

// paused accepts a nil cluster.
func paused(cluster *clusterv1.Cluster, object client.Object) bool {
	_, annotated := object.GetAnnotations()[clusterv1.PausedAnnotation]
	return annotated || cluster != nil && ptr.Deref(cluster.Spec.Paused, false)
}

// skipsPaused is paused, and logs as upstream does at the verbosity that its manifest sets.
func skipsPaused(env *component.Env, cluster *clusterv1.Cluster, object client.Object) bool {
	if !paused(cluster, object) {
		return false
	}
	env.Log.Info(fmt.Sprintf("%s %s linked to a cluster that is paused", env.Client.KindOf(object).Kind, client.ObjectKeyFromObject(object)))
	return true
}

func pauseChanged(before, after *clusterv1.Cluster) bool {
	return ptr.Deref(before.Spec.Paused, false) != ptr.Deref(after.Spec.Paused, false)
}

func infrastructureProvisioned(cluster *clusterv1.Cluster) bool {
	return ptr.Deref(cluster.Status.Initialization.InfrastructureProvisioned, false)
}

// members lists a cluster's objects of type T.
func members[T any, P kube.Object[T]](env *component.Env, namespace, cluster string) []P {
	return kube.List[T, P](env.Client, client.InNamespace(namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: cluster})
}

func infrastructureOf(cluster *clusterv1.Cluster) []client.ObjectKey {
	return []client.ObjectKey{{Namespace: cluster.Namespace, Name: cluster.Spec.InfrastructureRef.Name}}
}

// defaultEndpoint points an empty endpoint at the cluster's virtual IP.
func defaultEndpoint(env *component.Env, cluster *clusterv1.Cluster, endpoint *clusterv1beta1.APIEndpoint) error {
	if endpoint.Host != "" {
		return nil
	}
	key := client.ObjectKeyFromObject(cluster)
	workload := env.Workload(key)
	if workload == nil {
		return fmt.Errorf("no control plane endpoint: the world has no workload cluster %s", key)
	}
	*endpoint = clusterv1beta1.APIEndpoint{Host: workload.Address, Port: apiServerPort}
	return nil
}

// machineScope is what a VSphereMachine of either mode belongs to. The objects are nil if they do not exist.
type machineScope struct {
	// name is the Machine's, which its VM shares.
	name    string
	machine *clusterv1.Machine
	cluster *clusterv1.Cluster
}

func newMachineScope(env *component.Env, infra client.Object) machineScope {
	s := machineScope{name: ownerName(infra, "Machine")}
	if s.machine = kube.Find[clusterv1.Machine](env.Client, infra.GetNamespace(), s.name); s.machine != nil {
		s.cluster = kube.Find[clusterv1.Cluster](env.Client, infra.GetNamespace(), s.machine.Spec.ClusterName)
	}
	return s
}

// waitReason says why no VM can be made yet, if that is so.
func (s machineScope) waitReason() string {
	switch {
	case !infrastructureProvisioned(s.cluster):
		return infrav1.WaitingForClusterInfrastructureReason
	case s.machine.Spec.Bootstrap.DataSecretName == nil:
		return infrav1.WaitingForBootstrapDataReason
	}
	return ""
}

// childMeta is the metadata of an object that the VSphereMachine owns.
func (s machineScope) childMeta(env *component.Env, infra client.Object, name string) metav1.ObjectMeta {
	labels := map[string]string{clusterv1.ClusterNameLabel: s.cluster.Name}
	if value, ok := s.machine.Labels[clusterv1.MachineControlPlaneLabel]; ok {
		labels[clusterv1.MachineControlPlaneLabel] = value
	}
	return metav1.ObjectMeta{
		Namespace: infra.GetNamespace(), Name: name, Labels: labels,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(infra, env.Client.KindOf(infra))},
	}
}

// watchMachineScope reconciles a VSphereMachine when its Machine or Cluster lets it go further.
func watchMachineScope(env *component.Env, c *component.Controller) {
	infrastructure := func(machine *clusterv1.Machine) []client.ObjectKey {
		return []client.ObjectKey{{Namespace: machine.Namespace, Name: machine.Spec.InfrastructureRef.Name}}
	}
	component.WatchChanges(c, func(before, after *clusterv1.Machine) bool {
		return !ptr.Equal(before.Spec.Bootstrap.DataSecretName, after.Spec.Bootstrap.DataSecretName)
	}, infrastructure)
	component.WatchChanges(c, func(before, after *clusterv1.Cluster) bool {
		return pauseChanged(before, after) || infrastructureProvisioned(before) != infrastructureProvisioned(after)
	}, func(cluster *clusterv1.Cluster) (keys []client.ObjectKey) {
		for _, machine := range members[clusterv1.Machine](env, cluster.Namespace, cluster.Name) {
			keys = append(keys, infrastructure(machine)...)
		}
		return keys
	})
}
