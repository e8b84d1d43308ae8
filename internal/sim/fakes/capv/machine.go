package capv

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "github.com/vrepro/vrepro/fixtures/api/capv"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

const readyRecheck = 10 * time.Second

// machineReconciler keeps a VSphereVM for each VSphereMachine. It does not call vCenter.
type machineReconciler struct{ env *component.Env }

func startMachines(env *component.Env) {
	c := newController(env, "vspheremachine", component.Reconciling(env.Client, machineReconciler{env}.reconcile)).
		Owns(&infrav1.VSphereVM{}, "VSphereMachine").
		Resync(&infrav1.VSphereMachine{}, resyncPeriod)
	component.WatchChanges[infrav1.VSphereMachine](c, component.IntentChanged, component.Itself)
	watchMachineScope(env, c)
}

func (r machineReconciler) reconcile(ctx context.Context, infra *infrav1.VSphereMachine) (reconcile.Result, error) {
	scope := newMachineScope(r.env, infra)
	vm := kube.Find[infrav1.VSphereVM](r.env.Client, infra.Namespace, scope.name)
	switch {
	case skipsPaused(r.env, scope.cluster, infra):
		return reconcile.Result{}, nil
	case infra.DeletionTimestamp != nil:
		err := deleteChild[infrav1.VSphereVM](ctx, r.env, scope, infra)
		if vm != nil && vm.DeletionTimestamp != nil {
			r.mirrorTrouble(infra, vm)
		}
		return reconcile.Result{}, err
	case scope.cluster == nil:
		return reconcile.Result{}, nil
	}
	log := controllerLog(r.env, "vspheremachine", infra)
	if vm != nil {
		infra.Status.FailureReason, infra.Status.FailureMessage = vm.Status.FailureReason, vm.Status.FailureMessage
	}
	if infra.Status.FailureReason != nil || infra.Status.FailureMessage != nil {
		log.Info("Error state detected, skipping reconciliation")
		return reconcile.Result{}, nil
	}
	controllerutil.AddFinalizer(infra, infrav1.MachineFinalizer)
	if reason := scope.waitReason(); reason != "" {
		markProvisioned(r.env, infra, waiting(reason))
		return reconcile.Result{}, nil
	}
	vm, err := r.ensureVM(ctx, log, scope, infra, vm)
	if err != nil {
		return reconcile.Result{}, fmt.Errorf("failed to CreateOrPatch VSphereVM: %w", err)
	}
	return r.follow(log, infra, vm), nil
}

// ensureVM creates the VSphereVM if it is nil. Otherwise it overwrites the clone spec, edits by others included.
func (r machineReconciler) ensureVM(
	ctx context.Context, log logr.Logger, scope machineScope, infra *infrav1.VSphereMachine, vm *infrav1.VSphereVM,
) (*infrav1.VSphereVM, error) {
	before := vm.DeepCopy()
	save, outcome := r.env.Client.Save, worded(r.env, "updated vm", "Updated VSphereVM")
	if vm == nil {
		vm, outcome = &infrav1.VSphereVM{ObjectMeta: scope.childMeta(r.env, infra, scope.name)}, worded(r.env, "created vm", "Created VSphereVM")
		save = func(ctx context.Context, object client.Object) error { return r.env.Client.Create(ctx, object) }
	}
	vm.Spec.VirtualMachineCloneSpec = *infra.Spec.VirtualMachineCloneSpec.DeepCopy()
	vm.Spec.BootstrapRef = &corev1.ObjectReference{
		APIVersion: "v1", Kind: "Secret", Namespace: infra.Namespace, Name: *scope.machine.Spec.Bootstrap.DataSecretName,
	}
	if cluster := kube.Find[infrav1.VSphereCluster](r.env.Client, infra.Namespace, scope.cluster.Spec.InfrastructureRef.Name); cluster != nil {
		vm.Spec.Server = cmp.Or(vm.Spec.Server, cluster.Spec.Server)
		vm.Spec.Thumbprint = cmp.Or(vm.Spec.Thumbprint, cluster.Spec.Thumbprint)
	}
	// The older releases say "updated" whether or not anything has changed.
	if before != nil && !r.env.Before(releaseNewWording) && equality.Semantic.DeepEqual(before.Spec, vm.Spec) {
		return vm, nil
	}
	if err := save(ctx, vm); err != nil {
		return nil, err
	}
	log.Info(outcome, "vm", client.ObjectKeyFromObject(vm))
	return vm, nil
}

// mirrorTrouble shows why the VSphereVM is not ready, if it says.
func (r machineReconciler) mirrorTrouble(infra *infrav1.VSphereMachine, vm *infrav1.VSphereVM) {
	if ready, ok := findCondition(vm, clusterv1beta1.ReadyCondition); ok && ready.Status != corev1.ConditionTrue {
		markProvisioned(r.env, infra, ready)
	}
}

// follow brings the VSphereMachine in line with its VSphereVM. That one's status.ready is never taken back, so
// trouble that comes later does not show here.
func (r machineReconciler) follow(log logr.Logger, infra *infrav1.VSphereMachine, vm *infrav1.VSphereVM) reconcile.Result {
	if !vm.Status.Ready || vm.Spec.BiosUUID == "" {
		r.mirrorTrouble(infra, vm)
		if r.env.Before(releaseNewWording) {
			log.Info("status.ready not found", "vmGVK", infrav1.GroupVersion.WithKind("VSphereVM"), "vmNamespace", vm.Namespace, "vmName", vm.Name)
		}
		log.Info(worded(r.env, "waiting for ready state", "Waiting for VSphereVM to become ready"))
		return reconcile.Result{RequeueAfter: readyRecheck}
	}
	if len(vm.Status.Addresses) == 0 {
		markProvisioned(r.env, infra, waiting(infrav1.WaitingForNetworkAddressesReason))
		return reconcile.Result{}
	}
	markProvisioned(r.env, infra, satisfied())
	infra.Spec.ProviderID = new(providerIDPrefix + vm.Spec.BiosUUID)
	infra.Status.Ready, infra.Status.Addresses = true, nil
	for _, address := range vm.Status.Addresses {
		infra.Status.Addresses = append(infra.Status.Addresses, clusterv1beta1.MachineAddress{Type: clusterv1beta1.MachineExternalIP, Address: address})
	}
	return reconcile.Result{}
}

// deleteChild deletes the VM object of a VSphereMachine of either mode, and lets the VSphereMachine go after it.
func deleteChild[T any, P kube.Object[T]](ctx context.Context, env *component.Env, scope machineScope, infra conditioned) error {
	vm := kube.Find[T, P](env.Client, infra.GetNamespace(), scope.name)
	if vm == nil {
		controllerutil.RemoveFinalizer(infra, infrav1.MachineFinalizer)
		return nil
	}
	markProvisioned(env, infra, waiting(infrav1.DeletingReason))
	if vm.GetDeletionTimestamp() != nil {
		return nil
	}
	return client.IgnoreNotFound(env.Client.Delete(ctx, vm))
}
