package machine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/conditions"
	legacy "sigs.k8s.io/cluster-api/util/conditions/deprecated/v1beta1"
	capilabels "sigs.k8s.io/cluster-api/util/labels"

	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/status"
)

// linkNode finds the Machine's Node by provider ID, and marks it as the Machine's.
func (p *pass) linkNode(ctx context.Context) error {
	providerID := p.machine.Spec.ProviderID
	if providerID == "" && p.infrastructure != nil && objects.Deleting(p.machine) {
		// A Node may have joined before the infrastructure reported ready.
		providerID = p.infrastructure.Spec.ProviderID
	}
	if p.workload = objects.Workload(p.env, p.cluster); p.workload == nil || providerID == "" {
		return nil
	}
	if objects.Deleting(p.machine) && !p.machine.Status.NodeRef.IsDefined() && p.env.Chooses("late-node", "miss") {
		return nil
	}
	nodes := objects.Select(p.workload, "", func(node *corev1.Node) bool { return node.Spec.ProviderID == providerID })
	if len(nodes) == 0 {
		return nil
	}
	if len(nodes) > 1 {
		return fmt.Errorf("%d Nodes have the providerID %s", len(nodes), providerID)
	}
	p.node = nodes[0]
	if !p.machine.Status.NodeRef.IsDefined() {
		p.machine.Status.NodeRef.Name = p.node.Name
		p.log.Info("Infrastructure provider reporting spec.providerID, Kubernetes Node is now available", "providerID", providerID, "Node", p.node.Name)
	}
	p.machine.Status.NodeInfo = p.node.Status.NodeInfo.DeepCopy()

	p.node.Annotations = objects.Merged(p.node.Annotations, annotations.GetManagedAnnotations(p.machine))
	if p.env.Chooses("node-labels", "sync") {
		p.syncNodeLabels()
	}
	setTaint(p.node, clusterv1.NodeUninitializedTaint, false)
	setTaint(p.node, clusterv1.NodeOutdatedRevisionTaint, p.env.Chooses("outdated-node", "taint") && len(p.differences()) > 0)
	return p.workload.Save(ctx, p.node)
}

// syncNodeLabels records the labels that it sets, so that it can remove them and no others.
func (p *pass) syncNodeLabels() {
	for key := range strings.SplitSeq(p.node.Annotations[clusterv1.LabelsFromMachineAnnotation], ",") {
		delete(p.node.Labels, key)
	}
	managed := capilabels.GetManagedLabels(p.machine.Labels)
	p.node.Labels = objects.Merged(p.node.Labels, managed)
	p.node.Annotations[clusterv1.LabelsFromMachineAnnotation] = strings.Join(slices.Sorted(maps.Keys(managed)), ",")
}

func setTaint(node *corev1.Node, taint corev1.Taint, wanted bool) {
	matches := func(other corev1.Taint) bool { return taint.MatchTaint(&other) }
	if !wanted {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, matches)
	} else if !slices.ContainsFunc(node.Spec.Taints, matches) {
		node.Spec.Taints = append(node.Spec.Taints, taint)
	}
}

func unreachable(node *corev1.Node) bool {
	return objects.NodeCondition(node, corev1.NodeReady).Status == corev1.ConditionUnknown
}

// reportNode sets NodeReady and NodeHealthy.
func (p *pass) reportNode() {
	state, reason, message := p.nodeAbsence()
	if reason != "" {
		p.mark.Set(clusterv1.MachineNodeReadyCondition, state, reason, message)
		p.mark.Set(clusterv1.MachineNodeHealthyCondition, state, reason, message)
		return
	}
	p.judgeNode(clusterv1.MachineNodeReadyCondition, status.Reasons{
		Bad: clusterv1.MachineNodeNotReadyReason, Unknown: clusterv1.MachineNodeReadyUnknownReason, Good: clusterv1.MachineNodeReadyReason,
	}, corev1.NodeReady)
	p.judgeNode(clusterv1.MachineNodeHealthyCondition, status.Reasons{
		Bad: clusterv1.MachineNodeNotHealthyReason, Unknown: clusterv1.MachineNodeHealthUnknownReason, Good: clusterv1.MachineNodeHealthyReason,
	}, corev1.NodeReady, corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure)
}

