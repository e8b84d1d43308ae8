package machine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/status"
)

// nodeRetry is how often a drain, or the wait for volumes, looks again.
const nodeRetry = 20 * time.Second

// step is one part of a deletion. It returns what it is waiting for, or nothing when it is done.
type step struct {
	reason string
	run    func(context.Context) (waitingFor string, err error)
}

func (p *pass) delete(ctx context.Context) (status.Stage, error) {
	if p.machine.Status.Deletion == nil {
		p.machine.Status.Deletion = &clusterv1.MachineDeletionStatus{}
	}
	defer func() {
		if *p.machine.Status.Deletion == (clusterv1.MachineDeletionStatus{}) {
			p.machine.Status.Deletion = nil
		}
	}()
	for _, next := range p.steps() {
		waitingFor, err := next.run(ctx)
		if err != nil {
			return status.Stage{Reason: next.reason, Message: "Please check controller logs for errors"}, err
		}
		if waitingFor != "" {
			return status.Stage{Reason: next.reason, Message: waitingFor}, nil
		}
	}
	return status.Stage{Reason: clusterv1.MachineDeletingDeletionCompletedReason, Message: "Deletion completed"},
		objects.Release(ctx, p.env.Client, p.machine, clusterv1.MachineFinalizer)
}

func (p *pass) steps() []step {
	machineSteps := []step{
		{clusterv1.MachineDeletingWaitingForPreTerminateHookReason, p.awaitPreTerminateHooks},
		{clusterv1.MachineDeletingWaitingForInfrastructureDeletionReason, p.deleteInfrastructure},
		{clusterv1.MachineDeletingWaitingForBootstrapDeletionReason, p.deleteConfig},
	}
	if !p.mayTouchNode() {
		return machineSteps
	}
	deleteNode := []step{{clusterv1.MachineDeletingDeletingNodeReason, p.deleteNode}}
	first, last := machineSteps, deleteNode
	if p.env.Chooses("node-deletion", "first") {
		first, last = last, first
	}
	return slices.Concat([]step{
		{clusterv1.MachineDeletingWaitingForPreDrainHookReason, p.awaitPreDrainHooks},
		{clusterv1.MachineDeletingDrainingNodeReason, p.drain},
		{clusterv1.MachineDeletingWaitingForVolumeDetachReason, p.awaitVolumes},
	}, first, last)
}

// mayTouchNode is false when there is no Node, or no control plane will be left to care.
func (p *pass) mayTouchNode() bool {
	if objects.Deleting(p.cluster) && p.env.Chooses("drain-in-deleted-cluster", "skip") || !p.machine.Status.NodeRef.IsDefined() {
		return false
	}
	if controlPlane := objects.ControlPlane(p.env.Client, p.cluster); controlPlane != nil && objects.Deleting(controlPlane) {
		return false
	}
	return len(objects.Select(p.env.Client, p.cluster.Namespace, func(m *clusterv1.Machine) bool {
		return m.Spec.ClusterName == p.cluster.Name && util.IsControlPlaneMachine(m) && !objects.Deleting(m)
	})) > 0
}

// mayWaitOnNode reports whether a drain or the wait for volumes still applies, and records when it began.
func (p *pass) mayWaitOnNode(exclusion string, began *metav1.Time, timeout time.Duration) bool {
	_, excluded := p.machine.Annotations[exclusion]
	tooLate := p.infrastructure == nil || objects.Deleting(p.infrastructure.Object) || !p.machine.Status.Deletion.WaitForPreTerminateHookStartTime.IsZero()
	if excluded || tooLate {
		return false
	}
	if began.IsZero() {
		*began = p.now()
	}
	return timeout <= 0 || p.env.Since(began.Time) < timeout
}

func (p *pass) awaitPreDrainHooks(context.Context) (string, error) {
	return p.awaitHooks("pre-drain", clusterv1.PreDrainDeleteHookAnnotationPrefix,
		clusterv1.PreDrainDeleteHookSucceededV1Beta1Condition, &p.machine.Status.Deletion.WaitForPreDrainHookStartTime), nil
}

func (p *pass) awaitPreTerminateHooks(context.Context) (string, error) {
	return p.awaitHooks("pre-terminate", clusterv1.PreTerminateDeleteHookAnnotationPrefix,
		clusterv1.PreTerminateDeleteHookSucceededV1Beta1Condition, &p.machine.Status.Deletion.WaitForPreTerminateHookStartTime), nil
}

func (p *pass) awaitHooks(name, prefix string, condition clusterv1.ConditionType, began *metav1.Time) string {
	hooks := objects.Hooks(p.machine, prefix)
	if len(hooks) == 0 {
		p.mark.LegacyTrue(condition)
		return ""
	}
	if began.IsZero() {
		*began = p.now()
	}
	p.mark.LegacyFalse(condition, clusterv1.WaitingExternalHookV1Beta1Reason, clusterv1.ConditionSeverityInfo, "")
	return fmt.Sprintf("Waiting for %s hooks to succeed (hooks: %s)", name, strings.Join(hooks, ","))
}

func (p *pass) deleteInfrastructure(ctx context.Context) (string, error) {
	if p.infrastructure == nil {
		return "", nil
	}
	return p.deletePart(ctx, "infrastructure", p.infrastructure.Object)
}

func (p *pass) deleteConfig(ctx context.Context) (string, error) {
	if p.config == nil {
		return "", nil
	}
	return p.deletePart(ctx, "bootstrap", p.config)
}

func (p *pass) deletePart(ctx context.Context, role string, part client.Object) (string, error) {
	if gone, err := objects.Delete(ctx, p.env.Client, part); gone || err != nil {
		return "", err
	}
	kind := p.env.Client.KindOf(part).Kind
	p.log.Info("Waiting for "+role+" to be deleted", kind, client.ObjectKeyFromObject(part))
	return fmt.Sprintf("Waiting for %s to be deleted", kind), nil
}

func (p *pass) deleteNode(ctx context.Context) (string, error) {
	if p.node == nil {
		return "", nil
	}
	p.log.Info("Deleting Node", "Node", p.node.Name)
	_, err := objects.Delete(ctx, p.workload, p.node)
	return "", err
}
