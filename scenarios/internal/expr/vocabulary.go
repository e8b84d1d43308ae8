package expr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/suggest"
)

// wellKnownKeys are the labels and annotations that controllers go by.
func wellKnownKeys() []string {
	return []string{
		clusterv1.ClusterNameLabel, clusterv1.MachineControlPlaneLabel, clusterv1.MachineControlPlaneNameLabel, clusterv1.MachineSetNameLabel,
		clusterv1.MachineDeploymentNameLabel, clusterv1.ClusterTopologyMachineDeploymentNameLabel, clusterv1.ClusterTopologyOwnedLabel,
		clusterv1.PodDrainLabel, clusterv1.PausedAnnotation, clusterv1.DeleteMachineAnnotation, clusterv1.RemediateMachineAnnotation,
		clusterv1.MachineSkipRemediationAnnotation, clusterv1.MachineSetSkipPreflightChecksAnnotation, clusterv1.DisableMachineCreateAnnotation,
		clusterv1.ExcludeNodeDrainingAnnotation, clusterv1.ExcludeWaitForNodeVolumeDetachAnnotation,
		clusterv1.ClusterTopologyDeferUpgradeAnnotation, clusterv1.ClusterTopologyHoldUpgradeSequenceAnnotation,
		corev1.LabelHostname, corev1.LabelTopologyZone, "node-role.kubernetes.io/control-plane",
	}
}

// conditionTypes are those that upstream gives a resource. Anybody may add others.
func conditionTypes(resource string) []string {
	const set = "MachinesReady MachinesUpToDate ScalingUp ScalingDown Remediating Deleting Paused "
	return strings.Fields(map[string]string{
		"clusters": set + "Available RollingOut InfrastructureReady ControlPlaneInitialized ControlPlaneAvailable WorkersAvailable " +
			"RemoteConnectionProbe TopologyReconciled",
		"kubeadmcontrolplanes": set + "Available RollingOut Initialized CertificatesAvailable EtcdClusterHealthy ControlPlaneComponentsHealthy",
		"machinedeployments":   set + "Available RollingOut",
		"machinesets":          set,
		"machines": "Available Ready UpToDate BootstrapConfigReady InfrastructureReady NodeReady NodeHealthy Updating Deleting Paused " +
			"HealthCheckSucceeded OwnerRemediated APIServerPodHealthy ControllerManagerPodHealthy SchedulerPodHealthy EtcdPodHealthy EtcdMemberHealthy " +
			"NodeKubeadmLabelsAndTaintsSet",
		"machinehealthchecks": "RemediationAllowed Paused",
		"vsphereclusters":     "Ready VCenterAvailable",
		"vspheremachines":     "Ready VMProvisioned",
		"vspherevms":          "Ready VCenterAvailable VMProvisioned IPAddressClaimed",
		"nodes":               "Ready MemoryPressure DiskPressure PIDPressure NetworkUnavailable",
		"pods":                "Ready Initialized PodScheduled ContainersReady DisruptionTarget",
		"deployments":         "Available Progressing ReplicaFailure",
	}[resource])
}

// closedValues returns all the values that a field can have, or nil if there is no such list.
func closedValues(p place) []string {
	if strings.HasSuffix(p.path, ".conditions.status") {
		return []string{"True", "False", "Unknown"}
	}
	switch p.resource + p.path {
	case "machines.status.phase":
		return strings.Fields("Pending Provisioning Provisioned Running Updating Deleting Deleted Failed Unknown")
	case "clusters.status.phase":
		return strings.Fields("Pending Provisioning Provisioned Deleting Failed Unknown")
	case "machinedeployments.status.phase":
		return strings.Fields("ScalingUp ScalingDown Running Failed Unknown")
	case "pods.status.phase":
		return strings.Fields("Pending Running Succeeded Failed Unknown")
	case "persistentvolumeclaims.status.phase":
		return strings.Fields("Pending Bound Lost")
	case "persistentvolumes.status.phase":
		return strings.Fields("Pending Available Bound Released Failed")
	case "vcenter.vms.connection", "vcenter.vms.connectionState":
		return strings.Fields("connected disconnected inaccessible")
	case "vcenter.hosts.state":
		return sim.HostStates()
	case "vcenter.datastore", "vcenter.datastores.state":
		return sim.DatastoreStates()
	case "operation":
		return strings.Fields("CREATE UPDATE DELETE CONNECT")
	}
	return nil
}

// clients are the names that vCenter's history and the logs can have, apart from a Go caller's own controllers.
func (s Scope) clients() []string {
	return append(each(sim.Components(s.World.Flavour), func(c sim.Component) string { return c.Name }), sim.Operator, sim.Kubelet)
}

// checkText judges text that a place is compared with. settled says that a run can tell no more about it.
func (s Scope) checkText(p place, text string) (settled bool, _ error) {
	if values := closedValues(p); values != nil {
		return true, suggest.Check("value of "+p.resource+p.path, text, values)
	}
	if strings.HasSuffix(p.path, ".conditions.type") {
		return slices.Contains(conditionTypes(p.resource), text), suggest.CheckTypo("condition", text, conditionTypes(p.resource))
	}
	switch p.resource + p.path {
	case "vcenter.tasks.client", "vcenter.calls.client", "logs.component":
		return slices.Contains(s.clients(), text), suggest.CheckTypo("client", text, s.clients())
	case "vcenter.tasks.method", "vcenter.calls.method":
		if strings.ContainsAny(text, "*?") && !strings.Contains(text, " ") {
			return true, fmt.Errorf("%q is compared as it is written; use startsWith or matches for a pattern", text)
		}
		// Only the commonest REST calls are listed.
		if strings.Contains(text, " ") {
			return false, nil
		}
		return true, sim.CheckMethod(text)
	case "vcenter.tasks.fault":
		return true, sim.CheckFault(text)
	case "vcenter.calls.outcome":
		return true, checkOutcome(text)
	}
	return false, nil
}

func checkOutcome(text string) error {
	plain := append(each(sim.LinkConditions(), func(c sim.LinkCondition) string { return string(c) }), "ok", string(sim.CallDelay), string(sim.CallEmpty))
	if _, err := strconv.Atoi(text); err == nil || sim.CheckFault(text+"Fault") == nil {
		return nil
	}
	if text == strings.ToLower(text) || len(text) <= len("ok") {
		return suggest.Check("outcome", text, plain)
	}
	return sim.CheckFault(text)
}
