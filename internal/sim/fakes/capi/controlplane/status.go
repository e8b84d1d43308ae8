package controlplane

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	legacy "sigs.k8s.io/cluster-api/util/conditions/deprecated/v1beta1"

	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/status"
)

func (p *pass) report(stage status.Stage) {
	counts, s := status.Count(p.env, p.machines), &p.plane.Status
	s.Replicas, s.ReadyReplicas, s.AvailableReplicas, s.UpToDateReplicas = &counts.Replicas, &counts.Ready, &counts.Available, &counts.UpToDate
	s.ObservedGeneration = p.plane.Generation
	s.Selector = fmt.Sprintf("%s=%s,%s", clusterv1.ClusterNameLabel, p.cluster.Name, clusterv1.MachineControlPlaneLabel)
	// Older releases report a version only once a Machine serves it.
	if s.Versions = counts.Versions; p.env.Before("v1.14.2") {
		s.Versions = status.Versions(p.machines.where(hasNode))
	}
	if len(s.Versions) > 0 {
		s.Version = s.Versions[0].Version //nolint:staticcheck // Upstream still fills it in.
	}

	p.mark.Machines(p.machines, int32(p.desired()), p.obstacles)
	p.mark.RollingOut(p.machines)
	p.mark.Deleting(stage)
	p.reportAvailable()
	if ptr.Deref(p.cluster.Status.Initialization.InfrastructureProvisioned, false) {
		p.mark.True(controlplanev1.KubeadmControlPlaneCertificatesAvailableCondition, controlplanev1.KubeadmControlPlaneCertificatesAvailableReason)
	}
	if p.initialized() {
		p.mark.True(controlplanev1.KubeadmControlPlaneInitializedCondition, controlplanev1.KubeadmControlPlaneInitializedReason)
	} else {
		p.mark.False(controlplanev1.KubeadmControlPlaneInitializedCondition, controlplanev1.KubeadmControlPlaneNotInitializedReason, "")
	}
	const components = controlplanev1.KubeadmControlPlaneControlPlaneComponentsHealthyCondition
	if p.cutOff() {
		p.reportCutOff(p.plane, controlplanev1.KubeadmControlPlaneEtcdClusterHealthyCondition, components)
		// Upstream takes most of a minute to give up its connection, and meanwhile finds that no member answers.
		if p.workload != nil && !p.workload.Etcd.HasQuorum() {
			p.reportLegacyEtcdUnknown()
		}
	} else {
		p.reportEtcd()
		p.reportHealth(components, controlplanev1.KubeadmControlPlaneMachineAPIServerPodHealthyCondition, "Control plane components", nil)
	}
	p.reportLegacy(counts)
}

func (p *pass) reportAvailable() {
	const target = controlplanev1.KubeadmControlPlaneAvailableCondition
	members, reasons := len(p.members()), status.Available()
	expelled := func(m *clusterv1.Machine) bool { return !objects.Deleting(m) && conditions.IsFalse(m, etcdMember) }
	switch {
	case !p.initialized():
		p.mark.False(target, reasons.Bad, "Control plane not yet initialized")
	case objects.Deleting(p.plane):
		p.mark.False(target, reasons.Bad, "* Control plane metadata.deletionTimestamp is set")
	case members == 0:
		p.mark.Set(target, metav1.ConditionUnknown, clusterv1.InspectionFailedReason, "Failed to get etcd members")
	case p.machines.any(expelled) || len(p.unmatched()) > 0 && len(p.provisioning()) == 0:
		p.mark.False(target, reasons.Bad, "The list of etcd members does not match the list of Machines and Nodes")
	case !p.machines.any(healthy):
		p.mark.False(target, reasons.Bad, "* There are no Machines with healthy control plane components, at least 1 required")
	default:
		p.mark.True(target, reasons.Good)
	}
}

func (p *pass) reportEtcd() {
	wording := "Etcd member %s does not have a corresponding Machine"
	if p.env.Before("v1.9.0") {
		wording = strings.ToLower(wording)
	}
	var problems []string
	for _, name := range p.unmatched() {
		problems = append(problems, fmt.Sprintf(wording, name))
	}
	p.reportHealth(controlplanev1.KubeadmControlPlaneEtcdClusterHealthyCondition, etcdMember, etcdMember, problems)

	const target = controlplanev1.EtcdClusterHealthyV1Beta1Condition
	if failing := p.machines.where(func(m *clusterv1.Machine) bool { return !objects.Deleting(m) && conditions.IsFalse(m, etcdMember) }); len(failing) > 0 {
		problems = append(problems, "Following Machines are reporting etcd member errors: "+failing.names())
	}
	switch {
	case len(problems) > 0:
		p.mark.LegacyFalse(target, controlplanev1.EtcdClusterUnhealthyV1Beta1Reason, clusterv1.ConditionSeverityError, strings.Join(problems, "; "))
	case p.machines.any(func(m *clusterv1.Machine) bool { return conditions.IsTrue(m, etcdMember) }):
		p.mark.LegacyTrue(target)
	case p.initialized():
		p.reportLegacyEtcdUnknown()
	}
}

