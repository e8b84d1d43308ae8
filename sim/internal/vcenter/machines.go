package vcenter

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// machines returns every VM, sorted by name. The host's list is much shorter than the registry.
func (b *backend) machines() []*simulator.VirtualMachine {
	var vms []*simulator.VirtualMachine
	host, ok := b.registry.Get(b.host).(*simulator.HostSystem)
	if !ok {
		return nil
	}
	for _, ref := range host.Vm {
		if vm, ok := b.registry.Get(ref).(*simulator.VirtualMachine); ok {
			vms = append(vms, vm)
		}
	}
	slices.SortStableFunc(vms, func(a, b *simulator.VirtualMachine) int { return cmp.Compare(a.Name, b.Name) })
	return vms
}

// homePath returns the datastore path of a file in a VM's own directory.
func homePath(vm, suffix string) string {
	return fmt.Sprintf("%s %s/%s%s", datastoreRoot, vm, vm, suffix)
}

func extraConfig(values map[string]string) []types.BaseOptionValue {
	var options []types.BaseOptionValue
	for _, key := range slices.Sorted(maps.Keys(values)) {
		options = append(options, &types.OptionValue{Key: key, Value: values[key]})
	}
	return options
}

func (b *backend) create(
	ctx *simulator.Context, folder *simulator.Folder, pool types.ManagedObjectReference, spec types.VirtualMachineConfigSpec,
) (*simulator.VirtualMachine, types.BaseMethodFault) {
	spec.Files = &types.VirtualMachineFileInfo{VmPathName: homePath(spec.Name, ".vmx")}
	req := &types.CreateVM_Task{This: folder.Self, Pool: pool, Config: spec}
	if fault := b.prepareCreate(req); fault != nil {
		return nil, fault
	}
	ref, fault := b.await(folder.CreateVMTask(ctx, req))
	if fault != nil {
		return nil, fault
	}
	return b.registry.Get(ref.(types.ManagedObjectReference)).(*simulator.VirtualMachine), nil
}

// start brings a new VM to its first state.
func (b *backend) start(ctx *simulator.Context, vm *simulator.VirtualMachine, template, powerOn bool) types.BaseMethodFault {
	if template {
		ctx.WithLock(vm, func() { vm.MarkAsTemplate(&types.MarkAsTemplate{}) })
		return nil
	}
	if !powerOn {
		return nil
	}
	if fault := b.checkPowerOn(vm); fault != nil {
		return fault
	}
	_, fault := b.await(vm.PowerOnVMTask(ctx, &types.PowerOnVM_Task{}))
	return fault
}

// destroy replaces vcsim's, which deletes held disks and all that lies in the VM's directory.
func (b *backend) destroy(ctx *simulator.Context, vm *simulator.VirtualMachine) types.BaseMethodFault {
	if fault := vm.UnregisterVM(ctx, &types.UnregisterVM{This: vm.Self}).Fault(); fault != nil {
		return fault.VimFault().(types.BaseMethodFault)
	}
	held := b.heldDisks(nil)
	for _, disk := range listedDisks(vm) {
		if !slices.Contains(held, disk) {
			b.datastore.removeDisk(disk)
		}
	}
	b.datastore.removeHome(vm.Config.Files.VmPathName)
	return nil
}

// reset keeps the VM running, and so keeps its locks.
func (b *backend) reset(ctx *simulator.Context, vm *simulator.VirtualMachine) types.BaseMethodFault {
	if !isRunning(vm) {
		return notPoweredOn(vm.Runtime.PowerState)
	}
	b.reboot(ctx, vm)
	return nil
}

func (b *backend) reboot(ctx *simulator.Context, vm *simulator.VirtualMachine) {
	b.boots[vm.Config.Uuid]++
	reportAddress(ctx, vm, "")
}
