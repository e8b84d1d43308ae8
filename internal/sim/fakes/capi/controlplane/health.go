package controlplane

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	legacy "sigs.k8s.io/cluster-api/util/conditions/deprecated/v1beta1"

	"github.com/vrepro/vrepro/internal/sim/blueprint"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/status"
)

const (
	etcdMember = controlplanev1.KubeadmControlPlaneMachineEtcdMemberHealthyCondition
	nodeMarks  = controlplanev1.KubeadmControlPlaneMachineNodeKubeadmLabelsAndTaintsSetCondition
)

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

// gates are the conditions without which a Machine is not ready.
func (p *pass) gates() []string {
	if p.env.Before("v1.14.2") {
		return parts()
	}
	return append([]string{nodeMarks}, parts()...)
}

func hasNode(machine *clusterv1.Machine) bool { return machine.Status.NodeRef.IsDefined() }

// failures lists the Machine's parts that are not known to be well.
func failures(machine *clusterv1.Machine) []string {
	return slices.DeleteFunc(parts(), func(part string) bool { return conditions.IsTrue(machine, part) })
}

func healthy(machine *clusterv1.Machine) bool { return len(failures(machine)) == 0 }

// componentsHealthy is about the static Pods alone.
func componentsHealthy(machine *clusterv1.Machine) bool {
	return !slices.ContainsFunc(failures(machine), func(part string) bool { return part != etcdMember })
}

// judge sets, in memory, the Machine's conditions that belong to the control plane. node may be nil.
func (p *pass) judge(machine *clusterv1.Machine, node *corev1.Node) {
	mark := status.Of(p.env, machine)
	mark.UpToDate(p.differences(machine))
	if p.cutOff() {
		p.reportCutOff(machine, p.gates()...)
		return
	}
	for _, part := range p.gates() {
		state, reason, message := p.diagnose(machine, node, part)
		mark.Set(part, state, reason, message)
		switch legacyPart := clusterv1.ConditionType(part); {
		case part == nodeMarks:
		case state == metav1.ConditionTrue:
			mark.LegacyTrue(legacyPart)
		case objects.Deleting(machine):
			mark.LegacyFalse(legacyPart, reason, clusterv1.ConditionSeverityInfo, message)
		case state == metav1.ConditionFalse:
			mark.LegacyFalse(legacyPart, reason, clusterv1.ConditionSeverityError, message)
		case hasNode(machine):
			mark.Legacy(legacy.UnknownCondition(legacyPart, reason, "%s", message))
		}
	}
}

func (p *pass) diagnose(machine *clusterv1.Machine, node *corev1.Node, part string) (state metav1.ConditionStatus, reason, message string) {
	answers := node != nil && objects.NodeCondition(node, corev1.NodeReady).Status != corev1.ConditionUnknown
	switch {
	case part == nodeMarks && node != nil && (answers || objects.Deleting(machine)):
		return p.diagnoseMarks(machine, node)
	case objects.Deleting(machine):
		return metav1.ConditionFalse, clusterv1.DeletingReason, "Machine is deleting"
	case !hasNode(machine):
		return metav1.ConditionUnknown, clusterv1.InspectionFailedReason, objects.AwaitingNode(machine)
	case part == etcdMember:
		return p.diagnoseMember(machine, node)
	case node == nil:
		return metav1.ConditionUnknown, clusterv1.InspectionFailedReason, fmt.Sprintf("Node %s does not exist", machine.Status.NodeRef.Name)
	}
	needsEtcd := part == controlplanev1.KubeadmControlPlaneMachineEtcdPodHealthyCondition || part == controlplanev1.KubeadmControlPlaneMachineAPIServerPodHealthyCondition
	member, _ := p.memberOn(machine)
	switch {
	case !answers:
		return metav1.ConditionUnknown, clusterv1.InspectionFailedReason, fmt.Sprintf("Node %s is unreachable", node.Name)
	case needsEtcd && !member.Reachable && p.workload.Heartbeats.Beating(node.Name):
		return metav1.ConditionFalse, controlplanev1.KubeadmControlPlaneMachinePodFailedReason, "CrashLoopBackOff"
	}
	return metav1.ConditionTrue, controlplanev1.KubeadmControlPlaneMachinePodRunningReason, ""
}

// diagnoseMarks looks for the label and the taint with which kubeadm marks a control plane's Node.
func (p *pass) diagnoseMarks(machine *clusterv1.Machine, node *corev1.Node) (state metav1.ConditionStatus, reason, message string) {
	const role = blueprint.ControlPlaneRole
	marks := func(taint corev1.Taint) bool {
		return taint.Key == role && taint.Effect == corev1.TaintEffectNoSchedule
	}
	var missing []string
	if !metav1.HasLabel(node.ObjectMeta, role) {
		missing = append(missing, role+" label")
	}
	if config := objects.Config(p.env.Client, machine); config != nil && !slices.ContainsFunc(node.Spec.Taints, marks) {
		asked := cmp.Or(config.Spec.JoinConfiguration.NodeRegistration.Taints, config.Spec.InitConfiguration.NodeRegistration.Taints)
		if asked == nil || slices.ContainsFunc(*asked, marks) {
			missing = append(missing, role+":NoSchedule taint")
		}
	}
	if len(missing) > 0 {
		return metav1.ConditionFalse, controlplanev1.KubeadmControlPlaneMachineNodeKubeadmLabelsAndTaintsNotSetReason,
			fmt.Sprintf("Node %s does not have the %s", node.Name, strings.Join(missing, " and the "))
	}
	return metav1.ConditionTrue, controlplanev1.KubeadmControlPlaneMachineNodeKubeadmLabelsAndTaintsSetReason, ""
}

func (p *pass) diagnoseMember(machine *clusterv1.Machine, node *corev1.Node) (state metav1.ConditionStatus, reason, message string) {
	name := machine.Status.NodeRef.Name
	member, found := p.memberOn(machine)
	switch {
	case len(p.members()) == 0:
		return metav1.ConditionUnknown, clusterv1.InspectionFailedReason, "Failed to get etcd members: context deadline exceeded"
	case !found && p.env.Before("v1.9.0"):
		return metav1.ConditionFalse, controlplanev1.KubeadmControlPlaneMachineEtcdMemberNotHealthyReason, "Missing etcd member"
	case !found:
		return metav1.ConditionFalse, controlplanev1.KubeadmControlPlaneMachineEtcdMemberNotHealthyReason, "Etcd doesn't have an etcd member for Node " + name
	case p.env.Chooses(memberHealth, "asked") && (!member.Reachable || node == nil || objects.NodeCondition(node, corev1.NodeReady).Status != corev1.ConditionTrue):
		return metav1.ConditionUnknown, clusterv1.InspectionFailedReason, fmt.Sprintf("Failed to connect to the etcd pod on the %s node", name)
	}
	return metav1.ConditionTrue, controlplanev1.KubeadmControlPlaneMachineEtcdMemberHealthyReason, ""
}
