package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

const (
	// A SCSI controller has sixteen units and occupies one itself.
	disksPerController = 15
	controllerUnit     = 7
)

func (b *Backend) restore(inv Inventory) error {
	// A VM that is off may list a disk whose file is gone. vcsim needs the file while it builds the VM.
	files := slices.Clone(inv.Disks)
	for _, vm := range inv.VMs {
		if err := checkRecord(vm, inv.Disks); err != nil {
			return fmt.Errorf("VM %q: %w", vm.Name, err)
		}
		files = append(files, vm.Disks...)
	}
	kept := map[string]bool{}
	for _, vm := range slices.Concat(inv.VMs, inv.Unregistered) {
		if vm.RootDisk != "" {
			files, kept[vm.RootDisk] = append(files, vm.RootDisk), true
		}
	}
	slices.Sort(files)
	files = slices.Compact(files)
	if err := b.restoreHosts(inv.Hosts); err != nil {
		return err
	}
	if err := b.restoreDatastores(inv.Datastores); err != nil {
		return err
	}
	if err := b.restoreDisks(files); err != nil {
		return err
	}
	for _, disk := range inv.FirstClassDisks {
		if !slices.Contains(files, disk.Path) {
			return fmt.Errorf("the first-class disk %q is not among the inventory's disks", disk.Path)
		}
		b.register(disk)
	}
	if err := b.restoreVMs(inv.VMs); err != nil {
		return err
	}
	if err := b.restoreOutages(inv); err != nil {
		return err
	}
	for _, file := range files {
		if !kept[file] && !slices.Contains(inv.Disks, file) {
			b.files.removeDisk(file)
		}
	}
	b.update(func(s *snapshot) { s.Unregistered = cloneVMs(inv.Unregistered) })
	b.refreshDisks()
	for _, task := range inv.Tasks {
		b.restoreTask(task)
	}
	return b.restoreLibraries(inv.Libraries)
}

func checkRecord(vm VM, files []string) error {
	if !isValidName(vm.Name) {
		return errors.New(`the name must not be empty or contain /, \ or %`)
	}
	if vm.Template && vm.PoweredOn {
		return errors.New("a template cannot be powered on")
	}
	for key := range vm.GuestInfo {
		if !strings.HasPrefix(key, guestInfoPrefix) {
			return fmt.Errorf("the key %q does not start with %q", key, guestInfoPrefix)
		}
	}
	for _, disk := range vm.Disks {
		if vm.PoweredOn && !slices.Contains(files, disk) {
			return fmt.Errorf("it is powered on, but its disk %q is not among the inventory's disks", disk)
		}
	}
	return nil
}

func (b *Backend) restoreDisks(disks []string) error {
	for _, disk := range disks {
		if b.checkPaths((*datastore).checkAccessible, disk) != nil || !isDisk(disk) || disk != canonicalPath(disk) {
			return fmt.Errorf("the disk path %q does not have the form \"[%s] dir/name.vmdk\"", disk, Datastore)
		}
		if err := b.files.createDisk(disk); err != nil {
			return fmt.Errorf("disk %q: %w", disk, err)
		}
	}
	return nil
}

func (b *Backend) restoreHosts(hosts []Host) error {
	for _, host := range hosts {
		if host.Name == FirstHost {
			continue
		}
		if _, fault := b.addHost(b.admin, host.Name); fault != nil {
			return fmt.Errorf("host %q: %w", host.Name, b.faultError(fault))
		}
	}
	return nil
}

func (b *Backend) restoreDatastores(stores []Store) error {
	for _, store := range stores {
		restore := b.AddDatastore
		if store.Name == Datastore {
			restore = b.MountDatastore
		}
		if err := restore(store.Name, store.Hosts); err != nil {
			return fmt.Errorf("datastore %q: %w", store.Name, err)
		}
	}
	return nil
}

// restoreOutages comes after the VMs, which could not be built under them.
func (b *Backend) restoreOutages(inv Inventory) error {
	for _, record := range inv.Hosts {
		switch host := b.findHost(record.Name); record.State {
		case HostDisconnected:
			b.setConnection(b.admin, host, types.HostSystemConnectionStateDisconnected)
		case HostFailed:
			b.setConnection(b.admin, host, types.HostSystemConnectionStateNotResponding)
		case HostInMaintenance:
			b.setMaintenance(b.admin, host, true)
		}
	}
	for _, store := range inv.Datastores {
		if err := b.SetDatastore(store.Name, cmp.Or(store.State, DatastoreNormal)); err != nil {
			return err
		}
	}
	b.refreshVMs()
	return nil
}

