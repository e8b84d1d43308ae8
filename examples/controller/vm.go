package main

import (
	"context"
	"encoding/base64"
	"errors"
	"time"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	vmFinalizer = "vspherevm.infrastructure.cluster.x-k8s.io"
	addressPoll = 15 * time.Second
)

// vmReconciler keeps a running VM for each VSphereVM.
type vmReconciler struct {
	client.Client
	uncached client.Reader
	sessions *sessionCache
}

func (r vmReconciler) Reconcile(ctx context.Context, request reconcile.Request) (result reconcile.Result, err error) {
	wanted := newObject(vsphereVMKind)
	if err := r.Get(ctx, request.NamespacedName, wanted); err != nil {
		return result, client.IgnoreNotFound(err)
	}
	vcenter, err := r.sessions.get(ctx, text(wanted, "spec", "server"), text(wanted, "spec", "thumbprint"))
	if err != nil {
		return result, err
	}
	finder := find.NewFinder(vcenter)
	datacenter, err := finder.Datacenter(ctx, text(wanted, "spec", "datacenter"))
	if err != nil {
		return result, err
	}
	vm, err := finder.SetDatacenter(datacenter).VirtualMachine(ctx, wanted.GetName())
	if _, missing := errors.AsType[*find.NotFoundError](err); err != nil && !missing {
		return result, err
	}
	if wanted.GetDeletionTimestamp() != nil {
		if err := destroy(ctx, vm); err != nil {
			return result, err
		}
		return result, hold(ctx, r, wanted, vmFinalizer, false)
	}
	if err := hold(ctx, r, wanted, vmFinalizer, true); err != nil {
		return result, err
	}
	if vm == nil {
		if vm, err = r.clone(ctx, finder, wanted); err != nil {
			return result, err
		}
	}
	return r.report(ctx, wanted, vm)
}

func (r vmReconciler) clone(ctx context.Context, finder *find.Finder, wanted *resource) (*object.VirtualMachine, error) {
	var bootstrap corev1.Secret
	secretErr := r.uncached.Get(ctx, client.ObjectKey{Namespace: wanted.GetNamespace(), Name: text(wanted, "spec", "bootstrapRef", "name")}, &bootstrap)
	template, templateErr := finder.VirtualMachine(ctx, text(wanted, "spec", "template"))
	folder, folderErr := finder.Folder(ctx, text(wanted, "spec", "folder"))
	pool, poolErr := finder.ResourcePool(ctx, text(wanted, "spec", "resourcePool"))
	if err := errors.Join(secretErr, templateErr, folderErr, poolErr); err != nil {
		return nil, err
	}
	klog.InfoS("cloning", "vm", wanted.GetName())
	task, err := template.Clone(ctx, folder, wanted.GetName(), types.VirtualMachineCloneSpec{
		PowerOn:  true,
		Location: types.VirtualMachineRelocateSpec{Pool: new(pool.Reference())},
		Config: &types.VirtualMachineConfigSpec{ExtraConfig: []types.BaseOptionValue{
			&types.OptionValue{Key: "guestinfo.userdata", Value: base64.StdEncoding.EncodeToString(bootstrap.Data["value"])},
			&types.OptionValue{Key: "guestinfo.userdata.encoding", Value: "base64"},
		}},
	})
	if err != nil {
		return nil, err
	}
	if err := task.Wait(ctx); err != nil {
		return nil, err
	}
	return finder.VirtualMachine(ctx, wanted.GetName())
}

func (r vmReconciler) report(ctx context.Context, wanted *resource, vm *object.VirtualMachine) (result reconcile.Result, err error) {
	var actual mo.VirtualMachine
	if err := vm.Properties(ctx, vm.Reference(), []string{"config.uuid", "guest.ipAddress"}, &actual); err != nil {
		return result, err
	}
	if err := set(ctx, r, wanted, "spec", "biosUUID", actual.Config.Uuid); err != nil {
		return result, err
	}
	if actual.Guest == nil || actual.Guest.IpAddress == "" {
		return reconcile.Result{RequeueAfter: addressPoll}, nil
	}
	return result, set(ctx, r, wanted, "status", "ready", true)
}

func destroy(ctx context.Context, vm *object.VirtualMachine) error {
	if vm == nil {
		return nil
	}
	state, err := vm.PowerState(ctx)
	if err != nil {
		return err
	}
	steps := []func(context.Context) (*object.Task, error){vm.PowerOff, vm.Destroy}
	if state != types.VirtualMachinePowerStatePoweredOn {
		steps = steps[1:]
	}
	klog.InfoS("destroying", "vm", vm.Name())
	for _, step := range steps {
		task, err := step(ctx)
		if err == nil {
			err = task.Wait(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
