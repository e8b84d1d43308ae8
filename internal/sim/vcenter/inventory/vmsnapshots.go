package inventory

import (
	"fmt"
	"slices"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// snapshotsOf returns a VM's snapshots, each before its children.
func (b *Backend) snapshotsOf(vm *simulator.VirtualMachine) (snapshots []Snapshot) {
	var walk func([]types.VirtualMachineSnapshotTree)
	walk = func(trees []types.VirtualMachineSnapshotTree) {
		for _, tree := range trees {
			if taken, ok := b.registry.Get(tree.Snapshot).(*simulator.VirtualMachineSnapshot); ok {
				snapshots = append(snapshots, Snapshot{Name: tree.Name, Disks: dependentDisks(taken.Config.Hardware.Device)})
			}
			walk(tree.ChildSnapshotList)
		}
	}
	if vm.Snapshot != nil {
		walk(vm.Snapshot.RootSnapshotList)
	}
	return snapshots
}

// dependentDisks are those, beside the root disk, that take part in snapshots.
func dependentDisks(devices []types.BaseVirtualDevice) (disks []string) {
	for _, device := range devices {
		backing, ok := device.GetVirtualDevice().Backing.(*types.VirtualDiskFlatVer2BackingInfo)
		if ok && backing.DiskMode == string(types.VirtualDiskModePersistent) && !IsRootDisk(device) {
			disks = append(disks, canonicalPath(backing.FileName))
		}
	}
	return disks
}

// checkUnpinned refuses the i-th change of a spec, if it removes a disk that is part of a snapshot.
func (b *Backend) checkUnpinned(vm *simulator.VirtualMachine, i int, change *types.VirtualDeviceConfigSpec) types.BaseMethodFault {
	if change.Operation != types.VirtualDeviceConfigSpecOperationRemove {
		return nil
	}
	// A removal goes by the device's key alone.
	at := slices.IndexFunc(vm.Config.Hardware.Device, func(device types.BaseVirtualDevice) bool {
		return device.GetVirtualDevice().Key == change.Device.GetVirtualDevice().Key
	})
	if at < 0 {
		return nil
	}
	disk, _ := diskPath(vm.Config.Hardware.Device[at])
	if !slices.ContainsFunc(b.snapshotsOf(vm), func(s Snapshot) bool { return slices.Contains(s.Disks, disk) }) {
		return nil
	}
	return saying(&types.InvalidDeviceSpec{DeviceIndex: int32(i)}, fmt.Sprintf("Invalid configuration for device '%d'.", i),
		"Cannot remove virtual disk from the virtual machine because it or one of its parent disks is part of a snapshot of the virtual machine.")
}

// disownSnapshotFiles keeps vcsim from deleting a file with a snapshot. It goes by a number, which may be a disk's by now.
func disownSnapshotFiles(vm *simulator.VirtualMachine) {
	for i := range vm.LayoutEx.Snapshot {
		vm.LayoutEx.Snapshot[i].DataKey = -1
	}
}

func (b *Backend) restoreSnapshot(ctx *simulator.Context, vm *simulator.VirtualMachine, record Snapshot) types.BaseMethodFault {
	b.files.removeSnapshotFiles(vm.Config.Files.VmPathName)
	ref, fault := b.await(vm.CreateSnapshotTask(ctx, &types.CreateSnapshot_Task{Name: record.Name}))
	if fault != nil {
		return fault
	}
	hardware := &b.registry.Get(ref.(types.ManagedObjectReference)).(*simulator.VirtualMachineSnapshot).Config.Hardware
	hardware.Device = slices.DeleteFunc(hardware.Device, func(device types.BaseVirtualDevice) bool {
		disk, ok := diskPath(device)
		return ok && !IsRootDisk(device) && !slices.Contains(record.Disks, disk)
	})
	return nil
}
