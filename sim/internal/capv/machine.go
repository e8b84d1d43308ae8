package capv

import (
	"cmp"
	"context"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "github.com/vrepro/vrepro/fixtures/api/capv"
	"github.com/vrepro/vrepro/internal/kube"
	"github.com/vrepro/vrepro/sim/internal/component"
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
	switch {
	case paused(scope.cluster, infra):
		return reconcile.Result{}, nil
	case infra.DeletionTimestamp != nil:
		return reconcile.Result{}, deleteChild[infrav1.VSphereVM](ctx, r.env, scope, infra)
	case scope.cluster == nil, infra.Status.FailureReason != nil:
		return reconcile.Result{}, nil
	}
	controllerutil.AddFinalizer(infra, infrav1.MachineFinalizer)
	if reason := scope.waitReason(); reason != "" {
		markProvisioned(r.env, infra, waiting(reason))
		return reconcile.Result{}, nil
	}

	log := r.env.Log.WithName("capv-controller-manager/vspheremachine-controller/" + client.ObjectKeyFromObject(infra).String())
	vm, err := r.ensureVM(ctx, log, scope, infra)
	if err != nil {
		return reconcile.Result{}, err
	}
	return r.follow(log, infra, vm), nil
}

func (r machineReconciler) ensureVM(ctx context.Context, log logr.Logger, scope machineScope, infra *infrav1.VSphereMachine) (*infrav1.VSphereVM, error) {
	if vm := kube.Find[infrav1.VSphereVM](r.env.Client, infra.Namespace, scope.name); vm != nil {
		// Upstream says this whether or not anything changed.
		log.Info("updated vm", "vm", client.ObjectKeyFromObject(vm))
		return vm, nil
	}
	vm := &infrav1.VSphereVM{
		ObjectMeta: scope.childMeta(r.env, infra, scope.name),
		Spec: infrav1.VSphereVMSpec{
			VirtualMachineCloneSpec: *infra.Spec.VirtualMachineCloneSpec.DeepCopy(),
			BootstrapRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "Secret", Namespace: infra.Namespace, Name: *scope.machine.Spec.Bootstrap.DataSecretName,
			},
		},
	}
	if cluster := kube.Find[infrav1.VSphereCluster](r.env.Client, infra.Namespace, scope.cluster.Spec.InfrastructureRef.Name); cluster != nil {
		vm.Spec.Server = cmp.Or(vm.Spec.Server, cluster.Spec.Server)
		vm.Spec.Thumbprint = cmp.Or(vm.Spec.Thumbprint, cluster.Spec.Thumbprint)
	}
	if err := r.env.Client.Create(ctx, vm); err != nil {
		return nil, err
	}
	log.Info("created vm", "vm", client.ObjectKeyFromObject(vm))
	return vm, nil
}

// follow brings the VSphereMachine in line with its VSphereVM.
func (r machineReconciler) follow(log logr.Logger, infra *infrav1.VSphereMachine, vm *infrav1.VSphereVM) reconcile.Result {
	if ready, ok := findCondition(vm, clusterv1beta1.ReadyCondition); ok {
		markProvisioned(r.env, infra, ready)
	}
	if vm.Status.FailureReason != nil {
		infra.Status.FailureReason, infra.Status.FailureMessage = vm.Status.FailureReason, vm.Status.FailureMessage
		return reconcile.Result{}
	}
	if !vm.Status.Ready {
		log.Info("status.ready not found", "vmGVK", infrav1.GroupVersion.WithKind("VSphereVM"), "vmNamespace", vm.Namespace, "vmName", vm.Name)
		log.Info("waiting for ready state")
		return reconcile.Result{RequeueAfter: readyRecheck}
	}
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
