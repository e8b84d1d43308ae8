package vsphere

import (
	"context"
	"slices"

	"github.com/vmware/govmomi/property"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/vrepro/vrepro/sim/internal/vcenter"
)

// DiskHolders returns the sorted names of the VMs that list a disk, running or not. It reads every VM.
func (s *Session) DiskHolders(ctx context.Context, path string) ([]string, error) {
	vms, err := s.allVMs(ctx, "name", devicesProperty)
	var names []string
	for _, vm := range vms {
		if vm.Config != nil && findDisk(vm.Config.Hardware.Device, path) != nil {
			names = append(names, vm.Name)
		}
	}
	slices.Sort(names)
	return names, describe(err, "find the VMs that list", path)
}

func (s *Session) allVMs(ctx context.Context, properties ...string) ([]mo.VirtualMachine, error) {
	ref, err := s.place(ctx, vcenter.VMFolder)
	if err != nil {
		return nil, err
	}
	return call(ctx, s, func() (vms []mo.VirtualMachine, err error) {
		collector := property.DefaultCollector(s.client)
		var folder mo.Folder
		if err := collector.RetrieveOne(ctx, ref, []string{"childEntity"}, &folder); err != nil {
			return nil, err
		}
		refs := slices.DeleteFunc(folder.ChildEntity, func(child types.ManagedObjectReference) bool { return child.Type != "VirtualMachine" })
		if len(refs) > 0 {
			err = collector.Retrieve(ctx, refs, properties, &vms)
		}
		return vms, err
	})
}
