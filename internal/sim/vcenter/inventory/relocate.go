package inventory

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// relocate replaces vcsim's, which moves no file and leaves the hosts' lists of VMs as they were.
func (b *Backend) relocate(ctx *simulator.Context, vm *simulator.VirtualMachine, spec *types.VirtualMachineRelocateSpec) types.BaseMethodFault {
	moves, fault := b.planMoves(vm, spec)
	if fault != nil {
		return fault
	}
	after := filesOf(vm)
	for i, file := range after {
		after[i] = cmp.Or(moves[file], file)
	}
	host, fault := b.place(cmp.Or(spec.Host, vm.Runtime.Host), after)
	if fault != nil {
		return fault
	}
	for _, from := range slices.Sorted(maps.Keys(moves)) {
		if err := b.moveFile(ctx, vm, from, moves[from]); err != nil {
			return &types.CannotCreateFile{FileFault: types.FileFault{File: moves[from]}}
		}
	}
	b.move(ctx, vm, host)
	return nil
}

// planMoves returns the new path of each file that changes its datastore. As under Storage vMotion, a disk lands in the
// VM's folder and is named after it, wherever it lay before.
func (b *Backend) planMoves(vm *simulator.VirtualMachine, spec *types.VirtualMachineRelocateSpec) (map[string]string, types.BaseMethodFault) {
	moves, vmx := map[string]string{}, vm.Config.Files.VmPathName
	home, fault := b.resolveDatastore(spec.Datastore, b.homeOf(vm))
	if fault != nil {
		return nil, fault
	}
	if home != b.homeOf(vm) {
		if fault := home.checkProvisioning(); fault != nil {
			return nil, fault
		}
		moves[vmx] = b.files.freeHome(home.Name, vm.Name) + ".vmx"
	}
	for _, device := range vm.Config.Hardware.Device {
		disk, ok := diskPath(device)
		if !ok {
			continue
		}
		to, fault := b.resolveDatastore(destination(spec, device), b.datastoreOf(disk))
		if fault != nil {
			return nil, fault
		}
		if to == b.datastoreOf(disk) {
			continue
		}
		if fault := cmp.Or(b.checkMovable(vm, disk), to.checkProvisioning()); fault != nil {
			return nil, fault
		}
		folder := vm.Name
		if _, relative, _ := splitPath(cmp.Or(moves[vmx], vmx)); to == home {
			folder = path.Dir(relative)
		}
		moves[disk] = b.freeDiskPath(homePath(to.Name, folder), IsRootDisk(device), slices.Collect(maps.Values(moves)))
	}
	return moves, nil
}

// freeDiskPath numbers every disk in a VM's home but its root disk.
func (b *Backend) freeDiskPath(home string, root bool, promised []string) string {
	free := func(disk string) bool { return !b.files.exists(disk) && !slices.Contains(promised, disk) }
	if root && free(home+".vmdk") {
		return home + ".vmdk"
	}
	for n := 1; ; n++ {
		if disk := fmt.Sprintf("%s_%d.vmdk", home, n); free(disk) {
			return disk
		}
	}
}

// destination is nil for a disk that is to stay.
func destination(spec *types.VirtualMachineRelocateSpec, disk types.BaseVirtualDevice) *types.ManagedObjectReference {
	for _, locator := range spec.Disk {
		if locator.DiskId == disk.GetVirtualDevice().Key {
			return &locator.Datastore
		}
	}
	return spec.Datastore
}

func (b *Backend) checkMovable(vm *simulator.VirtualMachine, disk string) types.BaseMethodFault {
	switch {
	case !b.files.exists(disk):
		return fileNotFound(disk)
	case slices.Contains(b.heldDisks(vm), disk):
		return fileLocked(disk)
	}
	return b.datastoreOf(disk).checkAccessible()
}

// moveFile moves a VM's configuration or one of its disks. Its snapshots and the catalogue follow, and no other VM does.
func (b *Backend) moveFile(ctx *simulator.Context, vm *simulator.VirtualMachine, from, to string) error {
	if from == vm.Config.Files.VmPathName {
		folder := path.Dir(to)
		ctx.WithLock(vm, func() {
			vm.Config.Files = types.VirtualMachineFileInfo{VmPathName: to, SnapshotDirectory: folder, SuspendDirectory: folder, LogDirectory: folder}
			vm.Summary.Config.VmPathName = to
		})
		return b.files.moveHome(from, to)
	}
	if disk := b.firstClassAt(from); disk.ID != "" {
		delete(b.catalogue(b.datastoreOf(from)), types.ID{Id: disk.ID})
		disk.Path = to
		b.register(disk)
	}
	devices := slices.Clone(vm.Config.Hardware.Device)
	for _, object := range b.registry.AllReference("VirtualMachineSnapshot") {
		if taken, ok := object.(*simulator.VirtualMachineSnapshot); ok && taken.Vm == vm.Self {
			devices = append(devices, taken.Config.Hardware.Device...)
		}
	}
	ctx.WithLock(vm, func() {
		for _, device := range devices {
			if disk, _ := diskPath(device); disk == from {
				backing := device.GetVirtualDevice().Backing.(types.BaseVirtualDeviceFileBackingInfo).GetVirtualDeviceFileBackingInfo()
				backing.FileName, backing.Datastore = to, new(b.datastoreOf(to).Self)
			}
		}
	})
	b.files.removeDisk(from)
	return b.files.createDisk(to)
}
