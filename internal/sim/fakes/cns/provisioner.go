package cns

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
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
	name := volumeName(claim.Namespace, claim.Name)
	if existing := kube.Find[corev1.PersistentVolume](p.env.Client, "", name); existing != nil {
		if ref := existing.Spec.ClaimRef; ref != nil && ref.UID == claim.UID {
			return reconcile.Result{}, nil
		}
		// Typically a deleted claim of the same name, whose data this one must not inherit.
		return reconcile.Result{}, fmt.Errorf("volume %s still belongs to an earlier claim", name)
	}
	session, err := p.env.Session(ctx, p.vCenter)
	if err != nil {
		return reconcile.Result{}, err
	}
	id, err := session.CreateVolume(ctx, inventory.Datastore, name)
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{}, p.env.Client.Create(ctx, newVolume(claim, id))
}

func newVolume(claim *corev1.PersistentVolumeClaim, id string) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{
			Name:        volumeName(claim.Namespace, claim.Name),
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
			PersistentVolumeSource:        corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driverName, VolumeHandle: id}},
		},
	}
}

func (p provisioner) reclaim(ctx context.Context, volume *corev1.PersistentVolume) (reconcile.Result, error) {
	id := volumeHandle(volume)
	if id == "" || volume.Status.Phase != corev1.VolumeReleased || volume.DeletionTimestamp != nil ||
		volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
		return reconcile.Result{}, nil
	}
	session, err := p.env.Session(ctx, p.vCenter)
	if err != nil {
		return reconcile.Result{}, err
	}
	if err := session.DeleteVolume(ctx, id); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{}, client.IgnoreNotFound(p.env.Client.Delete(ctx, volume))
}

func volumeName(namespace, claim string) string {
	return "pvc-" + component.StableUUID("supervisor volume", namespace, claim)
}

// volumeHandle is empty for nil, and for another driver's volume.
func volumeHandle(volume *corev1.PersistentVolume) string {
	if volume == nil || volume.Spec.CSI == nil || volume.Spec.CSI.Driver != driverName {
		return ""
	}
	return volume.Spec.CSI.VolumeHandle
}
