package sim

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/vrepro/vrepro/internal/kube"
)

func (w *World) lostDisk() string {
	disks := w.site.VCenter.Disks()
	for _, cluster := range w.site.Clusters() {
		for _, volume := range kube.List[corev1.PersistentVolume](clientOf(cluster)) {
			var path string
			switch source := volume.Spec.PersistentVolumeSource; {
			case source.VsphereVolume != nil:
				path = source.VsphereVolume.VolumePath
			case source.CSI != nil && strings.HasPrefix(source.CSI.VolumeHandle, "["):
				// A guest's volume is a claim in the Supervisor, whose own volume names the file.
				path = source.CSI.VolumeHandle
			}
			if path != "" && volume.Status.Phase != corev1.VolumeReleased && volume.DeletionTimestamp == nil && !slices.Contains(disks, path) {
				return fmt.Sprintf("the disk %s of PersistentVolume %s is gone", path, volume.Name)
			}
		}
	}
	return ""
}

func sharedDisk(vms []VM) string {
	listedBy := map[string]string{}
	for _, vm := range vms {
		for _, disk := range vm.Disks {
			if other, ok := listedBy[disk]; ok {
				return fmt.Sprintf("%s and %s both list %s", other, vm.Name, disk)
			}
			listedBy[disk] = vm.Name
		}
	}
	return ""
}
