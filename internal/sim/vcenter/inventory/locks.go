package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

func isRunning(vm *simulator.VirtualMachine) bool {
	return vm.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn
}

// diskPath returns the file behind a device, if it is a disk that has one.
func diskPath(device types.BaseVirtualDevice) (string, bool) {
	disk, ok := device.(*types.VirtualDisk)
	if !ok {
		return "", false
	}
	backing, ok := disk.Backing.(types.BaseVirtualDeviceFileBackingInfo)
	if !ok {
		return "", false
	}
	return canonicalPath(backing.GetVirtualDeviceFileBackingInfo().FileName), true
}

func listedDisks(vm *simulator.VirtualMachine) []string {
	var disks []string
	for _, device := range vm.Config.Hardware.Device {
		if path, ok := diskPath(device); ok {
			disks = append(disks, path)
		}
	}
	return disks
}

// heldDisks returns the disks of all running VMs but one, which may be nil.
func (b *Backend) heldDisks(except *simulator.VirtualMachine) []string {
	var held []string
	for _, vm := range b.machines() {
		if vm != except && b.executes(vm) {
			held = append(held, listedDisks(vm)...)
		}
	}
	return held
}

func (b *Backend) checkPowerOn(vm *simulator.VirtualMachine) types.BaseMethodFault {
	return b.checkOpen(vm, b.heldDisks(vm))
}

func (b *Backend) checkPowerOnAll(refs []types.ManagedObjectReference) types.BaseMethodFault {
	held := b.heldDisks(nil)
	for _, ref := range refs {
		if vm, ok := b.registry.Get(ref).(*simulator.VirtualMachine); ok && !isRunning(vm) {
			if fault := b.checkOpen(vm, held); fault != nil {
				return fault
			}
			held = append(held, listedDisks(vm)...)
		}
	}
	return nil
}

// checkOpen reports why a VM cannot open its disks, or make its swap file.
func (b *Backend) checkOpen(vm *simulator.VirtualMachine, held []string) types.BaseMethodFault {
	if fault := cmp.Or(checkTakesVMs(b.hostOf(vm)), b.homeOf(vm).checkSpace()); fault != nil && !isRunning(vm) {
		return fault
	}
	for _, disk := range listedDisks(vm) {
		if fault := b.datastoreOf(disk).checkAccessible(); fault != nil {
			return fault
		}
		if !b.files.exists(disk) {
			return fileNotFound(disk)
		}
		if slices.Contains(held, disk) {
			return powerOnLockFault(vm.Name, disk)
		}
	}
	return nil
}

// checkUnlocked refuses files that are, or directories that contain, a held disk.
func (b *Backend) checkUnlocked(paths ...string) types.BaseMethodFault {
	if fault := b.checkPaths((*datastore).checkAccessible, paths...); fault != nil {
		return fault
	}
	for _, disk := range b.heldDisks(nil) {
		for _, path := range paths {
			file := b.files.local(path)
			if file == b.files.extent(disk) || strings.HasPrefix(b.files.local(disk)+"/", file+"/") {
				return fileLocked(disk)
			}
		}
	}
	return nil
}

func fileLocked(disk string) types.BaseMethodFault {
	return &types.FileLocked{FileFault: types.FileFault{File: disk}}
}

func (b *Backend) checkReconfigure(vm *simulator.VirtualMachine, spec *types.VirtualMachineConfigSpec) types.BaseMethodFault {
	if fault := b.checkSpec(vm, spec); fault != nil {
		return fault
	}
	if fault := b.checkMounted(b.hostOf(vm), filesIn(spec)); fault != nil {
		return fault
	}
	assignMACs(vm.Config.Uuid, spec.DeviceChange)
	for i, c := range spec.DeviceChange {
		change := c.GetVirtualDeviceConfigSpec()
		if fault := b.checkUnpinned(vm, i, change); fault != nil {
			return fault
		}
		disk, ok := diskPath(change.Device)
		switch {
		case !ok:
		case change.Operation == types.VirtualDeviceConfigSpecOperationAdd && isRunning(vm):
			if slices.Contains(b.heldDisks(nil), disk) {
				return hotAddLockFault(scsiSlot(vm, spec, change.Device), disk)
			}
		case change.FileOperation != "" && slices.Contains(b.heldDisks(vm), disk):
			return fileLocked(disk)
		}
	}
	return nil
}

// scsiSlot names the place that a disk asks for, on a controller that the VM has or that spec adds.
func scsiSlot(vm *simulator.VirtualMachine, spec *types.VirtualMachineConfigSpec, disk types.BaseVirtualDevice) string {
	devices := slices.Clone(object.VirtualDeviceList(vm.Config.Hardware.Device))
	for _, change := range spec.DeviceChange {
		devices = append(devices, change.GetVirtualDeviceConfigSpec().Device)
	}
	var bus, unit int32
	place := disk.GetVirtualDevice()
	if controller, ok := devices.FindByKey(place.ControllerKey).(types.BaseVirtualController); ok {
		bus = controller.GetVirtualController().BusNumber
	}
	if place.UnitNumber != nil {
		unit = *place.UnitNumber
	}
	return fmt.Sprintf("scsi%d:%d", bus, unit)
}
