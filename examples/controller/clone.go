package main

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// clone leaves the new VM powered off.
func (r vmReconciler) clone(ctx context.Context, finder *find.Finder, wanted *resource) (*object.VirtualMachine, error) {
	var bootstrap corev1.Secret
	secretErr := r.uncached.Get(ctx, client.ObjectKey{Namespace: wanted.GetNamespace(), Name: text(wanted, "spec", "bootstrapRef", "name")}, &bootstrap)
	template, templateErr := finder.VirtualMachine(ctx, text(wanted, "spec", "template"))
	folder, folderErr := finder.Folder(ctx, text(wanted, "spec", "folder"))
	pool, poolErr := finder.ResourcePool(ctx, text(wanted, "spec", "resourcePool"))
	if err := errors.Join(secretErr, templateErr, folderErr, poolErr); err != nil {
		return nil, err
	}
	devices, err := template.Device(ctx)
	if err != nil {
		return nil, err
	}
	if len(devices.SelectByType((*types.VirtualDisk)(nil))) == 0 {
		return nil, fmt.Errorf("the template %s has no disk", template.Name())
	}
	klog.InfoS("cloning", "vm", wanted.GetName())
	err = runTasks(ctx, func(ctx context.Context) (*object.Task, error) {
		return template.Clone(ctx, folder, wanted.GetName(), types.VirtualMachineCloneSpec{
			Location: types.VirtualMachineRelocateSpec{Pool: new(pool.Reference())}, Config: guestInfo("userdata", bootstrap.Data["value"]),
		})
	})
	if err != nil {
		return nil, err
	}
	return finder.VirtualMachine(ctx, wanted.GetName())
}

// boot tells the guest its name and its network, which needs the NIC's address, and then starts it.
func boot(ctx context.Context, vm *object.VirtualMachine, mac string) error {
	metadata := fmt.Appendf(nil, "local-hostname: %q\nnetwork: {version: 2, ethernets: {id0: {match: {macaddress: %q}, dhcp4: true}}}\n", vm.Name(), mac)
	return runTasks(ctx, func(ctx context.Context) (*object.Task, error) {
		return vm.Reconfigure(ctx, *guestInfo("metadata", metadata))
	}, vm.PowerOn)
}

func guestInfo(key string, value []byte) *types.VirtualMachineConfigSpec {
	return &types.VirtualMachineConfigSpec{ExtraConfig: []types.BaseOptionValue{
		&types.OptionValue{Key: "guestinfo." + key, Value: base64.StdEncoding.EncodeToString(value)},
		&types.OptionValue{Key: "guestinfo." + key + ".encoding", Value: "base64"},
	}}
}

func runTasks(ctx context.Context, starts ...func(context.Context) (*object.Task, error)) error {
	for _, start := range starts {
		task, err := start(ctx)
		if err == nil {
			err = task.Wait(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
