package healthcheck

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/conditions"
	legacy "sigs.k8s.io/cluster-api/util/conditions/deprecated/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/engine"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/status"
)

const eventSource = "machinehealthcheck-controller"

// Start registers the controller.
func Start(env *component.Env) {
	r := &reconciler{env: env, suspects: map[client.ObjectKey]sets.Set[string]{}}
	batched := status.Batched(env, r.reconcile, func(check *clusterv1.MachineHealthCheck) int32 { return ptr.Deref(check.Status.CurrentHealthy, 0) })
	c := env.ControllerWith("machinehealthcheck", batched, engine.QueueOptions{MinInterval: 5 * time.Second}).For(&clusterv1.MachineHealthCheck{})
	objects.Watch(env, c, objects.Siblings(env.Client, &clusterv1.MachineHealthCheck{}), &clusterv1.Cluster{}, &clusterv1.Machine{})
	objects.WatchNodes(env, c, &clusterv1.MachineHealthCheck{})
	objects.WatchConnections(env, c, &clusterv1.MachineHealthCheck{}, 0)
}

type reconciler struct {
	env *component.Env
	// suspects holds, for each check, the Machines whose running timer has been announced.
	suspects map[client.ObjectKey]sets.Set[string]
}

func (r *reconciler) reconcile(ctx context.Context, check *clusterv1.MachineHealthCheck) (result reconcile.Result, err error) {
	cluster, err := objects.Cluster(r.env.Client, check, check.Spec.ClusterName)
	if err != nil || objects.Deleting(check) || status.Of(r.env, check).Paused(cluster) {
		return result, err
	}
	objects.AddOwner(check, objects.Reference(r.env.Client, cluster))
	// Nothing is remediated on the strength of Nodes that cannot be read.
	if _, down := objects.Disconnected(r.env, cluster, 0); down && conditions.IsTrue(cluster, clusterv1.ClusterControlPlaneInitializedCondition) {
		return result, nil
	}
	targets, err := r.targets(check, cluster)
	if err != nil {
		return result, err
	}
	allowed, err := r.report(ctx, check, targets)
	if err != nil {
		return result, err
	}
	key := client.ObjectKeyFromObject(check)
	announced := r.suspects[key]
	r.suspects[key] = sets.New[string]()
	for _, t := range targets {
		if t.failure == nil && t.recheck > 0 {
			if r.env.Chooses("running-timeout", "requeue") {
				result.RequeueAfter = status.Sooner(result.RequeueAfter, t.recheck)
			}
			r.suspects[key].Insert(t.machine.Name)
			if !announced.Has(t.machine.Name) && r.env.Before("v1.14.2") {
				r.env.Event(ctx, eventSource, t.machine, corev1.EventTypeNormal, "DetectedUnhealthy",
					strings.TrimSpace(fmt.Sprintf("Machine %s has unhealthy Node %s", client.ObjectKeyFromObject(t.machine), t.machine.Status.NodeRef.Name)))
			}
		}
		if err := r.markMachine(ctx, check, t, allowed); err != nil {
			return reconcile.Result{}, err
		}
	}
	return result, nil
}

func (r *reconciler) targets(check *clusterv1.MachineHealthCheck, cluster *clusterv1.Cluster) (targets []*target, err error) {
	selector, err := metav1.LabelSelectorAsSelector(&check.Spec.Selector)
	if err != nil {
		return nil, fmt.Errorf("spec.selector: %w", err)
	}
	workload := objects.Workload(r.env, cluster)
	for _, machine := range objects.Select(r.env.Client, check.Namespace, func(m *clusterv1.Machine) bool {
		exempt := (annotations.HasPaused(m) || annotations.HasSkipRemediation(m)) && r.env.Chooses("exempt-machine", "skip")
		return m.Spec.ClusterName == cluster.Name && selector.Matches(labels.Set(m.Labels)) && !exempt
	}) {
		t := &target{now: r.env.Now(), cluster: cluster, machine: machine, node: objects.Node(workload, machine)}
		t.fromCreation = r.env.Chooses("startup-timeout", "from-creation")
		t.examine(check.Spec.Checks, objects.Failure(r.env, machine))
		targets = append(targets, t)
	}
	return targets, nil
}

