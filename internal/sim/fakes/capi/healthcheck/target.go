package healthcheck

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/conditions"

	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/status"
)

// target is one Machine under examination.
type target struct {
	now     time.Time
	cluster *clusterv1.Cluster
	machine *clusterv1.Machine
	// node is nil if there is none.
	node *corev1.Node
	// fromCreation counts the start-up with no regard for what the Node has to wait for.
	fromCreation bool

	// failure is the first check that failed, and recheck the time until the next one will.
	failure *failure
	recheck time.Duration
}

type failure struct{ reason, legacyReason, message string }

func (t *target) healthy() bool {
	return t.failure == nil && t.recheck == 0 && t.node != nil && !objects.Deleting(t.machine)
}

func (t *target) examine(checks clusterv1.MachineHealthCheckChecks, terminal string) {
	if annotations.HasRemediateMachine(t.machine) {
		t.failure = &failure{
			clusterv1.MachineHealthCheckHasRemediateAnnotationReason, clusterv1.HasRemediateMachineAnnotationV1Beta1Reason,
			"Marked for remediation via remediate-machine annotation",
		}
		return
	}
	if terminal != "" {
		t.failure = &failure{clusterv1.MachineHasFailureV1Beta1Reason, clusterv1.MachineHasFailureV1Beta1Reason, terminal}
		return
	}
	mayStart := conditions.IsTrue(t.cluster, clusterv1.ClusterInfrastructureReadyCondition) &&
		(conditions.IsTrue(t.cluster, clusterv1.ClusterControlPlaneInitializedCondition) || util.IsControlPlaneMachine(t.machine))
	if !mayStart && !t.fromCreation {
		return
	}
	t.examineMachine(checks.UnhealthyMachineConditions)
	switch {
	case t.node != nil:
		t.examineNode(checks.UnhealthyNodeConditions)
	case t.machine.Status.NodeRef.IsDefined():
		t.failure = cmp.Or(t.failure, &failure{
			clusterv1.MachineHealthCheckNodeDeletedReason, clusterv1.NodeNotFoundV1Beta1Reason,
			fmt.Sprintf("Node %s has been deleted", t.machine.Status.NodeRef.Name),
		})
	default:
		t.examineStartup(status.Seconds(cmp.Or(checks.NodeStartupTimeoutSeconds, new(clusterv1.DefaultNodeStartupTimeoutSeconds))))
	}
}

// failAfter fails the target once more than timeout has passed.
func (t *target) failAfter(since time.Time, timeout time.Duration, f failure) {
	if left := timeout - t.now.Sub(since); left >= 0 {
		t.recheck = status.Sooner(t.recheck, left+time.Second)
	} else if t.failure == nil {
		t.failure = &f
	}
}

const conditionTimedOut = "Condition %s on %s is reporting status %s with reason %s for more than %s"

func (t *target) examineMachine(rules []clusterv1.UnhealthyMachineCondition) {
	for _, rule := range rules {
		if c, timeout := conditions.Get(t.machine, rule.Type), status.Seconds(rule.TimeoutSeconds); c != nil && c.Status == rule.Status {
			t.failAfter(c.LastTransitionTime.Time, timeout, failure{
				clusterv1.MachineHealthCheckUnhealthyMachineReason, clusterv1.UnhealthyMachineConditionV1Beta1Reason,
				fmt.Sprintf(conditionTimedOut, c.Type, "Machine", c.Status, c.Reason, timeout),
			})
		}
	}
}

func (t *target) examineNode(rules []clusterv1.UnhealthyNodeCondition) {
	for _, rule := range rules {
		if c, timeout := objects.NodeCondition(t.node, rule.Type), status.Seconds(rule.TimeoutSeconds); c.Status == rule.Status {
			t.failAfter(c.LastTransitionTime.Time, timeout, failure{
				clusterv1.MachineHealthCheckUnhealthyNodeReason, clusterv1.UnhealthyNodeConditionV1Beta1Reason,
				fmt.Sprintf(conditionTimedOut, c.Type, "Node", c.Status, c.Reason, timeout),
			})
		}
	}
}

// examineStartup counts from the last event that the Node had to wait for.
func (t *target) examineStartup(timeout time.Duration) {
	if timeout == 0 {
		return
	}
	since := t.machine.CreationTimestamp.Time
	for _, c := range []*metav1.Condition{
		conditions.Get(t.cluster, clusterv1.ClusterInfrastructureReadyCondition),
		conditions.Get(t.cluster, clusterv1.ClusterControlPlaneInitializedCondition),
		conditions.Get(t.machine, clusterv1.MachineInfrastructureReadyCondition),
	} {
		if !t.fromCreation && c != nil && c.Status == metav1.ConditionTrue && c.LastTransitionTime.After(since) {
			since = c.LastTransitionTime.Time
		}
	}
	t.failAfter(since, timeout, failure{
		clusterv1.MachineHealthCheckNodeStartupTimeoutReason, clusterv1.NodeStartupTimeoutV1Beta1Reason,
		fmt.Sprintf("Node failed to report startup in %s", timeout),
	})
}
