package inventory

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// clone replaces vcsim's, which polls for its inner tasks and knows nothing of locks.
func (b *Backend) clone(
	ctx *simulator.Context, source *simulator.VirtualMachine, req *types.CloneVM_Task,
) (types.AnyType, types.BaseMethodFault) {
	folder, ok := b.registry.Get(req.Folder).(*simulator.Folder)
	if !ok {
		return nil, &types.InvalidArgument{InvalidProperty: "folder"}
	}
	pool := cmp.Or(req.Spec.Location.Pool, source.ResourcePool)
	if pool == nil {
		return nil, &types.InvalidArgument{InvalidProperty: "spec.location.pool"}
	}
	overrides := cmp.Or(req.Spec.Config, &types.VirtualMachineConfigSpec{})
	changes := types.VirtualMachineConfigSpec{DeviceChange: slices.Concat(req.Spec.Location.DeviceChange, overrides.DeviceChange)}
	if fault := b.checkSpec(source, &changes); fault != nil {
		return nil, fault
	}
	store, fault := b.resolveDatastore(req.Spec.Location.Datastore, b.homeOf(source))
	if fault != nil {
		return nil, fault
	}
	vm, fault := b.create(ctx, folder, store.Name, &types.CreateVM_Task{Pool: *pool, Host: req.Spec.Location.Host, Config: b.cloneSpec(source, req.Name, store, *overrides)})
	if fault != nil {
		return nil, fault
	}
	if len(changes.DeviceChange) > 0 {
		assignMACs(vm.Config.Uuid, changes.DeviceChange)
		pointAtOwnDisks(vm, source, changes.DeviceChange)
		if fault := b.checkMounted(b.hostOf(vm), filesIn(&changes)); fault != nil {
			return nil, fault
		}
		if _, fault := b.await(vm.ReconfigVMTask(ctx, &types.ReconfigVM_Task{Spec: changes})); fault != nil {
			return nil, fault
		}
	}
	if fault := b.start(ctx, vm, req.Spec.Template, req.Spec.PowerOn); fault != nil {
		return nil, fault
	}
	return vm.Self, nil
}

// cloneSpec completes spec with what a clone inherits.
func (b *Backend) cloneSpec(source *simulator.VirtualMachine, name string, on *datastore, spec types.VirtualMachineConfigSpec) types.VirtualMachineConfigSpec {
	spec.Name = name
	spec.GuestId = cmp.Or(spec.GuestId, source.Config.GuestId)
	spec.NumCPUs = cmp.Or(spec.NumCPUs, source.Config.Hardware.NumCPU)
	spec.MemoryMB = cmp.Or(spec.MemoryMB, int64(source.Config.Hardware.MemoryMB))
	spec.ExtraConfig = slices.Concat(extraConfig(guestInfo(source)), extraConfig(otherSettings(source)), spec.ExtraConfig)
	spec.DeviceChange = copyDevices(source, b.files.freeHome(on.Name, name))
	return spec
}

// copyDevices copies those that vcsim does not give to every VM. Each disk gets a new file.
func copyDevices(source *simulator.VirtualMachine, home string) []types.BaseVirtualDeviceConfigSpec {
	var inherited types.ArrayOfVirtualDevice
	for _, device := range source.Config.Hardware.Device {
		switch device.(type) {
		case types.BaseVirtualSCSIController, types.BaseVirtualEthernetCard, *types.VirtualDisk:
			inherited.VirtualDevice = append(inherited.VirtualDevice, device)
		}
	}
	var changes []types.BaseVirtualDeviceConfigSpec
	disks := 0
	for _, device := range types.MustDeepCopy(inherited).VirtualDevice {
		change := addDevice(device)
		switch d := device.(type) {
		case types.BaseVirtualEthernetCard:
			d.GetVirtualEthernetCard().MacAddress = ""
		case *types.VirtualDisk:
			suffix := ".vmdk"
			if disks > 0 {
				suffix = fmt.Sprintf("_%d.vmdk", disks)
			}
			disks++
			d.Backing = diskBacking(home+suffix, types.VirtualDiskModePersistent)
			change.FileOperation = types.VirtualDeviceConfigSpecFileOperationCreate
		}
		changes = append(changes, change)
	}
	return changes
}

// pointAtOwnDisks makes changes that were written for the source's disks apply to the clone's copies.
func pointAtOwnDisks(clone, source *simulator.VirtualMachine, changes []types.BaseVirtualDeviceConfigSpec) {
	copies, originals := listedDisks(clone), listedDisks(source)
	for _, c := range changes {
		change := c.GetVirtualDeviceConfigSpec()
		disk, _ := diskPath(change.Device)
		i := slices.Index(originals, disk)
		if i >= 0 && i < len(copies) && change.Operation != types.VirtualDeviceConfigSpecOperationAdd {
			change.Device.GetVirtualDevice().Backing = diskBacking(copies[i], types.VirtualDiskModePersistent)
		}
	}
}

func addDevice(device types.BaseVirtualDevice) *types.VirtualDeviceConfigSpec {
	return &types.VirtualDeviceConfigSpec{Operation: types.VirtualDeviceConfigSpecOperationAdd, Device: device}
}

func diskBacking(path string, mode types.VirtualDiskMode) *types.VirtualDiskFlatVer2BackingInfo {
	return &types.VirtualDiskFlatVer2BackingInfo{
		VirtualDeviceFileBackingInfo: types.VirtualDeviceFileBackingInfo{FileName: path},
		DiskMode:                     string(mode),
		ThinProvisioned:              new(true),
	}
}
