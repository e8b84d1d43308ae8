package controllermanager

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/nodelifecycle"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/nodes"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/pods"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

// Upstream has no flags for these.
const (
	podSweep          = 20 * time.Second
	nodeQuarantine    = 40 * time.Second
	namespaceDelay    = 5 * time.Second
	maxWaitForUnmount = 6 * time.Minute
)

// Timers names what the real controllers are about to do on timers of their own, with how long each may take.
func Timers(env *component.Env) map[string]time.Duration {
	timers, byName := map[string]time.Duration{}, map[string]*corev1.Node{}
	for node := range objects.Each[corev1.Node](env.Client) {
		byName[node.Name] = node
		// A jump would also shift the Node's heartbeat time, which counts as a heartbeat.
		unknown := nodes.Readiness(node) == corev1.ConditionUnknown
		if !unknown && silent(env, node.Name) {
			timers["notice "+node.Name] = wallGrace
		}
		if unknown != slices.ContainsFunc(node.Spec.Taints, evictsAsUnreachable) {
			timers["taint "+node.Name] = 0
		}
	}
	for pod := range objects.Each[corev1.Pod](env.Client) {
		switch node, key := byName[pod.Spec.NodeName], pod.Namespace+"/"+pod.Name; {
		case pod.Spec.NodeName == "" || pods.Released(pod):
		case node == nil:
			// Every deleted Node leaves its network plugin's pod, which nothing waits for.
			if !pods.ConfiguresNetwork(&pod.Spec) {
				timers["collect "+key] = 2*podSweep + nodeQuarantine
			}
		case !objects.Deleting(pod):
			if tolerated, limited := nodelifecycle.Tolerated(pod, node.Spec.Taints); limited && tolerated <= longestToleration {
				timers["evict "+key] = tolerated
			}
		case !nodes.Ready(node) && nodes.HasTaint(node, corev1.TaintNodeOutOfService):
			timers["collect "+key] = podSweep
		}
	}
	for attachment := range objects.Each[storagev1.VolumeAttachment](env.Client) {
		node := byName[attachment.Spec.NodeName]
		if (node == nil || !nodes.Ready(node)) && !objects.Deleting(attachment) && !wanted(env.Client, attachment) {
			timers["detach "+attachment.Name] = maxWaitForUnmount
		}
	}
	for namespace := range objects.Each[corev1.Namespace](env.Client) {
		if objects.Deleting(namespace) {
			timers["empty "+namespace.Name] = namespaceDelay
		}
	}
	return timers
}

func evictsAsUnreachable(taint corev1.Taint) bool {
	return taint.Key == corev1.TaintNodeUnreachable && taint.Effect == corev1.TaintEffectNoExecute
}

// wanted reports whether a pod on the attachment's node uses its volume.
func wanted(c *kube.Client, attachment *storagev1.VolumeAttachment) bool {
	volume := attachment.Spec.Source.PersistentVolumeName
	return volume == nil || slices.ContainsFunc(pods.On(c, attachment.Spec.NodeName), func(pod *corev1.Pod) bool {
		return !pods.Finished(pod) && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
			if v.PersistentVolumeClaim == nil {
				return false
			}
			claim := kube.Find[corev1.PersistentVolumeClaim](c, pod.Namespace, v.PersistentVolumeClaim.ClaimName)
			return claim != nil && claim.Spec.VolumeName == *volume
		})
	})
}
