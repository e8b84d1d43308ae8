package vsphere

import (
	"context"
	"maps"
	"slices"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

// VMSpec describes a new VM.
type VMSpec struct {
	Name string
	// UUID is the BIOS UUID. vCenter chooses it, and InstanceUUID, if they are empty.
	UUID         string
	InstanceUUID string
	// GuestInfo holds extraConfig under full keys, such as "guestinfo.userdata".
	GuestInfo map[string]string
}

func (spec VMSpec) config() types.VirtualMachineConfigSpec {
	config := types.VirtualMachineConfigSpec{Name: spec.Name, Uuid: spec.UUID, InstanceUuid: spec.InstanceUUID}
	for _, key := range slices.Sorted(maps.Keys(spec.GuestInfo)) {
		config.ExtraConfig = append(config.ExtraConfig, &types.OptionValue{Key: key, Value: spec.GuestInfo[key]})
	}
	return config
}

// Create makes a VM with a root disk, a NIC and disk UUIDs, which is powered off.
func (s *Session) Create(ctx context.Context, spec VMSpec) (VM, error) {
	config := spec.config()
	config.GuestId = string(types.VirtualMachineGuestOsIdentifierOtherLinux64Guest)
	config.Files = &types.VirtualMachineFileInfo{VmPathName: inventory.VM{Name: spec.Name}.ConfigFile()}
	config.Flags = &types.VirtualMachineFlagInfo{DiskUuidEnabled: new(true)}
	config.DeviceChange = inventory.NewHardware()
	vm, err := s.create(ctx, config)
	return vm, describe(err, "create VM", spec.Name)
}

func (s *Session) create(ctx context.Context, config types.VirtualMachineConfigSpec) (VM, error) {
	folder, err := s.place(ctx, inventory.VMFolder)
	if err != nil {
		return VM{}, err
	}
	pool, err := s.place(ctx, inventory.ResourcePool)
	if err != nil {
		return VM{}, err
	}
	result, err := s.runTask(ctx, func() (*object.Task, error) {
		return object.NewFolder(s.client, folder).CreateVM(ctx, config, object.NewResourcePool(s.client, pool), nil)
	})
	if err != nil {
		return VM{}, err
	}
	ref, ok := result.(types.ManagedObjectReference)
	if !ok {
		return VM{}, errNoResult
	}
	return s.read(ctx, ref)
}

// PowerOn fails with InvalidPowerState if the VM is on already.
func (s *Session) PowerOn(ctx context.Context, vm VM) error {
	_, err := s.runTask(ctx, func() (*object.Task, error) { return s.object(vm).PowerOn(ctx) })
	return vmError(err, "power on", vm.Name)
}

// PowerOff fails with InvalidPowerState if the VM is off already.
func (s *Session) PowerOff(ctx context.Context, vm VM) error {
	_, err := s.runTask(ctx, func() (*object.Task, error) { return s.object(vm).PowerOff(ctx) })
	return vmError(err, "power off", vm.Name)
}

// Reset restarts a running VM at once.
func (s *Session) Reset(ctx context.Context, vm VM) error {
	_, err := s.runTask(ctx, func() (*object.Task, error) { return s.object(vm).Reset(ctx) })
	return vmError(err, "reset", vm.Name)
}

// Destroy deletes a powered-off VM and, as vSphere does, the disks that it lists.
func (s *Session) Destroy(ctx context.Context, vm VM) error {
	_, err := s.runTask(ctx, func() (*object.Task, error) { return s.object(vm).Destroy(ctx) })
	if err == nil {
		s.refs.forget(vm.UUID)
		s.refs.forget(vmPath(vm.Name))
	}
	return vmError(err, "destroy", vm.Name)
}

// Unregister removes a powered-off VM from the inventory, and keeps its files.
func (s *Session) Unregister(ctx context.Context, vm VM) error {
	_, err := call(ctx, s, func() (struct{}, error) { return struct{}{}, s.object(vm).Unregister(ctx) })
	return vmError(err, "unregister", vm.Name)
}

// Register brings back a VM that was unregistered.
func (s *Session) Register(ctx context.Context, configFile, name string) error {
	folder, err := s.place(ctx, inventory.VMFolder)
	if err != nil {
		return err
	}
	pool, err := s.place(ctx, inventory.ResourcePool)
	if err != nil {
		return err
	}
	_, err = s.runTask(ctx, func() (*object.Task, error) {
		return object.NewFolder(s.client, folder).RegisterVM(ctx, configFile, name, false, object.NewResourcePool(s.client, pool), nil)
	})
	return describe(err, "register VM", name)
}

// Configure sets keys of a VM's extraConfig. An empty value removes one.
func (s *Session) Configure(ctx context.Context, vm VM, extraConfig map[string]string) error {
	_, err := s.runTask(ctx, func() (*object.Task, error) {
		return s.object(vm).Reconfigure(ctx, VMSpec{GuestInfo: extraConfig}.config())
	})
	return vmError(err, "configure", vm.Name)
}

// Rename fails with DuplicateName if the name is taken.
func (s *Session) Rename(ctx context.Context, vm VM, to string) error {
	_, err := s.runTask(ctx, func() (*object.Task, error) { return s.object(vm).Rename(ctx, to) })
	return vmError(err, "rename", vm.Name)
}

func (s *Session) object(vm VM) *object.VirtualMachine {
	return object.NewVirtualMachine(s.client, vm.ref)
}