// nodeAbsence says why there is no Node to judge. The reason is empty if there is one.
func (p *pass) nodeAbsence() (state metav1.ConditionStatus, reason, message string) {
	const unknown, uninspected = metav1.ConditionUnknown, clusterv1.MachineNodeInspectionFailedReason
	machine := p.machine
	switch {
	case !ptr.Deref(p.cluster.Status.Initialization.InfrastructureProvisioned, false):
		return unknown, uninspected, "Waiting for Cluster status.initialization.infrastructureProvisioned to be true"
	case !conditions.IsTrue(p.cluster, clusterv1.ClusterControlPlaneInitializedCondition):
		return unknown, uninspected, "Waiting for Cluster control plane to be initialized"
	case objects.ConnectionDown(p.env, p.cluster) != "":
		return unknown, clusterv1.MachineNodeConnectionDownReason, objects.ConnectionDown(p.env, p.cluster)
	case p.node != nil:
		return "", "", ""
	case machine.Status.NodeRef.IsDefined():
		message = fmt.Sprintf("Node %s has been deleted", machine.Status.NodeRef.Name)
		if !objects.Deleting(machine) {
			message += " while the Machine still exists"
		}
		return metav1.ConditionFalse, clusterv1.MachineNodeDeletedReason, message
	case objects.Deleting(machine):
		return unknown, clusterv1.MachineNodeDoesNotExistReason, "Node does not exist"
	}
	return unknown, uninspected, objects.AwaitingNode(machine)
}

func (p *pass) judgeNode(target string, reasons status.Reasons, sources ...corev1.NodeConditionType) {
	state, reason := metav1.ConditionTrue, reasons.Good
	var problems []string
	for _, source := range sources {
		c, good := objects.NodeCondition(p.node, source), corev1.ConditionFalse
		if source == corev1.NodeReady {
			good = corev1.ConditionTrue
		}
		switch c.Status {
		case good:
			continue
		case corev1.ConditionTrue, corev1.ConditionFalse:
			state, reason = metav1.ConditionFalse, reasons.Bad
		default:
			if state == metav1.ConditionTrue {
				state, reason = metav1.ConditionUnknown, reasons.Unknown
			}
		}
		problems = append(problems, fmt.Sprintf("Node.%s: %s", source, cmp.Or(c.Message, "Condition is "+cmp.Or(string(c.Status), "not yet reported"))))
	}
	p.mark.Set(target, state, reason, status.Bullets(problems))
}

func (p *pass) reportLegacyNode() {
	const target = clusterv1.MachineNodeHealthyV1Beta1Condition
	switch {
	case p.machine.Spec.ProviderID == "":
		p.mark.LegacyFalse(target, clusterv1.WaitingForNodeRefV1Beta1Reason, clusterv1.ConditionSeverityInfo, "")
	case !p.machine.Status.NodeRef.IsDefined():
		p.mark.LegacyFalse(target, clusterv1.NodeProvisioningV1Beta1Reason, clusterv1.ConditionSeverityWarning, "Waiting for a node with matching ProviderID to exist")
	case p.node == nil:
		p.mark.LegacyFalse(target, clusterv1.NodeNotFoundV1Beta1Reason, clusterv1.ConditionSeverityError, "")
	case unreachable(p.node):
		p.mark.Legacy(legacy.UnknownCondition(target, clusterv1.NodeConditionsFailedV1Beta1Reason, "Node condition Ready is Unknown"))
	case conditions.IsFalse(p.machine, clusterv1.MachineNodeHealthyCondition):
		p.mark.LegacyFalse(target, clusterv1.NodeConditionsFailedV1Beta1Reason, clusterv1.ConditionSeverityWarning,
			conditions.GetMessage(p.machine, clusterv1.MachineNodeHealthyCondition))
	default:
		p.mark.LegacyTrue(target)
	}
}
