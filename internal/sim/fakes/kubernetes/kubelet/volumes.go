package kubelet

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/pods"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/volumes"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

// mount is one of a pod's claims.
type mount struct {
	name string
	// volume is nil until the claim is bound.
	volume *corev1.PersistentVolume
	// device is empty for a volume that needs no attaching.
	device corev1.UniqueVolumeName
}

func (m mount) attachedTo(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.VolumesAttached, func(v corev1.AttachedVolume) bool { return v.Name == m.device })
}

func hasClaims(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
}

func (k *kubelet) usersOf(claim *corev1.PersistentVolumeClaim) []client.ObjectKey {
	return objects.KeysWhere(k.Client, func(pod *corev1.Pod) bool {
		return k.hosts(pod) && pod.Namespace == claim.Namespace && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
			return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim.Name
		})
	})
}

func (k *kubelet) mounts(pod *corev1.Pod) (mounts []mount) {
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		m := mount{name: volume.Name}
		if bound := k.boundVolume(pod.Namespace, volume.PersistentVolumeClaim.ClaimName); bound != nil {
			device, _ := volumes.UniqueName(bound)
			m.volume, m.device = bound, corev1.UniqueVolumeName(device)
		}
		mounts = append(mounts, m)
	}
	return mounts
}

func (k *kubelet) boundVolume(namespace, claimName string) *corev1.PersistentVolume {
	claim := kube.Find[corev1.PersistentVolumeClaim](k.Client, namespace, claimName)
	if claim == nil {
		return nil
	}
	return kube.Find[corev1.PersistentVolume](k.Client, "", claim.Spec.VolumeName)
}

// volumesInUse includes volumes that are not attached yet: a kubelet reports a volume before it mounts it.
func (k *kubelet) volumesInUse() (inUse []corev1.UniqueVolumeName) {
	for pod := range objects.Each[corev1.Pod](k.Client) {
		if !k.hosts(pod) || pods.Finished(pod) {
			continue
		}
		for _, m := range k.mounts(pod) {
			if m.device != "" {
				inUse = append(inUse, m.device)
			}
		}
	}
	slices.Sort(inUse)
	return slices.Compact(inUse)
}

// unmounted names the pod's volumes that cannot be mounted yet.
func (k *kubelet) unmounted(pod *corev1.Pod, node *corev1.Node) (names []string) {
	for _, m := range k.mounts(pod) {
		if m.volume == nil || m.device != "" && (!m.attachedTo(node) || k.mountFailure(m.volume) != "") {
			names = append(names, m.name)
		}
	}
	return names
}
