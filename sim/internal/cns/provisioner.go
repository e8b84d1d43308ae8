package cns

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/kube"
	"github.com/vrepro/vrepro/sim/internal/component"
	"github.com/vrepro/vrepro/sim/internal/vcenter"
	"github.com/vrepro/vrepro/sim/internal/vsphere"
)

const (
	driverName              = "csi.vsphere.vmware.com"
	provisionedByAnnotation = "pv.kubernetes.io/provisioned-by"
)

type provisioner struct {
	env     *component.Env
	vCenter *vsphere.Connection
}

func startProvisioner(env *component.Env, vCenter *vsphere.Connection) {
	p := provisioner{env: env, vCenter: vCenter}
	env.ControllerWith("provision", component.Yielding(env.Client, p.provision), queueOptions()).For(&corev1.PersistentVolumeClaim{})
	env.ControllerWith("reclaim", component.Yielding(env.Client, p.reclaim), queueOptions()).For(&corev1.PersistentVolume{})
}

func (p provisioner) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) (reconcile.Result, error) {
	if claim.Spec.VolumeName != "" || claim.DeletionTimestamp != nil {
		return reconcile.Result{}, nil
	}
	path := diskPath(claim.Namespace, claim.Name)
	if existing := kube.List[corev1.PersistentVolume](p.env.Client, client.MatchingFields{"spec.csi.volumeHandle": path}); len(existing) > 0 {
		if ref := existing[0].Spec.ClaimRef; ref != nil && ref.UID == claim.UID {
			return reconcile.Result{}, nil
		}
		// Typically a deleted claim of the same name, whose data this one must not inherit.
		return reconcile.Result{}, fmt.Errorf("disk %s still belongs to volume %s", path, existing[0].Name)
	}
	session, err := p.vCenter.Session(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	if err := session.CreateDisk(ctx, path); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{}, p.env.Client.Create(ctx, newVolume(claim, path))
}

func newVolume(claim *corev1.PersistentVolumeClaim, path string) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{
			Name:        "pvc-" + component.StableUUID("supervisor volume", claim.Namespace, claim.Name),
			Annotations: map[string]string{provisionedByAnnotation: driverName},
		},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes:      claim.Spec.AccessModes,
			Capacity:         corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			StorageClassName: ptr.Deref(claim.Spec.StorageClassName, ""),
			VolumeMode:       claim.Spec.VolumeMode,
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
			},
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			PersistentVolumeSource:        corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driverName, VolumeHandle: path}},
		},
	}
}

func (p provisioner) reclaim(ctx context.Context, volume *corev1.PersistentVolume) (reconcile.Result, error) {
	path := volumeHandle(volume)
	if path == "" || volume.Status.Phase != corev1.VolumeReleased || volume.DeletionTimestamp != nil ||
		volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
		return reconcile.Result{}, nil
	}
	session, err := p.vCenter.Session(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	holders, err := session.DiskHolders(ctx, path)
	if err != nil {
		return reconcile.Result{}, err
	}
	if len(holders) > 0 {
		return reconcile.Result{}, inUse(path, strings.Join(holders, ", "))
	}
	if err := session.DeleteDisk(ctx, path); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{}, client.IgnoreNotFound(p.env.Client.Delete(ctx, volume))
}

func diskPath(namespace, claim string) string {
	return fmt.Sprintf("[%s] fcd/%s-%s.vmdk", vcenter.Datastore, namespace, claim)
}

// volumeHandle is empty for nil, and for another driver's volume.
func volumeHandle(volume *corev1.PersistentVolume) string {
	if volume == nil || volume.Spec.CSI == nil || volume.Spec.CSI.Driver != driverName {
		return ""
	}
	return volume.Spec.CSI.VolumeHandle
}

func inUse(path, vm string) error {
	return fmt.Errorf("the resource 'volume' is in use: %s is attached to %s", path, vm)
}