func (p *pass) reportLegacyEtcdUnknown() {
	p.mark.Legacy(legacy.UnknownCondition(controlplanev1.EtcdClusterHealthyV1Beta1Condition, controlplanev1.EtcdClusterUnknownV1Beta1Reason,
		"Following Machines are reporting unknown etcd member status: %s", p.machines.where(hasNode).names()))
}

// reportHealth summarises one condition of the Machines, and the general problems that belong to none. As
// upstream, Machines with no provider ID do not count yet.
func (p *pass) reportHealth(target, source, label string, general []string) {
	state, reason := metav1.ConditionTrue, controlplanev1.KubeadmControlPlaneEtcdClusterHealthyReason
	var problems []string
	counted := p.machines.where(func(m *clusterv1.Machine) bool { return m.Spec.ProviderID != "" })
	if len(counted) == 0 || !p.initialized() {
		p.mark.Set(target, metav1.ConditionUnknown, clusterv1.InspectionFailedReason, "Waiting for Cluster control plane to be initialized")
		return
	}
	for _, machine := range counted {
		c := conditions.Get(machine, source)
		switch {
		case c.Status == metav1.ConditionTrue:
			continue
		case c.Status == metav1.ConditionFalse:
			state, reason = c.Status, controlplanev1.KubeadmControlPlaneEtcdClusterNotHealthyReason
		case state == metav1.ConditionTrue:
			state, reason = c.Status, controlplanev1.KubeadmControlPlaneEtcdClusterHealthUnknownReason
		}
		problems = append(problems, fmt.Sprintf("Machine %s:\n  * %s: %s", machine.Name, label, c.Message))
	}
	if len(general) > 0 {
		state, reason = metav1.ConditionFalse, controlplanev1.KubeadmControlPlaneEtcdClusterNotHealthyReason
	}
	p.mark.Set(target, state, reason, status.Bullets(append(problems, general...)))
}

func (p *pass) reportLegacy(counts status.Counts) {
	const warning = clusterv1.ConditionSeverityWarning
	if p.initialized() {
		p.mark.LegacyTrue(controlplanev1.AvailableV1Beta1Condition)
	} else {
		p.mark.LegacyFalse(controlplanev1.AvailableV1Beta1Condition, controlplanev1.WaitingForKubeadmInitV1Beta1Reason, clusterv1.ConditionSeverityInfo, "")
	}
	if outdated := len(p.outdated()); outdated > 0 {
		p.mark.LegacyFalse(controlplanev1.MachinesSpecUpToDateV1Beta1Condition, controlplanev1.RollingUpdateInProgressV1Beta1Reason, warning,
			fmt.Sprintf("Rolling %d replicas with outdated spec (%d replicas up to date)", outdated, len(p.machines)-outdated))
	} else if legacy.Has(p.plane, controlplanev1.MachinesSpecUpToDateV1Beta1Condition) {
		p.mark.LegacyTrue(controlplanev1.MachinesSpecUpToDateV1Beta1Condition)
	}
	const resizing = "Scaling %s control plane to %d replicas (actual %d)"
	switch actual := len(p.machines); {
	case objects.Deleting(p.plane):
		p.mark.LegacyFalse(controlplanev1.ResizedV1Beta1Condition, clusterv1.DeletingV1Beta1Reason, clusterv1.ConditionSeverityInfo, "")
	case actual < p.desired():
		p.mark.LegacyFalse(controlplanev1.ResizedV1Beta1Condition, controlplanev1.ScalingUpV1Beta1Reason, warning, fmt.Sprintf(resizing, "up", p.desired(), actual))
	case actual > p.desired():
		p.mark.LegacyFalse(controlplanev1.ResizedV1Beta1Condition, controlplanev1.ScalingDownV1Beta1Reason, warning, fmt.Sprintf(resizing, "down", p.desired(), actual))
	case counts.Ready == counts.Replicas:
		p.mark.LegacyTrue(controlplanev1.ResizedV1Beta1Condition)
	}
	p.mark.LegacyMachinesReady(p.machines)
	p.mark.LegacyReady(legacy.WithConditions(controlplanev1.MachinesSpecUpToDateV1Beta1Condition, controlplanev1.ResizedV1Beta1Condition,
		controlplanev1.MachinesReadyV1Beta1Condition, controlplanev1.AvailableV1Beta1Condition))

	ready, deprecated := int32(len(p.machines.where(componentsHealthy))), p.plane.Status.Deprecated.V1Beta1
	deprecated.UpdatedReplicas, deprecated.ReadyReplicas, deprecated.UnavailableReplicas = counts.UpToDate, ready, counts.Replicas-ready
}
