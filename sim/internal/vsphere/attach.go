package vsphere

import (
	"context"
	"errors"
	"slices"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

const (
	scsiBuses      = 4
	scsiUnits      = 16
	controllerUnit = 7
	// A device that a spec adds has a negative key until vCenter gives it one.
	newControllerKey = -1
	newDiskKey       = -2
)

type deviceChanges = []types.BaseVirtualDeviceConfigSpec

// AttachDisk adds an existing disk as independent-persistent. It does nothing if the VM lists the disk already.
func (s *Session) AttachDisk(ctx context.Context, vm VM, path string) error {
	err := s.changeDevices(ctx, vm, func(devices object.VirtualDeviceList) (deviceChanges, error) {
		if findDisk(devices, path) != nil {
			return nil, nil
		}
		return attachment(devices, path)
	})
	return vmError(err, "attach "+path+" to", vm.Name)
}

// DetachDisk removes a disk's device and keeps its file. It does nothing if the VM does not list the disk.
func (s *Session) DetachDisk(ctx context.Context, vm VM, path string) error {
	err := s.changeDevices(ctx, vm, func(devices object.VirtualDeviceList) (deviceChanges, error) {
		disk := findDisk(devices, path)
		if disk == nil {
			return nil, nil
		}
		remove := &types.VirtualDeviceConfigSpec{Operation: types.VirtualDeviceConfigSpecOperationRemove, Device: disk}
		return deviceChanges{remove}, nil
	})
	return vmError(err, "detach "+path+" from", vm.Name)
}

// changeDevices reads the devices afresh, because the caller's VM may be out of date.
func (s *Session) changeDevices(ctx context.Context, vm VM, plan func(object.VirtualDeviceList) (deviceChanges, error)) error {
	content, err := retrieve[mo.VirtualMachine](ctx, s, vm.ref, devicesProperty)
	if err != nil {
		return err
	}
	changes, err := plan(content.Config.Hardware.Device)
	if err != nil || len(changes) == 0 {
		return err
	}
	_, err = s.runTask(ctx, func() (*object.Task, error) {
		return s.object(vm).Reconfigure(ctx, types.VirtualMachineConfigSpec{DeviceChange: changes})
	})
	return err
}

// attachment puts the disk in the first free SCSI slot, on a new controller if need be.
func attachment(devices object.VirtualDeviceList, path string) (deviceChanges, error) {
	for bus := range int32(scsiBuses) {
		controller := findController(devices, bus)
		if controller == nil {
			return deviceChanges{addDevice(newController(bus)), addDevice(newDisk(newControllerKey, 0, path))}, nil
		}
		for unit := range int32(scsiUnits) {
			if unit != controllerUnit && !occupied(devices, controller.Key, unit) {
				return deviceChanges{addDevice(newDisk(controller.Key, unit, path))}, nil
			}
		}
	}
	return nil, errors.New("every SCSI slot is taken")
}

func findController(devices object.VirtualDeviceList, bus int32) *types.VirtualSCSIController {
	for _, device := range devices {
		if c, ok := device.(types.BaseVirtualSCSIController); ok && c.GetVirtualSCSIController().BusNumber == bus {
			return c.GetVirtualSCSIController()
		}
	}
	return nil
}

func occupied(devices object.VirtualDeviceList, controller, unit int32) bool {
	return slices.ContainsFunc(devices, func(device types.BaseVirtualDevice) bool {
		d := device.GetVirtualDevice()
		return d.ControllerKey == controller && d.UnitNumber != nil && *d.UnitNumber == unit
	})
}

func findDisk(devices object.VirtualDeviceList, path string) types.BaseVirtualDevice {
	for _, device := range devices {
		if listed, ok := diskPath(device); ok && listed == path {
			return device
		}
	}
	return nil
}

func diskPath(device types.BaseVirtualDevice) (string, bool) {
	if disk, ok := device.(*types.VirtualDisk); ok {
		if backing, ok := disk.Backing.(types.BaseVirtualDeviceFileBackingInfo); ok {
			return backing.GetVirtualDeviceFileBackingInfo().FileName, true
		}
	}
	return "", false
}

func newController(bus int32) *types.ParaVirtualSCSIController {
	controller := &types.ParaVirtualSCSIController{}
	controller.Key, controller.BusNumber = newControllerKey, bus
	controller.ScsiCtlrUnitNumber, controller.SharedBus = controllerUnit, types.VirtualSCSISharingNoSharing
	return controller
}

func newDisk(controller, unit int32, path string) *types.VirtualDisk {
	backing := &types.VirtualDiskFlatVer2BackingInfo{DiskMode: string(types.VirtualDiskModeIndependent_persistent)}
	backing.FileName = path
	return &types.VirtualDisk{VirtualDevice: types.VirtualDevice{
		Key: newDiskKey, ControllerKey: controller, UnitNumber: &unit, Backing: backing,
	}}
}

func addDevice(device types.BaseVirtualDevice) *types.VirtualDeviceConfigSpec {
	return &types.VirtualDeviceConfigSpec{Operation: types.VirtualDeviceConfigSpecOperationAdd, Device: device}
}
