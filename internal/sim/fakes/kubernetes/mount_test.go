package kubernetes_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/kubelet"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/volumes"
)

func TestAnAttachedVolumeIsMountedOnceTheGuestFindsItsDisk(t *testing.T) {
	for name, test := range map[string]struct {
		source     corev1.PersistentVolumeSource
		identified bool
	}{
		"in-tree, without UUIDs":   {corev1.PersistentVolumeSource{VsphereVolume: &corev1.VsphereVirtualDiskVolumeSource{VolumePath: "[ds] a.vmdk"}}, false},
		"CSI, detached in vCenter": {corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "csi.vsphere.vmware.com", VolumeHandle: "1"}}, true},
	} {
		t.Run(name, func(t *testing.T) {
			c, uuids, identified := newCluster(t), []string(nil), test.identified
			c.boot(kubelet.Config{NodeName: "a", Disks: func() ([]string, bool) { return uuids, identified }})
			size, modes := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
			volume := &corev1.PersistentVolume{
				ObjectMeta: metav1.ObjectMeta{Name: "data"},
				Spec:       corev1.PersistentVolumeSpec{PersistentVolumeSource: test.source, Capacity: size, AccessModes: modes},
			}
			pod := newPod("db")
			pod.Spec.NodeName, pod.Spec.Volumes = "a", []corev1.Volume{{
				Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}},
			}}
			c.Create(c.api, volume, pod, &corev1.PersistentVolumeClaim{ObjectMeta: named("data"), Spec: corev1.PersistentVolumeClaimSpec{
				VolumeName: "data", AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: size},
			}})
			if test.source.CSI != nil {
				attachment := &storagev1.VolumeAttachment{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: storagev1.VolumeAttachmentSpec{
					Attacher: test.source.CSI.Driver, NodeName: "a", Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &volume.Name},
				}}
				c.Create(c.api, attachment)
				edit(c, attachment, func(a *storagev1.VolumeAttachment) {
					a.Status.AttachmentMetadata = map[string]string{"diskUUID": "6000-c29"}
				})
			}
			c.Advance(10 * time.Second)
			expect(t, "failures before the attach", c.events("FailedMount"), 0)

			device, _ := volumes.UniqueName(volume)
			edit(c, c.node("a"), func(node *corev1.Node) {
				node.Status.VolumesAttached = []corev1.AttachedVolume{{Name: corev1.UniqueVolumeName(device)}}
			})
			c.Advance(10 * time.Second)
			expect(t, "failures", c.events("FailedMount"), 1)
			expect(t, "phase", c.pod("db").Status.Phase, corev1.PodPending)

			uuids, identified = []string{"6000c29"}, true
			c.Advance(2 * time.Minute)
			expect(t, "phase", c.pod("db").Status.Phase, corev1.PodRunning)
		})
	}
}