// report sets the check's status, and says whether few enough Machines are unhealthy for remediation.
func (r *reconciler) report(ctx context.Context, check *clusterv1.MachineHealthCheck, targets []*target) (allowed bool, err error) {
	var healthy int32
	check.Status.Targets = nil
	for _, t := range targets {
		check.Status.Targets = append(check.Status.Targets, t.machine.Name)
		if t.healthy() {
			healthy++
		}
	}
	total := int32(len(targets))
	least, most, err := bounds(check.Spec.Remediation.TriggerIf, total)
	if err != nil {
		return false, err
	}
	unhealthy, mark := total-healthy, status.Of(r.env, check)
	check.Status.ExpectedMachines, check.Status.CurrentHealthy, check.Status.ObservedGeneration = &total, &healthy, check.Generation
	if least <= unhealthy && unhealthy <= most {
		check.Status.RemediationsAllowed = new(most - unhealthy)
		mark.True(clusterv1.MachineHealthCheckRemediationAllowedCondition, clusterv1.MachineHealthCheckRemediationAllowedReason)
		mark.LegacyTrue(clusterv1.RemediationAllowedV1Beta1Condition)
		return true, nil
	}
	message := restriction(check.Spec.Remediation.TriggerIf, total, unhealthy)
	if !conditions.IsFalse(check, clusterv1.MachineHealthCheckRemediationAllowedCondition) {
		r.env.Event(ctx, eventSource, check, corev1.EventTypeWarning, "RemediationRestricted", message)
	}
	check.Status.RemediationsAllowed = new(int32(0))
	mark.False(clusterv1.MachineHealthCheckRemediationAllowedCondition, clusterv1.MachineHealthCheckTooManyUnhealthyReason, message)
	mark.LegacyFalse(clusterv1.RemediationAllowedV1Beta1Condition, clusterv1.TooManyUnhealthyV1Beta1Reason, clusterv1.ConditionSeverityWarning, message)
	return false, nil
}

// bounds returns the numbers of unhealthy Machines between which remediation is allowed.
func bounds(trigger clusterv1.MachineHealthCheckRemediationTriggerIf, total int32) (least, most int32, err error) {
	if trigger.UnhealthyInRange != "" {
		if _, err := fmt.Sscanf(trigger.UnhealthyInRange, "[%d-%d]", &least, &most); err != nil {
			return 0, 0, fmt.Errorf("unhealthyInRange %q: %w", trigger.UnhealthyInRange, err)
		}
		return least, most, nil
	}
	if trigger.UnhealthyLessThanOrEqualTo == nil {
		return 0, total, nil
	}
	limit, err := intstr.GetScaledValueFromIntOrPercent(trigger.UnhealthyLessThanOrEqualTo, int(total), false)
	return 0, int32(limit), err
}

func restriction(trigger clusterv1.MachineHealthCheckRemediationTriggerIf, total, unhealthy int32) string {
	const start = "Remediation is not allowed, the number of not started or unhealthy machines "
	if trigger.UnhealthyInRange != "" {
		return fmt.Sprintf(start+"does not fall within the range (total: %d, unhealthy: %d, unhealthyRange: %s)", total, unhealthy, trigger.UnhealthyInRange)
	}
	return fmt.Sprintf(start+"exceeds maxUnhealthy (total: %d, unhealthy: %d, maxUnhealthy: %s)", total, unhealthy, trigger.UnhealthyLessThanOrEqualTo)
}

func (r *reconciler) markMachine(ctx context.Context, check *clusterv1.MachineHealthCheck, t *target, remediate bool) error {
	machine, mark := t.machine, status.Of(r.env, t.machine)
	switch {
	case objects.Deleting(machine):
		return nil
	case t.healthy():
		mark.True(clusterv1.MachineHealthCheckSucceededCondition, clusterv1.MachineHealthCheckSucceededReason)
		mark.LegacyTrue(clusterv1.MachineHealthCheckSucceededV1Beta1Condition)
		// A Machine that recovered before its owner acted is no longer to be remediated.
		conditions.Delete(machine, clusterv1.MachineOwnerRemediatedCondition)
		legacy.Delete(machine, clusterv1.MachineOwnerRemediatedV1Beta1Condition)
	case t.failure != nil:
		mark.False(clusterv1.MachineHealthCheckSucceededCondition, t.failure.reason, "Health check failed:\n  * "+t.failure.message)
		mark.LegacyFalse(clusterv1.MachineHealthCheckSucceededV1Beta1Condition, t.failure.legacyReason, clusterv1.ConditionSeverityWarning, t.failure.message)
		if remediate && !conditions.IsFalse(machine, clusterv1.MachineOwnerRemediatedCondition) {
			mark.False(clusterv1.MachineOwnerRemediatedCondition, clusterv1.MachineOwnerRemediatedWaitingForRemediationReason, "Waiting for remediation")
			mark.LegacyFalse(clusterv1.MachineOwnerRemediatedV1Beta1Condition, clusterv1.WaitingForRemediationV1Beta1Reason, clusterv1.ConditionSeverityWarning, "")
			logr.FromContextOrDiscard(ctx).Info("Machine has failed health check, marking for remediation", "Machine", machine.Name, "reason", t.failure.reason)
			r.env.Event(ctx, eventSource, machine, corev1.EventTypeNormal, "MachineMarkedUnhealthy",
				fmt.Sprintf("Machine %s has been marked as unhealthy by %s", client.ObjectKeyFromObject(machine), client.ObjectKeyFromObject(check)))
		}
	}
	return r.env.Client.Save(ctx, machine)
}
