package main

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	vmFinalizer = "vspherevm.infrastructure.cluster.x-k8s.io"
	// recheck stands in for CAPV's resync.
	recheck = 10 * time.Minute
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

func (r vmReconciler) report(ctx context.Context, wanted *resource, vm *object.VirtualMachine) (result reconcile.Result, err error) {
	var actual mo.VirtualMachine
	if err := vm.Properties(ctx, vm.Reference(), []string{"config.uuid", "config.hardware.device", "runtime.powerState", "guest.net"}, &actual); err != nil {
		return result, err
	}
	nics := object.VirtualDeviceList(actual.Config.Hardware.Device).SelectByType((*types.VirtualEthernetCard)(nil))
	if len(nics) == 0 || nics.PrimaryMacAddress() == "" {
		return result, errors.New("waiting for devices to have MAC address set")
	}
	if actual.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOff {
		if err := boot(ctx, vm, nics.PrimaryMacAddress()); err != nil {
			return result, err
		}
	}
	if err := set(ctx, r, wanted, "spec", "biosUUID", actual.Config.Uuid); err != nil {
		return result, err
	}
	if actual.Guest == nil || !hasAddress(actual.Guest.Net, nics.PrimaryMacAddress()) {
		return reconcile.Result{RequeueAfter: addressPoll}, nil
	}
	return reconcile.Result{RequeueAfter: recheck}, set(ctx, r, wanted, "status", "ready", true)
}

// hasAddress ignores one that only the guest itself could reach.
func hasAddress(interfaces []types.GuestNicInfo, mac string) bool {
	return slices.ContainsFunc(interfaces, func(nic types.GuestNicInfo) bool {
		return strings.EqualFold(nic.MacAddress, mac) && slices.ContainsFunc(nic.IpAddress, func(address string) bool {
			return net.ParseIP(address).IsGlobalUnicast()
		})
	})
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
	return runTasks(ctx, steps...)
}
