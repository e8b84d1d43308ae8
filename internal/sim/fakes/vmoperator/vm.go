package vmoperator

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/fixtures/api/vmop"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
)

const (
	deployDuration = 30 * time.Second
	addressPoll    = 15 * time.Second
)

type vmReconciler struct {
	env     *component.Env
	vCenter *vsphere.Connection
}

func startVMs(env *component.Env, vCenter *vsphere.Connection) {
	r := vmReconciler{env: env, vCenter: vCenter}
	c := env.ControllerWith("virtualmachine", component.Yielding(env.Client, r.reconcile), queueOptions()).
		Resync(&vmop.VirtualMachine{}, resyncPeriod)
	component.WatchChanges(c, func(before, after *vmop.VirtualMachine) bool {
		mayPowerOn := after.Status.PowerState == vmop.VirtualMachinePoweredOff && !volumesAttached(before) && volumesAttached(after)
		return mayPowerOn || component.IntentChanged(before, after)
	}, component.Itself)
	watchPrerequisites(env, c)
}

func (r vmReconciler) reconcile(ctx context.Context, vm *vmop.VirtualMachine) (reconcile.Result, error) {
	if vm.DeletionTimestamp != nil {
		return reconcile.Result{}, r.delete(ctx, vm)
	}
	if controllerutil.AddFinalizer(vm, vmop.VirtualMachineFinalizer) {
		// The webhook may refuse the finalizer, and no VM must exist without it.
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	if err := checkPrerequisites(ctx, r.env, vm); err != nil {
		return reconcile.Result{}, err
	}
	if vm.Status.BiosUUID == "" {
		vm.Status.Phase = vmop.Creating
		begun := findCondition(vm, vmop.VirtualMachinePrereqReadyCondition).LastTransitionTime
		if left := deployDuration - r.env.Since(begun.Time); left > 0 {
			return reconcile.Result{RequeueAfter: left}, nil
		}
	}
	session, err := r.vCenter.Session(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	actual, err := r.findOrDeploy(ctx, session, vm)
	if err != nil {
		return reconcile.Result{}, err
	}
	err = r.setPowerState(ctx, session, vm, &actual)
	r.report(vm, actual)
	if err == nil && actual.PoweredOn && actual.Address == "" {
		return reconcile.Result{RequeueAfter: addressPoll}, nil
	}
	return reconcile.Result{}, err
}

// find falls back on the inventory path, as upstream does, which also leads to a VM that is inaccessible.
func find(ctx context.Context, session *vsphere.Session, vm *vmop.VirtualMachine) (vsphere.VM, error) {
	actual, err := session.FindVM(ctx, biosUUID(vm))
	if !vsphere.IsNotFound(err) || vm.Status.BiosUUID == "" {
		return actual, err
	}
	if named, nameErr := session.FindVMByName(ctx, vm.Name); !vsphere.IsNotFound(nameErr) && (nameErr != nil || named.UUID == biosUUID(vm)) {
		return named, nameErr
	}
	return actual, err
}

func (r vmReconciler) findOrDeploy(ctx context.Context, session *vsphere.Session, vm *vmop.VirtualMachine) (vsphere.VM, error) {
	actual, err := find(ctx, session, vm)
	if !vsphere.IsNotFound(err) {
		return actual, err
	}
	if vm.Status.BiosUUID != "" && r.env.Chooses("missing-vm", "report") {
		vm.Status.Phase, vm.Status.PowerState, vm.Status.VMIP = vmop.Unknown, "", ""
		return actual, err
	}
	guestInfo, err := r.guestInfo(ctx, vm)
	if err != nil {
		return actual, err
	}
	return session.Create(ctx, vsphere.VMSpec{
		Name: vm.Name, UUID: biosUUID(vm), InstanceUUID: component.StableUUID("instance", vm.Namespace, vm.Name), GuestInfo: guestInfo,
	})
}

func (r vmReconciler) guestInfo(ctx context.Context, vm *vmop.VirtualMachine) (map[string]string, error) {
	guestInfo := map[string]string{component.ImageKey: vm.Spec.ImageName}
	if vm.Spec.VMMetadata == nil || vm.Spec.VMMetadata.SecretName == "" {
		return guestInfo, nil
	}
	var secret corev1.Secret
	if err := r.env.Client.Get(ctx, client.ObjectKey{Namespace: vm.Namespace, Name: vm.Spec.VMMetadata.SecretName}, &secret); err != nil {
		return nil, fmt.Errorf("failed to get the VM's metadata: %w", err)
	}
	data, ok := secret.Data["value"]
	if !ok {
		return nil, fmt.Errorf("the metadata secret %s has no key \"value\"", secret.Name)
	}
	guestInfo[component.UserDataKey] = base64.StdEncoding.EncodeToString(data)
	return guestInfo, nil
}

// setPowerState updates actual to match what it did.
func (r vmReconciler) setPowerState(ctx context.Context, session *vsphere.Session, vm *vmop.VirtualMachine, actual *vsphere.VM) error {
	wanted := vm.Spec.PowerState == vmop.VirtualMachinePoweredOn
	if wanted == actual.PoweredOn || wanted && !volumesAttached(vm) && r.env.Chooses("power-on", "after-volumes") {
		return nil
	}
	change := session.PowerOff
	if wanted {
		change = session.PowerOn
	}
	if err := change(ctx, *actual); err != nil {
		return err
	}
	actual.PoweredOn, actual.Address = wanted, ""
	return nil
}

func (r vmReconciler) report(vm *vmop.VirtualMachine, actual vsphere.VM) {
	status := &vm.Status
	status.Phase, status.Host, status.BiosUUID, status.VMIP = vmop.Created, inventory.FirstHost, actual.UUID, actual.Address
	status.PowerState = vmop.VirtualMachinePoweredOff
	if actual.PoweredOn {
		status.PowerState = vmop.VirtualMachinePoweredOn
		r.env.SetV1Beta1Condition(&status.Conditions, clusterv1beta1.Condition{Type: vmop.GuestCustomizationCondition, Status: corev1.ConditionTrue})
	}
}

func (r vmReconciler) delete(ctx context.Context, vm *vmop.VirtualMachine) error {
	if err := r.destroy(ctx, vm); err != nil && !vsphere.IsNotFound(err) && r.env.Chooses("failed-deletion", "retry") {
		vm.Status.Phase = vmop.Deleting
		return err
	}
	controllerutil.RemoveFinalizer(vm, vmop.VirtualMachineFinalizer)
	return nil
}

func (r vmReconciler) destroy(ctx context.Context, vm *vmop.VirtualMachine) error {
	session, err := r.vCenter.Session(ctx)
	if err != nil {
		return err
	}
	actual, err := find(ctx, session, vm)
	if err != nil {
		return err
	}
	if actual.PoweredOn {
		if err := session.PowerOff(ctx, actual); err != nil {
			return err
		}
	}
	// Every disk but the root disk is a first-class one, and outlives the VM.
	for _, disk := range actual.Disks {
		if err := session.DetachDisk(ctx, actual, disk); err != nil {
			return err
		}
	}
	return session.Destroy(ctx, actual)
}

// biosUUID is known before the VM exists, so that a creation whose reply was lost is found again.
func biosUUID(vm *vmop.VirtualMachine) string {
	return cmp.Or(vm.Status.BiosUUID, component.StableUUID("bios", vm.Namespace, vm.Name))
}
