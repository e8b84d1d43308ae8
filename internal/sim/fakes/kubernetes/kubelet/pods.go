package kubelet

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/pods"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

const (
	startTime    = 3 * time.Second
	stopTime     = 2 * time.Second
	mountTimeout = 2 * time.Minute

	firstPullRetry, lastPullRetry = 10 * time.Second, 5 * time.Minute
)

type podWorkers struct {
	*kubelet
	// mountDeadlines holds the pods that wait for volumes.
	mountDeadlines map[client.ObjectKey]time.Time
}

func (k *kubelet) watchPods() {
	c := k.Controller("pod-workers", &podWorkers{kubelet: k, mountDeadlines: map[client.ObjectKey]time.Time{}})
	component.Watch(c, k.Client, func(pod *corev1.Pod) []client.ObjectKey {
		return keyIf(k.hosts(pod), client.ObjectKeyFromObject(pod))
	})
	component.Watch(c, k.Client, func(node *corev1.Node) []client.ObjectKey {
		if node.Name != k.config.NodeName {
			return nil
		}
		return objects.KeysWhere(k.Client, func(pod *corev1.Pod) bool { return k.hosts(pod) && !pods.Ready(pod) })
	})
	component.Watch(c, k.Client, k.usersOf)
	if len(k.config.StaticPods) > 0 {
		k.Cluster.Etcd.OnChange(k.Env, func() { c.Enqueue(objects.KeysWhere(k.Client, k.needsEtcd)...) })
	}
}

func (w *podWorkers) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	pod := kube.Find[corev1.Pod](w.Client, request.Namespace, request.Name)
	if pod != nil && w.needsEtcd(pod) && pods.Active(pod) && !w.Cluster.Etcd.Runs(w.config.NodeName) {
		setCrashing(pod, w.Now())
		return reconcile.Result{}, w.Client.Save(ctx, pod)
	}
	if pod != nil && w.hosts(pod) && pods.Active(pod) && !pods.Ready(pod) {
		return w.run(ctx, pod)
	}
	delete(w.mountDeadlines, request.NamespacedName)
	if pod != nil && w.hosts(pod) && objects.Deleting(pod) {
		return w.stop(ctx, pod)
	}
	return reconcile.Result{}, nil
}

// run also brings back a pod that was marked as not ready while the node was down.
func (w *podWorkers) run(ctx context.Context, pod *corev1.Pod) (reconcile.Result, error) {
	node := w.node()
	// A container that has crashed is for the container runtime to restart.
	if node == nil || !w.needsEtcd(pod) && slices.ContainsFunc(pod.Status.ContainerStatuses, backingOff) {
		return reconcile.Result{}, nil
	}
	runtime, plugin := w.config.Runtime, pods.ConfiguresNetwork(&pod.Spec)
	age := min(w.Since(pods.BoundAt(pod)), w.Since(w.started))
	// The first network plugin starts at once, so that a healthy Node's time as NotReady costs no further writes.
	if age < startTime && (!plugin || runtime.HasNetwork()) {
		return reconcile.Result{RequeueAfter: startTime - age}, nil
	}
	var result reconcile.Result
	switch missing := w.unmounted(pod, node); {
	case !runtime.HasNetwork() && !pod.Spec.HostNetwork && !w.mirrors(pod):
		w.Event(ctx, name, pod, corev1.EventTypeWarning, "NetworkNotReady", "network is not ready: "+networkNotReady)
		setWaiting(pod, w.Now())
	case len(missing) > 0:
		result.RequeueAfter = w.awaitVolumes(ctx, pod, missing)
		setWaiting(pod, w.Now())
	// The static pods' images come with the machine's.
	case pod.Status.Phase != corev1.PodRunning && !w.mirrors(pod) && !runtime.Pull():
		result.RequeueAfter = min(max(age, firstPullRetry), lastPullRetry)
		setPullFailed(pod, w.Now())
	default:
		setRunning(pod, w.Now())
	}
	if err := w.Client.Save(ctx, pod); err != nil {
		return reconcile.Result{}, err
	}
	if plugin && pods.Ready(pod) && !runtime.HasNetwork() {
		runtime.ConfigureNetwork()
		// If this fails, the pod's change has queued the Node as well.
		_, _ = w.syncNode(ctx, reconcile.Request{})
	}
	return result, nil
}

func backingOff(container corev1.ContainerStatus) bool {
	return container.State.Waiting != nil && container.State.Waiting.Reason == "CrashLoopBackOff"
}

// awaitVolumes reports each wait that times out, and returns what is left of the present one.
func (w *podWorkers) awaitVolumes(ctx context.Context, pod *corev1.Pod, missing []string) time.Duration {
	w.reportMountFailures(ctx, pod)
	key := client.ObjectKeyFromObject(pod)
	deadline, waiting := w.mountDeadlines[key]
	if deadline.After(w.Now()) {
		return deadline.Sub(w.Now())
	}
	if waiting {
		w.Event(ctx, name, pod, corev1.EventTypeWarning, "FailedMount", fmt.Sprintf(
			"Unable to attach or mount volumes: unmounted volumes=%v, unattached volumes=%[1]v: timed out waiting for the condition", missing))
	}
	w.mountDeadlines[key] = w.Now().Add(mountTimeout)
	return mountTimeout
}

func (w *podWorkers) stop(ctx context.Context, pod *corev1.Pod) (reconcile.Result, error) {
	if pods.Released(pod) {
		if !pods.Finished(pod) {
			setStopped(pod, w.Now())
		}
		return reconcile.Result{}, w.Client.Save(ctx, pod)
	}
	grace := time.Duration(*pod.DeletionGracePeriodSeconds) * time.Second
	if wait := min(stopTime, grace) - w.Since(pod.DeletionTimestamp.Add(-grace)); wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	return reconcile.Result{}, w.remove(ctx, pod)
}

func (k *kubelet) remove(ctx context.Context, pod *corev1.Pod) error {
	return client.IgnoreNotFound(k.Client.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID}))
}
