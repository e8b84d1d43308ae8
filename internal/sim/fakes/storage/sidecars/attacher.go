package sidecars

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

// attacherFinalizer keeps a VolumeAttachment until it is detached, and a volume until it has no VolumeAttachment.
const attacherFinalizer = "external-attacher/csi-vsphere-vmware-com"

const nodeIDAnnotation = "csi.alpha.kubernetes.io/node-id"

type attacher struct {
	env    *component.Env
	client *kube.Client
	log    logr.Logger
	driver Driver
}

func registerAttacher(env *component.Env, d Driver) {
	a := &attacher{env: env, client: env.ClientAs(attacherContainer), log: env.ContainerLog(attacherContainer), driver: d}

	attachments := env.Controller("csi-attacher", withBackOff(a.sync))
	attachments.Enqueue(component.Keys(kube.List[storagev1.VolumeAttachment](a.client))...)
	env.OnStop(a.client.Mirror().Observe(func(change kube.Change) {
		// The attacher's own writes must not cut its back-off short.
		if attachment, ok := change.Latest().Object.(*storagev1.VolumeAttachment); ok &&
			(change.Old == nil || !change.Old.Object.GetDeletionTimestamp().Equal(attachment.DeletionTimestamp)) {
			attachments.Enqueue(client.ObjectKeyFromObject(attachment))
		}
	}))

	volumes := env.Controller("csi-attacher-volume", component.Reconciling(a.client, a.releaseVolume)).For(&corev1.PersistentVolume{})
	component.Watch(volumes, a.client, volumeOf)
}

func (a *attacher) sync(ctx context.Context, key client.ObjectKey) (err error) {
	switch attachment := kube.Find[storagev1.VolumeAttachment](a.client, "", key.Name); {
	case attachment == nil || attachment.Spec.Attacher != driverName:
	case attachment.DeletionTimestamp == nil && attachment.Status.AttachError != nil && a.env.Chooses("attach-error", "terminal"):
	case attachment.DeletionTimestamp == nil && !attachment.Status.Attached:
		if err = a.attach(ctx, attachment); err != nil {
			a.log.Error(nil, fmt.Sprintf("Error processing %q: failed to attach: %v", key.Name, err))
		}
	case attachment.DeletionTimestamp != nil && controllerutil.ContainsFinalizer(attachment, attacherFinalizer):
		if err = a.detach(ctx, attachment); err != nil {
			a.log.Error(nil, fmt.Sprintf("Error processing %q: failed to detach: %v", key.Name, err))
		}
	}
	return err
}

func (a *attacher) attach(ctx context.Context, attachment *storagev1.VolumeAttachment) error {
	var diskUUID string
	volume, err := a.findVolume(attachment)
	nodeID, nodeErr := a.nodeID(attachment)
	if err = cmp.Or(err, nodeErr); err == nil {
		controllerutil.AddFinalizer(volume, attacherFinalizer)
		err = a.client.Save(ctx, volume)
	}
	if err == nil && a.env.Chooses("finalizer", "before-attach") {
		claim(attachment, nodeID)
		err = a.client.Save(ctx, attachment)
	}
	if err == nil {
		diskUUID, err = a.driver.Publish(ctx, volume.Spec.CSI.VolumeHandle, nodeID)
	}
	return errors.Join(err, a.amend(ctx, attachment, func(current *storagev1.VolumeAttachment) {
		if err != nil {
			current.Status.AttachError = a.volumeError(current.Status.AttachError, err)
			return
		}
		if a.env.Chooses("finalizer", "after-attach") {
			claim(current, nodeID)
		}
		current.Status = storagev1.VolumeAttachmentStatus{
			Attached: true, AttachmentMetadata: map[string]string{"diskUUID": diskUUID, "type": "vSphere CNS Block Volume"},
		}
	}))
}

func (a *attacher) detach(ctx context.Context, attachment *storagev1.VolumeAttachment) error {
	volume, err := a.findVolume(attachment)
	nodeID, nodeErr := a.nodeID(attachment)
	if err = cmp.Or(err, nodeErr); err == nil {
		if err = a.driver.Unpublish(ctx, volume.Spec.CSI.VolumeHandle, nodeID); a.env.Chooses("detach-error", "done") {
			err = nil
		}
	}
	return errors.Join(err, a.amend(ctx, attachment, func(current *storagev1.VolumeAttachment) {
		if err != nil {
			current.Status.DetachError = a.volumeError(current.Status.DetachError, err)
			return
		}
		controllerutil.RemoveFinalizer(current, attacherFinalizer)
	}))
}

func (a *attacher) nodeID(attachment *storagev1.VolumeAttachment) (string, error) {
	if node := kube.Find[corev1.Node](a.client, "", attachment.Spec.NodeName); node != nil {
		return a.driver.NodeID(node), nil
	}
	if id := attachment.Annotations[nodeIDAnnotation]; id != "" && a.env.Chooses("missing-node", "annotation") {
		return id, nil
	}
	return "", fmt.Errorf("csinode.storage.k8s.io %q not found", attachment.Spec.NodeName)
}

func (a *attacher) findVolume(attachment *storagev1.VolumeAttachment) (*corev1.PersistentVolume, error) {
	name := attachment.Spec.Source.PersistentVolumeName
	if name == nil {
		return nil, errors.New("the VolumeAttachment names no PersistentVolume")
	}
	volume := kube.Find[corev1.PersistentVolume](a.client, "", *name)
	if volume == nil {
		return nil, fmt.Errorf("persistentvolume %q not found", *name)
	}
	if volume.Spec.CSI == nil {
		return nil, fmt.Errorf("persistentvolume %q is not a CSI volume", *name)
	}
	return volume, nil
}

// claim gives a VolumeAttachment what its detach will need.
func claim(attachment *storagev1.VolumeAttachment, nodeID string) {
	metav1.SetMetaDataAnnotation(&attachment.ObjectMeta, nodeIDAnnotation, nodeID)
	controllerutil.AddFinalizer(attachment, attacherFinalizer)
}

// amend reads a VolumeAttachment again, since it may have changed or gone during the driver's call.
func (a *attacher) amend(ctx context.Context, stale *storagev1.VolumeAttachment, change func(*storagev1.VolumeAttachment)) error {
	current := kube.Find[storagev1.VolumeAttachment](a.client, "", stale.Name)
	if current == nil || current.UID != stale.UID {
		return nil
	}
	change(current)
	return a.client.Save(ctx, current)
}

func (a *attacher) volumeError(previous *storagev1.VolumeError, err error) *storagev1.VolumeError {
	message := component.ErrorText(err)
	if previous != nil && previous.Message == message {
		return previous
	}
	return &storagev1.VolumeError{Time: metav1.NewTime(a.env.Now()), Message: message}
}

func (a *attacher) releaseVolume(_ context.Context, volume *corev1.PersistentVolume) (reconcile.Result, error) {
	if volume.DeletionTimestamp != nil && len(attachmentsOf(a.client, volume)) == 0 {
		controllerutil.RemoveFinalizer(volume, attacherFinalizer)
	}
	return reconcile.Result{}, nil
}

func volumeOf(attachment *storagev1.VolumeAttachment) []client.ObjectKey {
	if name := attachment.Spec.Source.PersistentVolumeName; name != nil {
		return []client.ObjectKey{{Name: *name}}
	}
	return nil
}

func attachmentsOf(c *kube.Client, volume *corev1.PersistentVolume) []*storagev1.VolumeAttachment {
	return kube.List[storagev1.VolumeAttachment](c, client.MatchingFields{"spec.source.persistentVolumeName": volume.Name})
}
