package cluster

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	legacy "sigs.k8s.io/cluster-api/util/conditions/deprecated/v1beta1"

	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/status"
)

const awaitingTopology = "Waiting for cluster topology to be reconciled"

func (p *pass) report(stage status.Stage) {
	p.mark.Paused(p.cluster)
	p.mark.Deleting(stage)
	p.reportInfrastructure()
	p.reportInitialized()
	p.reportControlPlane()
	p.reportMachines()
	p.reportAvailable()
	p.mark.LegacyReady(legacy.WithConditions(clusterv1.ControlPlaneReadyV1Beta1Condition, clusterv1.InfrastructureReadyV1Beta1Condition))
	p.countControlPlane()
	p.countWorkers()
	p.cluster.Status.SetTypedPhase(phaseOf(p.cluster))
	p.cluster.Status.ObservedGeneration = p.cluster.Generation
}

func phaseOf(cluster *clusterv1.Cluster) clusterv1.ClusterPhase {
	switch {
	case objects.Deleting(cluster):
		return clusterv1.ClusterPhaseDeleting
	case ptr.Deref(cluster.Status.Initialization.InfrastructureProvisioned, false) && cluster.Spec.ControlPlaneEndpoint.IsValid():
		return clusterv1.ClusterPhaseProvisioned
	case cluster.Spec.InfrastructureRef.IsDefined() || cluster.Spec.ControlPlaneRef.IsDefined():
		return clusterv1.ClusterPhaseProvisioning
	}
	return clusterv1.ClusterPhasePending
}

func (p *pass) reportInfrastructure() {
	reference, initialization := p.cluster.Spec.InfrastructureRef, &p.cluster.Status.Initialization
	switch {
	case reference.IsDefined():
		if p.infrastructure != nil && p.infrastructure.Status.Ready {
			initialization.InfrastructureProvisioned = new(true)
		}
		p.infrastructure.Report(p.mark, reference.Kind, ptr.Deref(initialization.InfrastructureProvisioned, false))
	case p.cluster.Spec.Topology.IsDefined():
		p.mark.False(clusterv1.ClusterInfrastructureReadyCondition, clusterv1.ClusterInfrastructureDoesNotExistReason, awaitingTopology)
	default:
		initialization.InfrastructureProvisioned = new(true)
		p.mark.True(clusterv1.ClusterInfrastructureReadyCondition, clusterv1.ClusterInfrastructureReadyReason)
	}
}

func (p *pass) initialized() bool {
	if p.cluster.Spec.ControlPlaneRef.IsDefined() {
		return p.controlPlane != nil && ptr.Deref(p.controlPlane.Status.Initialization.ControlPlaneInitialized, false)
	}
	return slices.ContainsFunc(p.controlPlaneMachines, func(m *clusterv1.Machine) bool { return m.Status.NodeRef.IsDefined() })
}

func (p *pass) reportInitialized() {
	if p.initialized() {
		p.cluster.Status.Initialization.ControlPlaneInitialized = new(true)
	}
	if ptr.Deref(p.cluster.Status.Initialization.ControlPlaneInitialized, false) {
		p.mark.True(clusterv1.ClusterControlPlaneInitializedCondition, clusterv1.ClusterControlPlaneInitializedReason)
		if lastProbe, down := objects.Disconnected(p.env, p.cluster, objects.ProbeGrace); down {
			p.mark.False(clusterv1.ClusterRemoteConnectionProbeCondition, clusterv1.ClusterRemoteConnectionProbeFailedReason,
				"Remote connection probe failed, probe last succeeded at "+lastProbe)
		} else {
			p.mark.True(clusterv1.ClusterRemoteConnectionProbeCondition, clusterv1.ClusterRemoteConnectionProbeSucceededReason)
		}
		p.mark.LegacyTrue(clusterv1.ControlPlaneInitializedV1Beta1Condition)
		return
	}
	p.mark.False(clusterv1.ClusterControlPlaneInitializedCondition, clusterv1.ClusterControlPlaneNotInitializedReason, "Control plane not yet initialized")
	p.mark.False(clusterv1.ClusterRemoteConnectionProbeCondition, clusterv1.ClusterRemoteConnectionProbeFailedReason, "Remote connection not established yet")
	p.mark.LegacyFalse(clusterv1.ControlPlaneInitializedV1Beta1Condition, clusterv1.WaitingForControlPlaneProviderInitializedV1Beta1Reason, clusterv1.ConditionSeverityInfo, "")
}

