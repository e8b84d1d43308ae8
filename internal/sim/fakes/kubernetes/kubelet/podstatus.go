package kubelet

import (
	"crypto/sha256"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/pods"
)

func setWaiting(pod *corev1.Pod, now time.Time) {
	waiting := &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	unmet := map[corev1.PodConditionType]string{
		corev1.PodReadyToStartContainers: "", corev1.PodReady: "ContainersNotReady", corev1.ContainersReady: "ContainersNotReady",
	}
	if len(pod.Spec.InitContainers) > 0 {
		waiting.Reason, unmet[corev1.PodInitialized] = "PodInitializing", "ContainersNotInitialized"
	}
	state := corev1.ContainerState{Waiting: waiting}
	setStatus(pod, corev1.PodPending, state, state, now)
	setConditions(pod, unmet, now)
}

func setPullFailed(pod *corev1.Pod, now time.Time) {
	setWaiting(pod, now)
	for i := range pod.Status.ContainerStatuses {
		status := &pod.Status.ContainerStatuses[i]
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: fmt.Sprintf("Back-off pulling image %q", status.Image)}
	}
}

func setCrashing(pod *corev1.Pod, now time.Time) {
	state := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
	setStatus(pod, corev1.PodRunning, state, state, now)
	setConditions(pod, map[corev1.PodConditionType]string{corev1.PodReady: "ContainersNotReady", corev1.ContainersReady: "ContainersNotReady"}, now)
	for i := range pod.Status.ContainerStatuses {
		pod.Status.ContainerStatuses[i].LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error"}
	}
}

func setRunning(pod *corev1.Pod, now time.Time) {
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(now)}}
	setStatus(pod, corev1.PodRunning, completed(now), running, now)
	setConditions(pod, nil, now)
	pod.Status.PodIP = podIP(pod)
	pod.Status.PodIPs = []corev1.PodIP{{IP: pod.Status.PodIP}}
}

func setStopped(pod *corev1.Pod, now time.Time) {
	setStatus(pod, corev1.PodSucceeded, completed(now), completed(now), now)
	setConditions(pod, map[corev1.PodConditionType]string{
		corev1.PodReadyToStartContainers: "", corev1.PodReady: "PodCompleted", corev1.ContainersReady: "PodCompleted",
	}, now)
}

func completed(now time.Time) corev1.ContainerState {
	at := metav1.NewTime(now)
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: at, FinishedAt: at}}
}

func setStatus(pod *corev1.Pod, phase corev1.PodPhase, initState, state corev1.ContainerState, now time.Time) {
	status := &pod.Status
	status.Phase, status.HostIP, status.HostIPs = phase, internalIP, []corev1.HostIP{{IP: internalIP}}
	if status.StartTime == nil {
		status.StartTime = new(metav1.NewTime(now))
	}
	before := status.ContainerStatuses
	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	for _, container := range pod.Spec.InitContainers {
		if sidecar := container.RestartPolicy != nil; sidecar {
			status.InitContainerStatuses = append(status.InitContainerStatuses, containerStatus(pod, container, state))
			continue
		}
		ran := containerStatus(pod, container, initState)
		ran.Ready = initState.Terminated != nil
		status.InitContainerStatuses = append(status.InitContainerStatuses, ran)
	}
	for i, container := range pod.Spec.Containers {
		next := containerStatus(pod, container, state)
		if i < len(before) {
			next.RestartCount, next.LastTerminationState = before[i].RestartCount, before[i].LastTerminationState
		}
		status.ContainerStatuses = append(status.ContainerStatuses, next)
	}
}

func containerStatus(pod *corev1.Pod, container corev1.Container, state corev1.ContainerState) corev1.ContainerStatus {
	running := state.Running != nil
	status := corev1.ContainerStatus{Name: container.Name, Image: container.Image, State: state, Ready: running, Started: &running}
	if state.Waiting == nil {
		status.ContainerID = fmt.Sprintf("containerd://%x", digest(pod, container.Name))
	}
	return status
}

// setConditions makes the kubelet's conditions true, except for those that have a reason in unmet.
func setConditions(pod *corev1.Pod, unmet map[corev1.PodConditionType]string, now time.Time) {
	for _, kind := range []corev1.PodConditionType{
		corev1.PodScheduled, corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady,
	} {
		condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue}
		if reason, ok := unmet[kind]; ok {
			condition.Status, condition.Reason = corev1.ConditionFalse, reason
		}
		pods.SetCondition(pod, condition, now)
	}
}

// podIP is in 127.128.0.0/9.
func podIP(pod *corev1.Pod) string {
	if pod.Spec.HostNetwork {
		return internalIP
	}
	sum := digest(pod, "")
	return fmt.Sprintf("127.%d.%d.%d", 128|sum[0], sum[1], 1+sum[2]%254)
}

func digest(pod *corev1.Pod, container string) [sha256.Size]byte {
	return sha256.Sum256(fmt.Append(nil, pod.Namespace, "/", pod.Name, "/", container, "/", pod.CreationTimestamp.Unix()))
}
