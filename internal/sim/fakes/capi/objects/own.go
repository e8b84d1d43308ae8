package objects

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/vrepro/vrepro/internal/sim/kube"
)

// Reference returns a plain owner reference.
func Reference(c *kube.Client, owner client.Object) metav1.OwnerReference {
	kind := c.KindOf(owner)
	return metav1.OwnerReference{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Name: owner.GetName(), UID: owner.GetUID()}
}

// ControllerReference returns the owner reference of a controller.
func ControllerReference(c *kube.Client, owner client.Object) metav1.OwnerReference {
	return *metav1.NewControllerRef(owner, c.KindOf(owner))
}

// AddOwner adds the reference in memory, unless the object already refers to that owner.
func AddOwner(object client.Object, reference metav1.OwnerReference) {
	if !ownedBy(object, reference.UID) {
		object.SetOwnerReferences(append(object.GetOwnerReferences(), reference))
	}
}

func ownedBy(object client.Object, owner types.UID) bool {
	return slices.ContainsFunc(object.GetOwnerReferences(), func(o metav1.OwnerReference) bool { return o.UID == owner })
}

// Adopt gives a provider's object to owner, in place of whoever cloned it, and labels it.
func Adopt(ctx context.Context, c *kube.Client, object, owner client.Object, controls bool) error {
	reference := Reference(c, owner)
	if controls {
		reference = ControllerReference(c, owner)
	}
	object.SetOwnerReferences(slices.DeleteFunc(object.GetOwnerReferences(), func(o metav1.OwnerReference) bool {
		return o.Kind == "MachineSet" || o.Kind == "KubeadmControlPlane" || o.UID == reference.UID && ptr.Deref(o.Controller, false) != controls
	}))
	AddOwner(object, reference)
	object.SetLabels(Merged(object.GetLabels(), map[string]string{clusterv1.ClusterNameLabel: ClusterKey(owner).Name}))
	return c.Save(ctx, object)
}

// OwnTemplates adds a Cluster or ClusterClass to the owners of the templates, so that they go when it does. It
// returns an error if one is missing.
func OwnTemplates(ctx context.Context, c *kube.Client, owner client.Object, references ...clusterv1.ContractVersionedObjectReference) error {
	for _, reference := range references {
		if !reference.IsDefined() {
			continue
		}
		r, err := findTemplate(c, owner.GetNamespace(), reference)
		if err != nil {
			return err
		}
		template := r.Object.DeepCopyObject().(client.Object)
		AddOwner(template, Reference(c, owner))
		if err := c.Save(ctx, template); err != nil {
			return err
		}
	}
	return nil
}

// Hold adds the finalizer in memory, and reports whether the object has it. One that is being deleted cannot gain it.
func Hold(object client.Object, finalizer string) bool {
	if !Deleting(object) {
		controllerutil.AddFinalizer(object, finalizer)
	}
	return controllerutil.ContainsFinalizer(object, finalizer)
}

// Release removes the finalizer in memory. If it was the last, the object goes at once, which spares a write of
// its last status.
func Release(ctx context.Context, c *kube.Client, object client.Object, finalizer string) error {
	controllerutil.RemoveFinalizer(object, finalizer)
	if len(object.GetFinalizers()) > 0 {
		return nil
	}
	record := c.Mirror().Record(c.KindOf(object).GroupKind(), client.ObjectKeyFromObject(object))
	if record == nil {
		return nil
	}
	stored := record.Object.DeepCopyObject().(client.Object)
	stored.SetFinalizers(nil)
	return c.Save(ctx, stored)
}

// Delete deletes those of the objects that are not being deleted yet, and reports whether all are gone.
func Delete[P client.Object](ctx context.Context, c *kube.Client, all ...P) (gone bool, err error) {
	gone = true
	for _, object := range all {
		if !Deleting(object) {
			if err := client.IgnoreNotFound(c.Delete(ctx, object)); err != nil {
				return false, err
			}
		}
		gone = gone && c.Mirror().Record(c.KindOf(object).GroupKind(), client.ObjectKeyFromObject(object)) == nil
	}
	return gone, nil
}

// Merged returns a new map with the entries of all, the later winning.
func Merged(all ...map[string]string) map[string]string {
	merged := map[string]string{}
	for _, entries := range all {
		maps.Copy(merged, entries)
	}
	return merged
}
