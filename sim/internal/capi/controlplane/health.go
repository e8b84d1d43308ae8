package controlplane

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	legacy "sigs.k8s.io/cluster-api/util/conditions/deprecated/v1beta1"

	"github.com/vrepro/vrepro/sim/internal/capi/objects"
	"github.com/vrepro/vrepro/sim/internal/capi/status"
)

const etcdMember = controlplanev1.KubeadmControlPlaneMachineEtcdMemberHealthyCondition

// parts are the conditions that the control plane keeps on each Machine. The deprecated ones have the same names.
func parts() []string {
	return []string{
		controlplanev1.KubeadmControlPlaneMachineAPIServerPodHealthyCondition,
		controlplanev1.KubeadmControlPlaneMachineControllerManagerPodHealthyCondition,
		controlplanev1.KubeadmControlPlaneMachineSchedulerPodHealthyCondition,
		controlplanev1.KubeadmControlPlaneMachineEtcdPodHealthyCondition,
		etcdMember,
	}
}

func hasNode(machine *clusterv1.Machine) bool { return machine.Status.NodeRef.IsDefined() }

func healthy(machine *clusterv1.Machine) bool { return conditions.IsTrue(machine, etcdMember) }

// judge sets, in memory, the Machine's conditions that belong to the control plane. node may be nil.
func (p *pass) judge(machine *clusterv1.Machine, node *corev1.Node) {
	mark := status.Of(p.env, machine)
	mark.UpToDate(p.differences(machine))
	for _, part := range parts() {
		state, reason, message := diagnose(machine, node, part == etcdMember)
		mark.Set(part, state, reason, message)
		switch legacyPart := clusterv1.ConditionType(part); {
		case state == metav1.ConditionTrue:
			mark.LegacyTrue(legacyPart)
		case state == metav1.ConditionFalse:
			mark.LegacyFalse(legacyPart, reason, clusterv1.ConditionSeverityInfo, message)
		case hasNode(machine):
			mark.Legacy(legacy.UnknownCondition(legacyPart, reason, "%s", message))
		}
	}
}

func diagnose(machine *clusterv1.Machine, node *corev1.Node, member bool) (state metav1.ConditionStatus, reason, message string) {
	switch {
	case objects.Deleting(machine):
		return metav1.ConditionFalse, clusterv1.DeletingReason, "Machine is deleting"
	case !hasNode(machine):
		return metav1.ConditionUnknown, clusterv1.InspectionFailedReason, objects.AwaitingNode(machine)
	case node == nil:
		return metav1.ConditionUnknown, clusterv1.InspectionFailedReason, fmt.Sprintf("Node %s does not exist", machine.Status.NodeRef.Name)
	}
	switch ready := objects.NodeCondition(node, corev1.NodeReady).Status; {
	case ready == corev1.ConditionTrue && member:
		return metav1.ConditionTrue, controlplanev1.KubeadmControlPlaneMachineEtcdMemberHealthyReason, ""
	case ready == corev1.ConditionTrue:
		return metav1.ConditionTrue, controlplanev1.KubeadmControlPlaneMachinePodRunningReason, ""
	case ready != corev1.ConditionFalse:
		return metav1.ConditionUnknown, clusterv1.InspectionFailedReason, fmt.Sprintf("Node %s is unreachable", node.Name)
	case member:
		return metav1.ConditionFalse, controlplanev1.KubeadmControlPlaneMachineEtcdMemberNotHealthyReason, fmt.Sprintf("Node %s is not ready", node.Name)
	}
	return metav1.ConditionFalse, controlplanev1.KubeadmControlPlaneMachinePodProvisioningReason, "Waiting for startup or readiness probes"
}

// quorum counts the etcd members among the Machines, plus those still joining, and how many must be healthy.
func (all machines) quorum(joining int) (healthyMembers, members, needed int) {
	members = len(all.where(hasNode)) + joining
	return len(all.where(healthy)), members, members/2 + 1
}

func (all machines) keepQuorum(joining int) bool {
	healthyMembers, _, needed := all.quorum(joining)
	return healthyMembers >= needed
}
