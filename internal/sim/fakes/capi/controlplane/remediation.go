package controlplane

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/conditions"

	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/status"
)

// remediation is the value of the remediation-in-progress annotation, and of remediation-for on the replacement.
type remediation struct {
	Machine    string      `json:"machine"`
	Timestamp  metav1.Time `json:"timestamp"`
	RetryCount int32       `json:"retryCount"`
}

// remediate deletes one Machine that has failed its health check, if that is safe.
func (p *pass) remediate(ctx context.Context) (acted bool, err error) {
	machine := p.nextToRemediate()
	if machine == nil || objects.Deleting(machine) || metav1.HasAnnotation(p.plane.ObjectMeta, controlplanev1.RemediationInProgressAnnotation) {
		return false, nil
	}
	record, refused, err := p.checkRetries(machine)
	if err != nil {
		return false, err
	}
	mark := status.Of(p.env, machine)
	if refused = cmp.Or(refused, p.checkSafety(machine)); refused != nil {
		p.log.Info("A control plane machine needs remediation. Skipping remediation", "Machine", machine.Name, "cause", refused.message)
		mark.False(clusterv1.MachineOwnerRemediatedCondition, refused.reason, refused.message)
		mark.LegacyFalse(clusterv1.MachineOwnerRemediatedV1Beta1Condition, clusterv1.WaitingForRemediationV1Beta1Reason, clusterv1.ConditionSeverityWarning, refused.message)
		return false, p.env.Client.Save(ctx, machine)
	}
	mark.False(clusterv1.MachineOwnerRemediatedCondition, controlplanev1.KubeadmControlPlaneMachineRemediationMachineDeletingReason, "Machine is deleting")
	mark.LegacyFalse(clusterv1.MachineOwnerRemediatedV1Beta1Condition, clusterv1.RemediationInProgressV1Beta1Reason, clusterv1.ConditionSeverityWarning, "")
	if err := p.env.Client.Save(ctx, machine); err != nil {
		return false, err
	}
	if err := p.deleteMachine(ctx, machine); err != nil {
		return false, err
	}
	p.log.Info("Deleting Machine (remediating unhealthy Machine)", "Machine", machine.Name)
	value, err := json.Marshal(record)
	metav1.SetMetaDataAnnotation(&p.plane.ObjectMeta, controlplanev1.RemediationInProgressAnnotation, string(value))
	p.plane.Status.LastRemediation = controlplanev1.LastRemediationStatus{Machine: record.Machine, Time: record.Timestamp, RetryCount: &record.RetryCount}
	return true, err
}

// nextToRemediate prefers a Machine that was asked for, then one without a Node, then one whose member is failing.
func (p *pass) nextToRemediate() *clusterv1.Machine {
	candidates := p.machines.where(status.NeedsRemediation)
	if len(candidates) == 0 {
		return nil
	}
	rank := func(m *clusterv1.Machine) int {
		return slices.Index([]bool{annotations.HasRemediateMachine(m), !hasNode(m), !healthy(m), true}, true)
	}
	return slices.MinFunc(candidates, func(a, b *clusterv1.Machine) int { return cmp.Compare(rank(a), rank(b)) })
}

// refusal is what a Machine's OwnerRemediated condition says when it is not remediated.
type refusal struct{ reason, message string }

func notYet(message string) *refusal {
	return &refusal{controlplanev1.KubeadmControlPlaneMachineRemediationDeferredReason, "KubeadmControlPlane " + message}
}

func impossible(message string) *refusal {
	return &refusal{controlplanev1.KubeadmControlPlaneMachineCannotBeRemediatedReason, "KubeadmControlPlane " + message}
}

// checkRetries counts this remediation as a retry if the Machine is itself a recent replacement.
func (p *pass) checkRetries(machine *clusterv1.Machine) (remediation, *refusal, error) {
	next := remediation{Machine: machine.Name, Timestamp: metav1.NewTime(p.env.Now()).Rfc3339Copy()}
	value, replacement := machine.Annotations[controlplanev1.RemediationForAnnotation]
	if !replacement {
		return next, nil, nil
	}
	var last remediation
	if err := json.Unmarshal([]byte(value), &last); err != nil {
		return next, nil, fmt.Errorf("annotation %s of Machine %s: %w", controlplanev1.RemediationForAnnotation, machine.Name, err)
	}
	limits, elapsed := p.plane.Spec.Remediation, p.env.Since(last.Timestamp.Time)
	memory := status.Seconds(cmp.Or(limits.MinHealthyPeriodSeconds, new(controlplanev1.DefaultMinHealthyPeriodSeconds)))
	if elapsed >= memory {
		return next, nil, nil
	}
	if pause := status.Seconds(limits.RetryPeriodSeconds); elapsed < pause {
		p.requeue = min(pause, memory) - elapsed
		return next, notYet(fmt.Sprintf("can't remediate this machine because the operation already failed in the latest %s (RetryPeriodSeconds)", pause)), nil
	}
	if limits.MaxRetry != nil && last.RetryCount >= *limits.MaxRetry {
		p.requeue = memory - elapsed
		return next, impossible(fmt.Sprintf("can't remediate this machine because the operation already failed %d times (MaxRetry)", *limits.MaxRetry)), nil
	}
	next.RetryCount = last.RetryCount + 1
	return next, nil, nil
}

func (p *pass) checkSafety(machine *clusterv1.Machine) *refusal {
	others := p.machines.without(machine)
	starting := func(m *clusterv1.Machine) bool {
		return !hasNode(m) && !conditions.IsFalse(m, clusterv1.MachineHealthCheckSucceededCondition)
	}
	switch pending := objects.PendingVersion(p.env, p.cluster, p.plane); {
	case pending != "":
		return notYet(fmt.Sprintf("can't remediate while waiting for a version upgrade to %s to be propagated from Cluster.spec.topology", pending))
	case !p.initialized() || p.env.Chooses(unsafeRemediation, "proceed"):
		return nil
	case len(others) == 0:
		return impossible("can't remediate if current replicas are less or equal to 1")
	case others.any(starting):
		return notYet("waiting for control plane Machine provisioning to complete before triggering remediation")
	case others.any(objects.Deleting):
		return notYet("waiting for control plane Machine deletion to complete before triggering remediation")
	case p.env.Before("v1.14.2"):
		if !p.quorumSurvives(machine.Status.NodeRef.Name, false) {
			return impossible("can't remediate this Machine because this could result in etcd loosing quorum") //nolint:misspell // Upstream's wording.
		}
	case len(p.members()) == 0:
		return &refusal{controlplanev1.KubeadmControlPlaneMachineRemediationDeferredReason, "Failed to check etcd cluster health before remediation"}
	case !others.any(componentsHealthy) || hasNode(machine) && !p.quorumSurvives(machine.Status.NodeRef.Name, false):
		return impossible("can't remediate this Machine because this could result in loosing Kubernetes control plane components or in etcd quorum loss") //nolint:misspell // Upstream's wording.
	}
	return nil
}