func (p *pass) reportControlPlane() {
	const target = clusterv1.ClusterControlPlaneAvailableCondition
	reference, initialized := p.cluster.Spec.ControlPlaneRef, ptr.Deref(p.cluster.Status.Initialization.ControlPlaneInitialized, false)
	switch {
	case p.controlPlane != nil:
		available := conditions.NewMirrorCondition(p.controlPlane, controlplanev1.KubeadmControlPlaneAvailableCondition, conditions.FallbackCondition{
			Status: metav1.ConditionFalse, Reason: clusterv1.ClusterControlPlaneNotAvailableReason,
			Message: reference.Kind + " status.initialization.controlPlaneInitialized is false",
		})
		p.mark.Set(target, available.Status, available.Reason, available.Message)
		p.mark.LegacyMirror(clusterv1.ControlPlaneReadyV1Beta1Condition, legacy.Get(p.controlPlane, clusterv1.ReadyV1Beta1Condition),
			initialized, clusterv1.WaitingForControlPlaneFallbackV1Beta1Reason)
	case reference.IsDefined():
		objects.ReportMissing(p.mark, target, reference.Kind, initialized)
	case p.cluster.Spec.Topology.IsDefined():
		p.mark.False(target, clusterv1.ClusterControlPlaneDoesNotExistReason, awaitingTopology)
	default:
		status.Aggregate(p.mark, target, p.controlPlaneMachines, clusterv1.MachineAvailableCondition, status.Available())
	}
}

func (p *pass) reportMachines() {
	if len(p.deployments) == 0 {
		p.mark.True(clusterv1.ClusterWorkersAvailableCondition, clusterv1.ClusterWorkersAvailableNoWorkersReason)
	} else {
		status.Aggregate(p.mark, clusterv1.ClusterWorkersAvailableCondition, p.deployments, clusterv1.AvailableCondition, status.Available())
	}
	status.Aggregate(p.mark, clusterv1.ClusterControlPlaneMachinesReadyCondition, p.controlPlaneMachines, clusterv1.MachineReadyCondition, status.Ready())
	status.Aggregate(p.mark, clusterv1.ClusterWorkerMachinesReadyCondition, p.workers, clusterv1.MachineReadyCondition, status.Ready())
	p.mark.MachinesUpToDate(clusterv1.ClusterControlPlaneMachinesUpToDateCondition, p.controlPlaneMachines)
	p.mark.MachinesUpToDate(clusterv1.ClusterWorkerMachinesUpToDateCondition, p.workers)
	p.mark.Remediating(slices.Concat(p.controlPlaneMachines, p.workers))

	var owners []conditions.Getter
	if p.controlPlane != nil {
		owners = append(owners, p.controlPlane)
	}
	for _, owner := range slices.Concat(uncontrolled(p.deployments), uncontrolled(p.sets)) {
		owners = append(owners, owner.(conditions.Getter))
	}
	for _, activity := range []string{clusterv1.RollingOutCondition, clusterv1.ScalingUpCondition, clusterv1.ScalingDownCondition} {
		p.mark.AggregateActivity(activity, owners)
	}
}

func (p *pass) reportAvailable() {
	summary := status.Summary{
		Type: clusterv1.ClusterAvailableCondition, Reasons: status.Available(),
		Of: []string{
			clusterv1.ClusterDeletingCondition, clusterv1.ClusterRemoteConnectionProbeCondition, clusterv1.ClusterInfrastructureReadyCondition,
			clusterv1.ClusterControlPlaneAvailableCondition, clusterv1.ClusterWorkersAvailableCondition,
		},
		Negative: []string{clusterv1.ClusterDeletingCondition},
		// A topology that is only taking its time, as in an upgrade, leaves the Cluster available.
		Harmless: func(c metav1.Condition) bool {
			return c.Type == clusterv1.ClusterTopologyReconciledCondition && c.Status == metav1.ConditionFalse &&
				c.Reason != clusterv1.ClusterTopologyReconciledFailedReason && c.Reason != clusterv1.ClusterTopologyReconciledClusterClassNotReconciledReason
		},
	}
	if p.cluster.Spec.Topology.IsDefined() {
		summary.Of = append(summary.Of, clusterv1.ClusterTopologyReconciledCondition)
	}
	for _, gate := range p.cluster.Spec.AvailabilityGates {
		summary.Gate(gate.ConditionType, gate.Polarity)
	}
	p.mark.Summarize(summary)
}
