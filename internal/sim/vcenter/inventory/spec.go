package inventory

import (
	"cmp"
	"strings"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

func derivedUUID(kind, name string) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte(kind+"/"+name)).String()
}

// prepareCreate checks a request, and fills in what vcsim would otherwise choose.
func (b *Backend) prepareCreate(req *types.CreateVM_Task) types.BaseMethodFault {
	spec := &req.Config
	spec.Uuid = cmp.Or(spec.Uuid, derivedUUID("bios", spec.Name))
	spec.InstanceUuid = cmp.Or(spec.InstanceUuid, derivedUUID("instance", spec.Name))
	assignMACs(spec.Uuid, spec.DeviceChange)
	if spec.Files != nil {
		if fault := b.checkPaths((*datastore).checkProvisioning, spec.Files.VmPathName); fault != nil {
			return fault
		}
		if store := b.datastoreOf(spec.Files.VmPathName); spec.Files.VmPathName == homePath(store.Name, spec.Name)+".vmx" {
			spec.Files.VmPathName = b.files.freeHome(store.Name, spec.Name) + ".vmx"
		}
	}
	if fault := b.checkSpec(nil, spec); fault != nil {
		return fault
	}
	host, fault := b.place(req.Host, filesIn(spec))
	if fault != nil {
		return fault
	}
	req.Host = new(host.Self)
	if req.Pool.Type != b.pool.Type || b.registry.Get(req.Pool) == nil {
		return &types.InvalidArgument{InvalidProperty: "pool"}
	}
	return nil
}

// checkSpec refuses a configuration for self, or for a new VM if self is nil, that breaks the inventory's rules
// or that vcsim would panic on.
func (b *Backend) checkSpec(self *simulator.VirtualMachine, spec *types.VirtualMachineConfigSpec) types.BaseMethodFault {
	for _, other := range b.machines() {
		switch {
		case other == self:
		case other.Name == spec.Name:
			return &types.DuplicateName{Name: spec.Name, Object: other.Self}
		case other.Config.Uuid == spec.Uuid:
			return &types.InvalidArgument{InvalidProperty: "uuid (in use by " + other.Name + ")"}
		}
	}
	unifyDiskUUID(spec)
	for _, option := range spec.ExtraConfig {
		// vcsim takes these as an order to start a container.
		if key := option.GetOptionValue().Key; strings.HasPrefix(key, "RUN.") {
			return &types.InvalidArgument{InvalidProperty: "extraConfig " + key}
		}
	}
	for _, change := range spec.DeviceChange {
		if fault := b.checkDevice(change.GetVirtualDeviceConfigSpec()); fault != nil {
			return fault
		}
	}
	return nil
}

func (b *Backend) checkDevice(change *types.VirtualDeviceConfigSpec) types.BaseMethodFault {
	if change.Device == nil {
		return &types.InvalidArgument{InvalidProperty: "deviceChange.device"}
	}
	nic, ok := change.Device.GetVirtualDevice().Backing.(*types.VirtualEthernetCardNetworkBackingInfo)
	if ok && b.findNetwork(nic.DeviceName) == nil {
		return &types.InvalidArgument{InvalidProperty: "network " + nic.DeviceName}
	}
	disk, ok := diskPath(change.Device)
	if !ok {
		return nil
	}
	// The device of a first-class disk shows its ID, however it was attached.
	device := change.Device.(*types.VirtualDisk)
	if device.VDiskId = nil; b.firstClassAt(disk).ID != "" {
		device.VDiskId = &types.ID{Id: b.firstClassAt(disk).ID}
	}
	check := (*datastore).checkAccessible
	if change.FileOperation == types.VirtualDeviceConfigSpecFileOperationCreate {
		if disk == "" {
			return nil
		}
		check = (*datastore).checkProvisioning
	}
	if fault := b.checkPaths(check, disk); fault != nil {
		return fault
	}
	attaches := change.Operation == types.VirtualDeviceConfigSpecOperationAdd && change.FileOperation == ""
	if attaches && !b.files.exists(disk) {
		return fileNotFound(disk)
	}
	return nil
}
