package inventory

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// machines returns every VM, sorted by name. The hosts' lists are much shorter than the registry.
func (b *Backend) machines() []*simulator.VirtualMachine { return b.machinesOn(b.hosts()...) }

func (b *Backend) machinesOn(hosts ...*simulator.HostSystem) (vms []*simulator.VirtualMachine) {
	for _, host := range hosts {
		for _, ref := range host.Vm {
			if vm, ok := b.registry.Get(ref).(*simulator.VirtualMachine); ok {
				vms = append(vms, vm)
			}
		}
	}
	slices.SortStableFunc(vms, func(a, b *simulator.VirtualMachine) int { return cmp.Compare(a.Name, b.Name) })
	return vms
}

func extraConfig(values map[string]string) []types.BaseOptionValue {
	var options []types.BaseOptionValue
	for _, key := range slices.Sorted(maps.Keys(values)) {
		options = append(options, &types.OptionValue{Key: key, Value: values[key]})
	}
	return options
}

func (b *Backend) create(ctx *simulator.Context, folder *simulator.Folder, datastore string, req *types.CreateVM_Task) (*simulator.VirtualMachine, types.BaseMethodFault) {
	req.This, req.Config.Files = folder.Self, &types.VirtualMachineFileInfo{VmPathName: homePath(datastore, req.Config.Name) + ".vmx"}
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
func (b *Backend) start(ctx *simulator.Context, vm *simulator.VirtualMachine, template, powerOn bool) types.BaseMethodFault {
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
func (b *Backend) destroy(ctx *simulator.Context, vm *simulator.VirtualMachine) types.BaseMethodFault {
	if fault := vm.UnregisterVM(ctx, &types.UnregisterVM{This: vm.Self}).Fault(); fault != nil {
		return fault.VimFault().(types.BaseMethodFault)
	}
	held := b.heldDisks(nil)
	for _, disk := range listedDisks(vm) {
		if !slices.Contains(held, disk) && !b.firstClassAt(disk).KeepAfterDeleteVM {
			b.files.removeDisk(disk)
		}
	}
	b.files.removeHome(vm.Config.Files.VmPathName)
	return nil
}

// rename replaces vcsim's, which leaves the configuration's name, and has the wrong fault for a name that is taken.
func (b *Backend) rename(ctx *simulator.Context, vm *simulator.VirtualMachine, name string) types.BaseMethodFault {
	if !isValidName(name) {
		return saying(&types.InvalidName{Name: name}, fmt.Sprintf("'%s' is invalid or exceeds the maximum number of characters permitted.", name))
	}
	if fault := b.checkSpec(vm, &types.VirtualMachineConfigSpec{Name: name}); fault != nil {
		return fault
	}
	b.registry.AtomicUpdate(ctx, vm, []types.PropertyChange{
		{Name: "name", Val: name}, {Name: "config.name", Val: name}, {Name: "summary.config.name", Val: name},
	})
	return nil
}

// isValidName refuses the characters that vSphere would escape.
func isValidName(name string) bool { return name != "" && !strings.ContainsAny(name, `/\%`) }

// reset keeps the VM running, and so keeps its locks.
func (b *Backend) reset(ctx *simulator.Context, vm *simulator.VirtualMachine) types.BaseMethodFault {
	if !isRunning(vm) {
		return notPoweredOn(vm.Runtime.PowerState)
	}
	b.reboot(ctx, vm)
	return nil
}

func (b *Backend) reboot(ctx *simulator.Context, vm *simulator.VirtualMachine) {
	b.boots[vm.Config.Uuid]++
	reportAddress(ctx, vm, "")
}
