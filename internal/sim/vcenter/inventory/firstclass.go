package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// FirstClassDiskID returns the ID that a first-class disk of this name has, or will get.
func FirstClassDiskID(name string) string { return derivedUUID("first-class disk", name) }

// catalogue is vcsim's own, so that its calls to list and read first-class disks work.
func (b *Backend) catalogue(store *datastore) map[types.ID]*simulator.VStorageObject {
	all := b.registry.VStorageObjectManager().Catalog()
	if all[store.Self] == nil {
		all[store.Self] = map[types.ID]*simulator.VStorageObject{}
	}
	return all[store.Self]
}

// catalogued yields the first-class disks of every datastore.
func (b *Backend) catalogued(yield func(*simulator.VStorageObject) bool) {
	for _, store := range b.datastores {
		for _, entry := range b.catalogue(store) {
			if !yield(entry) {
				return
			}
		}
	}
}

func (b *Backend) catalogueEntry(id types.ID) *simulator.VStorageObject {
	for _, store := range b.datastores {
		if entry := b.catalogue(store)[id]; entry != nil {
			return entry
		}
	}
	return nil
}

func firstClassRecord(entry *simulator.VStorageObject) FirstClassDisk {
	config := entry.Config
	return FirstClassDisk{
		ID: config.Id.Id, Name: config.Name, Path: canonicalPath(config.Backing.(*types.BaseConfigInfoDiskFileBackingInfo).FilePath),
		KeepAfterDeleteVM: config.KeepAfterDeleteVm != nil && *config.KeepAfterDeleteVm,
	}
}

// firstClassDisks are sorted by name.
func (b *Backend) firstClassDisks() (disks []FirstClassDisk) {
	for entry := range b.catalogued {
		disks = append(disks, firstClassRecord(entry))
	}
	slices.SortFunc(disks, func(a, b FirstClassDisk) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Path, b.Path)) })
	return disks
}

// firstClassAt returns the zero value for a plain file.
func (b *Backend) firstClassAt(path string) FirstClassDisk {
	for entry := range b.catalogued {
		if disk := firstClassRecord(entry); disk.Path == path {
			return disk
		}
	}
	return FirstClassDisk{}
}

func (b *Backend) findFirstClass(id types.ID) (FirstClassDisk, types.BaseMethodFault) {
	entry := b.catalogueEntry(id)
	if entry == nil || slices.Contains(b.cns.unregistered, id) {
		return FirstClassDisk{}, saying(&types.NotFound{}, "The object or item referred to could not be found.")
	}
	return firstClassRecord(entry), nil
}

func (b *Backend) register(disk FirstClassDisk) *simulator.VStorageObject {
	const capacityMB = 1024
	backing := &types.BaseConfigInfoDiskFileBackingInfo{ProvisioningType: string(types.BaseConfigInfoDiskFileBackingInfoProvisioningTypeThin)}
	backing.Datastore, backing.FilePath = b.datastoreOf(disk.Path).Self, disk.Path
	entry := &simulator.VStorageObject{}
	entry.Config.BaseConfigInfo = types.BaseConfigInfo{
		Id: types.ID{Id: disk.ID}, Name: disk.Name, KeepAfterDeleteVm: &disk.KeepAfterDeleteVM, Backing: backing,
	}
	entry.Config.CapacityInMB = capacityMB
	b.catalogue(b.datastoreOf(disk.Path))[entry.Config.Id] = entry
	return entry
}

// createFirstClass replaces vcsim's, which draws the ID at random. Like CNS, it makes one disk of each name.
func (b *Backend) createFirstClass(spec types.VslmCreateSpec) (types.AnyType, types.BaseMethodFault) {
	if spec.Name == "" || spec.BackingSpec == nil {
		return nil, &types.InvalidArgument{InvalidProperty: "spec"}
	}
	store, fault := b.resolveDatastore(&spec.BackingSpec.GetVslmCreateSpecBackingSpec().Datastore, nil)
	if fault != nil {
		return nil, fault
	}
	id := FirstClassDiskID(spec.Name)
	if existing := b.catalogueEntry(types.ID{Id: id}); existing != nil {
		return existing.VStorageObject, nil
	}
	if fault := store.checkProvisioning(); fault != nil {
		return nil, fault
	}
	path := fmt.Sprintf("[%s] fcd/%s.vmdk", store.Name, strings.ReplaceAll(id, "-", ""))
	if err := b.files.createDisk(path); err != nil {
		return nil, &types.CannotCreateFile{FileFault: types.FileFault{File: path}}
	}
	keep := spec.KeepAfterDeleteVm != nil && *spec.KeepAfterDeleteVm
	return b.register(FirstClassDisk{ID: id, Name: spec.Name, Path: path, KeepAfterDeleteVM: keep}).VStorageObject, nil
}

// unusedFirstClass returns a disk that no VM lists, running or not.
func (b *Backend) unusedFirstClass(id types.ID) (FirstClassDisk, types.BaseMethodFault) {
	disk, fault := b.findFirstClass(id)
	lists := func(vm *simulator.VirtualMachine) bool { return slices.Contains(listedDisks(vm), disk.Path) }
	if fault == nil && slices.ContainsFunc(b.machines(), lists) {
		fault = saying(&types.ResourceInUse{Name: "volume"}, "The resource 'volume' is in use.")
	}
	return disk, fault
}

func (b *Backend) deleteFirstClass(id types.ID) types.BaseMethodFault {
	disk, fault := b.unusedFirstClass(id)
	if disk.ID != "" {
		fault = cmp.Or(b.datastoreOf(disk.Path).checkAccessible(), fault)
	}
	if fault == nil {
		b.files.removeDisk(disk.Path)
	} else if disk.ID != "" && b.cns.unregistersFirst {
		b.cns.unregistered = append(b.cns.unregistered, id)
	}
	return fault
}

// attachFirstClass replaces vcsim's, which adds no device.
func (b *Backend) attachFirstClass(ctx *simulator.Context, vm *simulator.VirtualMachine, id types.ID) types.BaseMethodFault {
	disk, fault := b.unusedFirstClass(id)
	if fault != nil {
		return fault
	}
	changes, ok := Attachment(vm.Config.Hardware.Device, disk.Path, types.VirtualDiskModePersistent)
	if !ok {
		return saying(&types.TooManyDevices{}, "Number of virtual devices exceeds the maximum for a given controller.")
	}
	return b.changeDevices(ctx, vm, changes...)
}

func (b *Backend) detachFirstClass(ctx *simulator.Context, vm *simulator.VirtualMachine, id types.ID) types.BaseMethodFault {
	disk, fault := b.findFirstClass(id)
	if fault != nil {
		return fault
	}
	for _, device := range vm.Config.Hardware.Device {
		if path, _ := diskPath(device); path == disk.Path {
			return b.changeDevices(ctx, vm, &types.VirtualDeviceConfigSpec{Operation: types.VirtualDeviceConfigSpecOperationRemove, Device: device})
		}
	}
	return saying(&types.NotFound{}, "The object or item referred to could not be found.")
}

func (b *Backend) changeDevices(ctx *simulator.Context, vm *simulator.VirtualMachine, changes ...types.BaseVirtualDeviceConfigSpec) types.BaseMethodFault {
	req := &types.ReconfigVM_Task{Spec: types.VirtualMachineConfigSpec{DeviceChange: changes}}
	fault := b.checkReconfigure(vm, &req.Spec)
	if fault == nil {
		_, fault = b.await(vm.ReconfigVMTask(ctx, req))
	}
	return fault
}