func (b *Backend) restoreVMs(records []VM) error {
	boots := map[string]int{}
	for _, record := range records {
		uuid, err := b.restoreVM(record)
		if err != nil {
			return fmt.Errorf("VM %q: %w", record.Name, err)
		}
		boots[uuid] = record.Boots
	}
	b.tasks.settle()
	// The first refresh takes every running VM for a new boot.
	b.refreshVMs()
	b.boots = boots
	b.refreshVMs()
	return nil
}

func (b *Backend) restoreVM(record VM) (uuid string, err error) {
	host := b.findHost(cmp.Or(record.Host, FirstHost))
	if host == nil {
		return "", fmt.Errorf("its host %q is not among the inventory's hosts", record.Host)
	}
	vm, fault := b.build(b.admin, record, &host.Self)
	if fault != nil {
		return "", b.faultError(fault)
	}
	if record.Address != "" {
		err = b.SetGuestAddress(vm.Config.Uuid, record.Address)
		reportHostName(b.admin, vm, record.HostName)
	}
	return vm.Config.Uuid, err
}

// build makes the VM of a record, on a host or, if that is nil, on any.
func (b *Backend) build(ctx *simulator.Context, record VM, host *types.ManagedObjectReference) (*simulator.VirtualMachine, types.BaseMethodFault) {
	vm, fault := b.create(ctx, b.folder, cmp.Or(record.Datastore, Datastore), &types.CreateVM_Task{Pool: b.pool, Host: host, Config: types.VirtualMachineConfigSpec{
		Name: record.Name, Uuid: record.UUID, InstanceUuid: record.InstanceUUID,
		GuestId:     string(types.VirtualMachineGuestOsIdentifierOtherLinux64Guest),
		ExtraConfig: append(extraConfig(record.GuestInfo), extraConfig(record.ExtraConfig)...), DeviceChange: b.devices(record),
	}})
	for _, taken := range record.Snapshots {
		if fault == nil {
			fault = b.restoreSnapshot(ctx, vm, taken)
		}
	}
	if fault == nil {
		fault = b.start(ctx, vm, record.Template, record.PoweredOn)
	}
	return vm, fault
}

// devices returns at least one SCSI controller, the VM's disks in order, and its NICs.
func (b *Backend) devices(record VM) []types.BaseVirtualDeviceConfigSpec {
	const firstControllerKey, firstDiskKey = 1000, 2000
	var changes []types.BaseVirtualDeviceConfigSpec
	for bus := int32(0); bus == 0 || int(bus)*disksPerController < len(record.allDisks()); bus++ {
		controller := &types.ParaVirtualSCSIController{}
		controller.Key, controller.BusNumber = firstControllerKey+bus, bus
		controller.ScsiCtlrUnitNumber, controller.SharedBus = controllerUnit, types.VirtualSCSISharingNoSharing
		changes = append(changes, addDevice(controller))
	}
	var i int32
	for _, file := range record.allDisks() {
		unit := i % disksPerController
		if unit >= controllerUnit {
			unit++
		}
		mode := types.VirtualDiskModeIndependent_persistent
		pinned := slices.ContainsFunc(record.Snapshots, func(s Snapshot) bool { return slices.Contains(s.Disks, file) })
		if pinned || file == record.RootDisk || b.firstClassAt(file).ID != "" || path.Dir(file) == path.Dir(homePath(cmp.Or(record.Datastore, Datastore), record.Name)) {
			mode = types.VirtualDiskModePersistent
		}
		disk := &types.VirtualDisk{VirtualDevice: types.VirtualDevice{
			Key: firstDiskKey + i, ControllerKey: firstControllerKey + i/disksPerController, UnitNumber: &unit,
			Backing: diskBacking(file, mode),
		}}
		if file == record.RootDisk {
			disk.CapacityInKB = rootDiskKB
		}
		changes = append(changes, addDevice(disk))
		i++
	}
	for i, mac := range record.MACs {
		changes = append(changes, AddNIC(i, mac))
	}
	return changes
}
