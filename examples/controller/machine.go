package main

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const machineFinalizer = "vspheremachine.infrastructure.cluster.x-k8s.io"

// machineReconciler keeps a VSphereVM for each VSphereMachine, under the name of its Machine.
type machineReconciler struct{ client.Client }

func infrastructureOf(_ context.Context, machine client.Object) []reconcile.Request {
	name := text(machine.(*resource), "spec", "infrastructureRef", "name")
	return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: machine.GetNamespace(), Name: name}}}
}

func (r machineReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	infra := newObject(vsphereMachineKind)
	if err := r.Get(ctx, request.NamespacedName, infra); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	owners := infra.GetOwnerReferences()
	i := slices.IndexFunc(owners, func(owner metav1.OwnerReference) bool { return owner.Kind == "Machine" })
	if i < 0 {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, r.follow(ctx, infra, client.ObjectKey{Namespace: request.Namespace, Name: owners[i].Name})
}

func (r machineReconciler) follow(ctx context.Context, infra *resource, key client.ObjectKey) error {
	vm := newObject(vsphereVMKind)
	err := r.Get(ctx, key, vm)
	switch missing, deleting := apierrors.IsNotFound(err), infra.GetDeletionTimestamp() != nil; {
	case missing && deleting:
		return hold(ctx, r, infra, machineFinalizer, false)
	case missing:
		return r.create(ctx, infra, key)
	case err != nil:
		return err
	case deleting && vm.GetDeletionTimestamp() == nil:
		return client.IgnoreNotFound(r.Delete(ctx, vm))
	}
	if ready, _, _ := unstructured.NestedBool(vm.Object, "status", "ready"); !ready {
		return nil
	}
	if err := set(ctx, r, infra, "spec", "providerID", "vsphere://"+text(vm, "spec", "biosUUID")); err != nil {
		return err
	}
	return set(ctx, r, infra, "status", "ready", true)
}

func (r machineReconciler) create(ctx context.Context, infra *resource, key client.ObjectKey) error {
	machine := newObject(machineKind)
	if err := r.Get(ctx, key, machine); err != nil {
		return err
	}
	secret := text(machine, "spec", "bootstrap", "dataSecretName")
	if err := hold(ctx, r, infra, machineFinalizer, true); err != nil || secret == "" {
		return err
	}
	spec, _, err := unstructured.NestedMap(infra.Object, "spec")
	if err != nil {
		return err
	}
	spec["bootstrapRef"] = map[string]any{"apiVersion": "v1", "kind": "Secret", "namespace": key.Namespace, "name": secret}
	vm := newObject(vsphereVMKind)
	vm.Object["spec"] = spec
	vm.SetNamespace(key.Namespace)
	vm.SetName(key.Name)
	vm.SetLabels(infra.GetLabels())
	vm.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(infra, infra.GroupVersionKind())})
	return client.IgnoreAlreadyExists(r.Create(ctx, vm))
}
