package machine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	upstream "sigs.k8s.io/cluster-api/core/reconcilers/machine/drain"
	legacy "sigs.k8s.io/cluster-api/util/conditions/deprecated/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/status"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

// unreachableGrace replaces the grace period on a Node whose kubelet will never confirm that a Pod has ended.
const unreachableGrace = time.Second

// drain cordons the Node and evicts its Pods.
func (p *pass) drain(ctx context.Context) (string, error) {
	if !p.mayDrain() {
		return "", nil
	}
	var left upstream.EvictionResult
	if p.node != nil {
		p.node.Spec.Unschedulable = true
		if err := p.workload.Save(ctx, p.node); err != nil {
			return "", fmt.Errorf("failed to cordon Node %s: %w", p.node.Name, err)
		}
		left = p.evictPods(ctx)
	}
	if left.DrainCompleted() {
		if !legacy.IsTrue(p.machine, clusterv1.DrainingSucceededV1Beta1Condition) {
			p.log.Info("Drain completed", "Node", p.machine.Status.NodeRef.Name)
		}
		p.mark.LegacyTrue(clusterv1.DrainingSucceededV1Beta1Condition)
		return "", nil
	}
	message := left.ConditionMessage(metav1.NewTime(p.machine.Status.Deletion.NodeDrainStartTime.UTC()))
	legacyMessage := message
	if p.env.Before("v1.9.0") {
		legacyMessage = "Draining the node before deletion"
		p.log.Error(nil, "Drain failed, retry in 20s", "Node", p.node.Name)
	} else {
		refused := slices.Concat(slices.Collect(maps.Values(left.PodsFailedEviction))...)
		slices.SortFunc(refused, func(a, b *corev1.Pod) int { return strings.Compare(a.Namespace+"/"+a.Name, b.Namespace+"/"+b.Name) })
		p.log.Info(fmt.Sprintf("Drain not completed yet, requeuing in %s", nodeRetry), "Node", p.node.Name,
			"podsFailedEviction", upstream.PodListToString(refused, 5), "podsWithDeletionTimestamp", upstream.PodListToString(left.PodsDeletionTimestampSet, 5))
	}
	p.mark.LegacyFalse(clusterv1.DrainingSucceededV1Beta1Condition, clusterv1.DrainingV1Beta1Reason, clusterv1.ConditionSeverityInfo, legacyMessage)
	if p.env.Chooses("unfinished-drain", "requeue") {
		p.requeueIn(nodeRetry)
	}
	return message, nil
}

func (p *pass) mayDrain() bool {
	return p.mayWaitOnNode(clusterv1.ExcludeNodeDrainingAnnotation,
		&p.machine.Status.Deletion.NodeDrainStartTime, status.Seconds(p.machine.Spec.Deletion.NodeDrainTimeoutSeconds))
}

// evictPods returns the Pods that are still there afterwards. Upstream's drain.Helper would go by the wall clock.
func (p *pass) evictPods(ctx context.Context) upstream.EvictionResult {
	left := upstream.EvictionResult{PodsFailedEviction: map[string][]*corev1.Pod{}}
	givesUp := unreachable(p.node) && p.env.Chooses("unreachable-node-drain", "skip")
	for _, pod := range p.pods() {
		if p.staysOnNode(pod) || givesUp && objects.Deleting(pod) && p.env.Since(pod.DeletionTimestamp.Time) > unreachableGrace {
			continue
		}
		if p.env.Chooses("drain-label", "both") && strings.EqualFold(pod.Labels[clusterv1.PodDrainLabel], "wait-completed") {
			if pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
				left.PodsToWaitCompletedNow = append(left.PodsToWaitCompletedNow, pod)
			}
		} else if err := p.evict(ctx, pod); err != nil {
			left.PodsFailedEviction[refusal(err)] = append(left.PodsFailedEviction[refusal(err)], pod)
			if p.env.Before("v1.9.0") {
				p.log.Error(nil, fmt.Sprintf("error when evicting pods/%q -n %q (will retry after 5s): %s", pod.Name, pod.Namespace, component.ErrorText(err)))
			}
		} else if kube.Find[corev1.Pod](p.workload, pod.Namespace, pod.Name) != nil {
			left.PodsDeletionTimestampSet = append(left.PodsDeletionTimestampSet, pod)
		}
	}
	return left
}

func (p *pass) pods() []*corev1.Pod {
	return kube.List[corev1.Pod](p.workload, client.MatchingFields{"spec.nodeName": p.node.Name})
}

// staysOnNode reports whether a drain skips the Pod. That of a DaemonSet which is gone is evicted like any other.
func (p *pass) staysOnNode(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(pod)
	return mirror || owner != nil && owner.Kind == "DaemonSet" && kube.Find[appsv1.DaemonSet](p.workload, pod.Namespace, owner.Name) != nil ||
		!p.env.Chooses("drain-label", "neither") && strings.EqualFold(pod.Labels[clusterv1.PodDrainLabel], string(clusterv1.MachineDrainRuleDrainBehaviorSkip))
}

func (p *pass) evict(ctx context.Context, pod *corev1.Pod) error {
	if objects.Deleting(pod) {
		return nil
	}
	if budget := p.unprocessedBudget(pod); budget != "" {
		return fmt.Errorf("the disruption budget %s is still being processed", budget)
	}
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
	if unreachable(p.node) {
		eviction.DeleteOptions = &metav1.DeleteOptions{GracePeriodSeconds: new(int64(unreachableGrace / time.Second))}
	}
	return client.IgnoreNotFound(p.workload.SubResource("eviction").Create(ctx, pod, eviction))
}

// unprocessedBudget names a budget of the Pod whose status is stale. The API server would refuse the eviction
// with a Retry-After, which client-go sleeps out on the wall clock.
func (p *pass) unprocessedBudget(pod *corev1.Pod) string {
	for _, budget := range kube.List[policyv1.PodDisruptionBudget](p.workload, client.InNamespace(pod.Namespace)) {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err == nil && selector.Matches(labels.Set(pod.Labels)) && budget.Status.ObservedGeneration < budget.Generation {
			return budget.Name
		}
	}
	return ""
}

func refusal(err error) string {
	if cause, ok := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); ok {
		return err.Error() + " " + cause.Message
	}
	return component.ErrorText(err)
}

// drainDelay sums up a drain's message for the Ready condition.
func drainDelay(message string) string {
	var causes []string
	for _, cause := range [][2]string{
		{"cannot evict pod as it would violate the pod's disruption budget.", "PodDisruptionBudgets"},
		{"deletionTimestamp set, but still not removed from the Node", "Pods not terminating"},
		{"failed to evict Pod", "Pod eviction errors"},
		{"waiting for completion", "Pods not completed yet"},
	} {
		if strings.Contains(message, cause[0]) {
			causes = append(causes, cause[1])
		}
	}
	if len(causes) == 0 {
		return ""
	}
	return ", delay likely due to " + strings.Join(causes, ", ")
}
