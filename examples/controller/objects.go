package main

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// Objects are unstructured, so that this module needs nobody's API types.
type resource = unstructured.Unstructured

const (
	machineKind        = "Machine.v1beta2.cluster.x-k8s.io"
	secretKind         = "Secret.v1."
	vsphereClusterKind = "VSphereCluster.v1beta1.infrastructure.cluster.x-k8s.io"
	vsphereMachineKind = "VSphereMachine.v1beta1.infrastructure.cluster.x-k8s.io"
	vsphereVMKind      = "VSphereVM.v1beta1.infrastructure.cluster.x-k8s.io"
)

func newObject(kind string) *resource {
	parsed, _ := schema.ParseKindArg(kind)
	object := &resource{}
	object.SetGroupVersionKind(*parsed)
	return object
}

func text(object *resource, path ...string) string {
	value, _, _ := unstructured.NestedString(object.Object, path...)
	return value
}

// set writes one field of the spec or the status, unless it has that value.
func set[T string | bool](ctx context.Context, c client.Client, object *resource, section, field string, value T) error {
	if current, _, _ := unstructured.NestedFieldNoCopy(object.Object, section, field); current == any(value) {
		return nil
	}
	patch := client.MergeFrom(object.DeepCopy())
	if err := unstructured.SetNestedField(object.Object, value, section, field); err != nil {
		return err
	}
	if section == "status" {
		return c.Status().Patch(ctx, object, patch)
	}
	return c.Patch(ctx, object, patch)
}

// hold adds or removes a finalizer.
func hold(ctx context.Context, c client.Client, object *resource, finalizer string, held bool) error {
	patch := client.MergeFrom(object.DeepCopy())
	if held && controllerutil.AddFinalizer(object, finalizer) || !held && controllerutil.RemoveFinalizer(object, finalizer) {
		return client.IgnoreNotFound(c.Patch(ctx, object, patch))
	}
	return nil
}
