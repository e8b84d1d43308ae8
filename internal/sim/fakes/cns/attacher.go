package cns

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	cnsv1 "github.com/vrepro/vrepro/fixtures/api/cns"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
)

// volumeIDKey keeps the handle in an attachment's status, so that the detach does not need the claim.
const volumeIDKey = "cnsVolumeId"

type attacher struct {
	env     *component.Env
	vCenter *vsphere.Connection
}

func startAttacher(env *component.Env, vCenter *vsphere.Connection) {
	a := attacher{env: env, vCenter: vCenter}
	c := env.ControllerWith("cnsnodevmattachment", component.Yielding(env.Client, a.reconcile), queueOptions())
	// One attachment's end may be what another of the same claim waits for.
	component.WatchChanges(c, component.IntentChanged, func(attachment *cnsv1.CnsNodeVmAttachment) []client.ObjectKey {
		return component.Keys(a.attachmentsOf(attachment.Namespace, attachment.Spec.VolumeName))
	})
	component.WatchChanges(c, func(before, after *corev1.PersistentVolumeClaim) bool {
		return before.Spec.VolumeName != after.Spec.VolumeName
	}, func(claim *corev1.PersistentVolumeClaim) []client.ObjectKey {
		return component.Keys(a.attachmentsOf(claim.Namespace, claim.Name))
	})
}

func (a attacher) attachmentsOf(namespace, claim string) []*cnsv1.CnsNodeVmAttachment {
	return kube.List[cnsv1.CnsNodeVmAttachment](a.env.Client, client.InNamespace(namespace), client.MatchingFields{"spec.volumename": claim})
}

func (a attacher) reconcile(ctx context.Context, attachment *cnsv1.CnsNodeVmAttachment) (result reconcile.Result, err error) {
	switch {
	case attachment.DeletionTimestamp != nil:
		if err = a.detach(ctx, attachment); err == nil || a.env.Chooses("detach-error", "done") {
			controllerutil.RemoveFinalizer(attachment, cnsv1.Finalizer)
			return result, nil
		}
	case a.env.Chooses("finalizer", "before-attach") && controllerutil.AddFinalizer(attachment, cnsv1.Finalizer):
		result.RequeueAfter = time.Second
	case !attachment.Status.Attached:
		err = a.attach(ctx, attachment)
	}
	if err != nil {
		attachment.Status.Error = component.ErrorText(err)
	}
	return result, err
}

func (a attacher) attach(ctx context.Context, attachment *cnsv1.CnsNodeVmAttachment) error {
	id, err := a.claimedDisk(ctx, attachment)
	if id == "" {
		return err
	}
	session, err := a.env.Session(ctx, a.vCenter)
	if err != nil {
		return err
	}
	vm, err := session.FindVM(ctx, attachment.Spec.NodeUUID)
	if err != nil {
		return err
	}
	if !slices.Contains(vm.Volumes, id) || a.env.Chooses("repeated-call", "act-blindly") {
		if err := session.AttachVolume(ctx, vm, id); err != nil {
			return err
		}
	}
	controllerutil.AddFinalizer(attachment, cnsv1.Finalizer)
	attachment.Status = cnsv1.CnsNodeVmAttachmentStatus{Attached: true, AttachmentMetadata: map[string]string{
		volumeIDKey: id, cnsv1.AttributeFirstClassDiskUUID: inventory.DiskUUID(id),
	}}
	return nil
}

// claimedDisk returns neither an ID nor an error while the claim waits to be bound.
func (a attacher) claimedDisk(ctx context.Context, attachment *cnsv1.CnsNodeVmAttachment) (string, error) {
	var claim corev1.PersistentVolumeClaim
	err := a.env.Client.Get(ctx, client.ObjectKey{Namespace: attachment.Namespace, Name: attachment.Spec.VolumeName}, &claim)
	if err != nil || claim.Spec.VolumeName == "" {
		return "", err
	}
	if id := volumeHandle(kube.Find[corev1.PersistentVolume](a.env.Client, "", claim.Spec.VolumeName)); id != "" {
		return id, nil
	}
	return "", fmt.Errorf("claim %s is bound to %s, which is not a volume of %s", claim.Name, claim.Spec.VolumeName, driverName)
}

func (a attacher) detach(ctx context.Context, attachment *cnsv1.CnsNodeVmAttachment) error {
	// An attach whose reply was lost left no handle, and its claim may be gone too.
	claimed, _ := a.claimedDisk(ctx, attachment)
	id := cmp.Or(attachment.Status.AttachmentMetadata[volumeIDKey], claimed,
		inventory.FirstClassDiskID(volumeName(attachment.Namespace, attachment.Spec.VolumeName)))
	session, err := a.env.Session(ctx, a.vCenter)
	if err != nil {
		return err
	}
	vm, err := session.FindVM(ctx, attachment.Spec.NodeUUID)
	if err == nil && (slices.Contains(vm.Volumes, id) || a.env.Chooses("repeated-call", "act-blindly")) {
		err = session.DetachVolume(ctx, vm, id)
	}
	if vsphere.IsNotFound(err) && a.env.Chooses("missing-vm", "done") {
		return nil
	}
	return err
}
