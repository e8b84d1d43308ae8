package nodelifecycle

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/nodes"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/pods"
)

// monitorPeriod is how long a new Node has before its pods are first judged.
const monitorPeriod = 5 * time.Second

type monitor struct {
	*component.Env
	started     time.Time
	gracePeriod time.Duration
}

// Start runs the node lifecycle and taint eviction controllers.
func Start(env *component.Env) {
	m := monitor{Env: env, started: env.Now(), gracePeriod: 50 * time.Second}
	if env.Before("v1.34.3") {
		m.gracePeriod = 40 * time.Second
	}
	c := env.Controller("node-lifecycle", component.Reconciling(env.Client, m.sync)).For(&corev1.Node{})
	// A heartbeat that has only just stopped looks fresh, so sync cannot set this timer itself.
	checkLater := func(node string) {
		c.AddAfter(reconcile.Request{NamespacedName: client.ObjectKey{Name: node}}, m.gracePeriod)
	}
	env.OnHeartbeat(checkLater)
	for node := range objects.Each[corev1.Node](env.Client) {
		checkLater(node.Name)
	}
	const everyPod = -1
	StartEviction(env, everyPod)
}

func (m monitor) sync(ctx context.Context, node *corev1.Node) (result reconcile.Result, err error) {
	if last := m.LastHeartbeat(node.Name); last.Before(m.Now()) {
		silence := min(m.Since(last), m.Since(m.started), m.Since(node.CreationTimestamp.Time))
		if silence < m.gracePeriod {
			result.RequeueAfter = m.gracePeriod - silence
		} else {
			m.markUnknown(ctx, node)
		}
	}
	m.taint(node)
	if young := monitorPeriod - m.Since(node.CreationTimestamp.Time); young > 0 && !nodes.Ready(node) {
		result.RequeueAfter = young
	}
	// A kubelet that runs would put its pods' readiness back at once.
	readiness := nodes.Readiness(node)
	if readiness == corev1.ConditionUnknown || readiness == corev1.ConditionFalse && m.LastHeartbeat(node.Name).Before(m.Now()) {
		err = m.markPodsNotReady(ctx, node)
	}
	return result, err
}

func (m monitor) markUnknown(ctx context.Context, node *corev1.Node) {
	if nodes.Ready(node) {
		m.Event(ctx, "node-controller", node, corev1.EventTypeNormal, "NodeNotReady", fmt.Sprintf("Node %s status is now: NodeNotReady", node.Name))
	}
	for _, kind := range []corev1.NodeConditionType{corev1.NodeReady, corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure} {
		unknown := corev1.NodeCondition{
			Type: kind, Status: corev1.ConditionUnknown, LastHeartbeatTime: node.CreationTimestamp,
			Reason: "NodeStatusNeverUpdated", Message: "Kubelet never posted node status.",
		}
		if before := nodes.Condition(node, kind); before != nil {
			unknown.Reason, unknown.Message = "NodeStatusUnknown", "Kubelet stopped posting node status."
			unknown.LastHeartbeatTime = before.LastHeartbeatTime
		}
		if last := m.LastHeartbeat(node.Name); !last.IsZero() {
			unknown.LastHeartbeatTime = metav1.NewTime(last)
		}
		nodes.SetCondition(node, unknown, m.Now())
	}
}

func (m monitor) taint(node *corev1.Node) {
	set := func(key string, effect corev1.TaintEffect, wanted bool) {
		nodes.SetTaint(node, corev1.Taint{Key: key, Effect: effect, TimeAdded: new(metav1.NewTime(m.Now()))}, wanted)
	}
	for _, effect := range []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute} {
		due := effect == corev1.TaintEffectNoSchedule || m.Since(node.CreationTimestamp.Time) >= monitorPeriod
		set(corev1.TaintNodeNotReady, effect, due && nodes.Readiness(node) == corev1.ConditionFalse)
		if silent := nodes.Readiness(node) == corev1.ConditionUnknown; silent || m.Chooses("recovered-node-taints", "remove") {
			set(corev1.TaintNodeUnreachable, effect, silent)
		}
	}
	set(corev1.TaintNodeUnschedulable, corev1.TaintEffectNoSchedule, node.Spec.Unschedulable)
}

func (m monitor) markPodsNotReady(ctx context.Context, node *corev1.Node) error {
	if m.Chooses("silent-node-pods", "leave") {
		return nil
	}
	for _, pod := range pods.On(m.Client, node.Name) {
		if pods.Ready(pod) {
			pods.SetCondition(pod, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse}, m.Now())
			if err := m.Client.Save(ctx, pod); err != nil {
				return err
			}
		}
	}
	return nil
}
