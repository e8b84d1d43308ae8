package kubelet

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim/kube"
)

// Disks stands for /dev/disk/by-id. It returns the UUIDs of the first-class disks there, and whether any disk has a UUID.
type Disks func() (uuids []string, identified bool)

// mountFailure says why the device of an attached volume is not found, in the words of the in-tree plugin or of the CSI
// node plugin. It is empty if the volume can be mounted.
func (k *kubelet) mountFailure(volume *corev1.PersistentVolume) string {
	if k.config.Disks == nil {
		return ""
	}
	uuids, identified := k.config.Disks()
	if inTree := volume.Spec.VsphereVolume; inTree != nil && !identified {
		return fmt.Sprintf("MountVolume.WaitForAttach failed for volume %q : could not find attached VMDK %q. "+
			"Timeout waiting for mount paths to be created", volume.Name, inTree.VolumePath)
	}
	for _, attachment := range kube.List[storagev1.VolumeAttachment](k.Client, client.MatchingFields{"spec.source.persistentVolumeName": volume.Name}) {
		uuid := strings.ReplaceAll(attachment.Status.AttachmentMetadata["diskUUID"], "-", "")
		if attachment.Spec.NodeName == k.config.NodeName && uuid != "" && !slices.Contains(uuids, uuid) {
			return fmt.Sprintf("MountVolume.MountDevice failed for volume %q : rpc error: code = NotFound desc = disk: %s not attached to node", volume.Name, uuid)
		}
	}
	return ""
}

func (k *kubelet) reportMountFailures(ctx context.Context, pod *corev1.Pod) {
	node := k.node()
	for _, m := range k.mounts(pod) {
		if node == nil || !m.attachedTo(node) {
			continue
		}
		if failure := k.mountFailure(m.volume); failure != "" {
			k.Event(ctx, name, pod, corev1.EventTypeWarning, "FailedMount", failure)
		}
	}
}
