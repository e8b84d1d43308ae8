// Package pods holds what several of Kubernetes' controllers need to know about pods.
package pods

import (
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/objects"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

// Kind returns the kind of pods.
func Kind() schema.GroupKind { return schema.GroupKind{Kind: "Pod"} }

// On returns copies of the pods that are bound to a node.
func On(c *kube.Client, node string) []*corev1.Pod {
	return objects.Where(c, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == node })
}

// Finished reports whether the pod's containers have ended for good.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Active reports whether the pod counts as a replica.
func Active(pod *corev1.Pod) bool { return !Finished(pod) && !objects.Deleting(pod) }

// Released reports whether only finalizers still hold the pod.
func Released(pod *corev1.Pod) bool {
	return pod.DeletionGracePeriodSeconds != nil && *pod.DeletionGracePeriodSeconds == 0
}

// CNIDirectory is where a container runtime looks for its network's configuration.
const CNIDirectory = "/etc/cni/net.d"

// ConfiguresNetwork reports whether the pod is a network plugin's, which is known by mounting the node's CNIDirectory.
func ConfiguresNetwork(spec *corev1.PodSpec) bool {
	return slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.HostPath != nil && path.Clean(v.HostPath.Path) == CNIDirectory })
}

// Condition returns the pod's condition of one type, or nil.
func Condition(pod *corev1.Pod, kind corev1.PodConditionType) *corev1.PodCondition {
	i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	if i < 0 {
		return nil
	}
	return &pod.Status.Conditions[i]
}

// SetCondition changes the pod in memory. The transition time moves only with the status.
func SetCondition(pod *corev1.Pod, condition corev1.PodCondition, now time.Time) {
	condition.LastTransitionTime = metav1.NewTime(now).Rfc3339Copy()
	before := Condition(pod, condition.Type)
	if before == nil {
		pod.Status.Conditions = append(pod.Status.Conditions, condition)
		return
	}
	if before.Status == condition.Status {
		condition.LastTransitionTime = before.LastTransitionTime
	}
	*before = condition
}

// MarkDisrupted says in memory who is about to delete the pod.
func MarkDisrupted(pod *corev1.Pod, reason, message string, now time.Time) {
	SetCondition(pod, corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: reason, Message: message}, now)
}

// Ready reports whether the pod's Ready condition is true.
func Ready(pod *corev1.Pod) bool {
	ready := Condition(pod, corev1.PodReady)
	return ready != nil && ready.Status == corev1.ConditionTrue
}

// BoundAt returns when the pod was given its node.
func BoundAt(pod *corev1.Pod) time.Time {
	if scheduled := Condition(pod, corev1.PodScheduled); scheduled != nil {
		return scheduled.LastTransitionTime.Time
	}
	return pod.CreationTimestamp.Time
}

// Availability applies a workload's minReadySeconds.
type Availability struct {
	Now             time.Time
	MinReadySeconds int32
	// Recheck is how long until the first of the pods asked about becomes available, or zero if none will.
	Recheck time.Duration
}

// Of reports whether the pod is active and has been ready for long enough.
func (a *Availability) Of(pod *corev1.Pod) bool {
	if !Active(pod) || !Ready(pod) {
		return false
	}
	readyFor := a.Now.Sub(Condition(pod, corev1.PodReady).LastTransitionTime.Time)
	wait := time.Duration(a.MinReadySeconds)*time.Second - readyFor
	if wait > 0 && (a.Recheck == 0 || wait < a.Recheck) {
		a.Recheck = wait
	}
	return wait <= 0
}

// Count counts the pods that pass the test.
func Count(all []*corev1.Pod, test func(*corev1.Pod) bool) (count int32) {
	for _, pod := range all {
		if test(pod) {
			count++
		}
	}
	return count
}
