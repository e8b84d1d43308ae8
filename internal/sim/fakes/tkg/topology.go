package tkg

import (
	"errors"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/vrepro/vrepro/fixtures/api/tkc"
	"github.com/vrepro/vrepro/fixtures/classes"
)

// setTopology writes in what a TanzuKubernetesCluster can express, and keeps the rest.
func (r specReconciler) setTopology(topology *clusterv1.Topology, owner *tkc.TanzuKubernetesCluster) error {
	controlPlane := owner.Spec.Topology.ControlPlane
	if controlPlane.TKR.Reference == nil || controlPlane.TKR.Reference.Name == "" {
		return errors.New("spec.topology.controlPlane.tkr.reference.name is not set")
	}
	topology.Version = strings.ReplaceAll(controlPlane.TKR.Reference.Name, "---", "+")
	topology.ControlPlane.Replicas = controlPlane.Replicas
	topology.ControlPlane.Deletion.NodeDrainTimeoutSeconds = seconds(controlPlane.NodeDrainTimeout)
	for _, variable := range machineVariables(controlPlane, classes.ControlPlaneVolumes) {
		if i := slices.IndexFunc(topology.Variables, func(v clusterv1.ClusterVariable) bool { return v.Name == variable.Name }); i >= 0 {
			topology.Variables[i] = variable
		} else {
			topology.Variables = append(topology.Variables, variable)
		}
	}

	existing := topology.Workers.MachineDeployments
	topology.Workers.MachineDeployments = nil
	for _, pool := range owner.Spec.Topology.NodePools {
		entry := clusterv1.MachineDeploymentTopology{Name: pool.Name, Class: classes.WorkerClass}
		if i := slices.IndexFunc(existing, func(e clusterv1.MachineDeploymentTopology) bool { return e.Name == pool.Name }); i >= 0 {
			entry = existing[i]
		}
		entry.Replicas = pool.Replicas
		entry.Deletion.NodeDrainTimeoutSeconds = seconds(pool.NodeDrainTimeout)
		entry.Variables.Overrides = append(machineVariables(pool.TopologySettings, classes.NodePoolVolumes),
			classes.Variable(classes.NodePoolLabels, r.labelList(pool)))
		topology.Workers.MachineDeployments = append(topology.Workers.MachineDeployments, entry)
	}
	return nil
}

func machineVariables(settings tkc.TopologySettings, volumesVariable string) (variables []clusterv1.ClusterVariable) {
	if settings.VMClass != "" {
		variables = append(variables, classes.Variable(classes.VMClass, settings.VMClass))
	}
	if settings.StorageClass != "" {
		variables = append(variables, classes.Variable(classes.StorageClass, settings.StorageClass))
	}
	var volumes []classes.Volume
	for _, volume := range settings.Volumes {
		volumes = append(volumes, classes.Volume{
			Name: volume.Name, MountPath: volume.MountPath, Capacity: volume.Capacity.Storage().String(), StorageClass: volume.StorageClass,
		})
	}
	return append(variables, classes.Variable(volumesVariable, volumes))
}

func (r specReconciler) labelList(pool tkc.NodePool) (list []classes.Label) {
	keys := slices.Sorted(maps.Keys(pool.Labels))
	if r.env.Chooses("label-order", "map-order") {
		keys = mapOrder(r.env.Rand(), keys)
	}
	for _, key := range keys {
		list = append(list, classes.Label{Key: key, Value: pool.Labels[key]})
	}
	return list
}

func seconds(duration *metav1.Duration) *int32 {
	if duration == nil {
		return nil
	}
	return new(int32(duration.Seconds()))
}
