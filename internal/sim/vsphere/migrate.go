package vsphere

import (
	"context"
	"fmt"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// Destination is where a VM goes. What is empty stays as it is.
type Destination struct {
	Host, Datastore string
	// Disk is the path of the one disk that goes to Datastore. Without it, the VM and all its disks do.
	Disk string
}

// Migrate moves a VM without stopping it.
func (s *Session) Migrate(ctx context.Context, vm VM, to Destination) error {
	spec, err := s.relocation(ctx, vm, to)
	if err == nil {
		_, err = s.runTask(ctx, func() (*object.Task, error) {
			return s.object(vm).Relocate(ctx, spec, types.VirtualMachineMovePriorityDefaultPriority)
		})
	}
	return vmError(err, "migrate", vm.Name)
}

func (s *Session) relocation(ctx context.Context, vm VM, to Destination) (spec types.VirtualMachineRelocateSpec, _ error) {
	if to.Host != "" {
		host, err := s.place(ctx, clusterPath+"/"+to.Host)
		if err != nil {
			return spec, err
		}
		spec.Host = &host
	}
	if to.Datastore == "" {
		return spec, nil
	}
	datastore, err := s.place(ctx, datastoreFolder+to.Datastore)
	if err != nil || to.Disk == "" {
		spec.Datastore = &datastore
		return spec, err
	}
	content, err := retrieve[mo.VirtualMachine](ctx, s, vm.ref, devicesProperty)
	if err != nil {
		return spec, err
	}
	if content.Config == nil {
		return spec, errNoConfig
	}
	disk := findDisk(content.Config.Hardware.Device, to.Disk)
	if disk == nil {
		return spec, fmt.Errorf("it does not list %s", to.Disk)
	}
	spec.Disk = []types.VirtualMachineRelocateSpecDiskLocator{{DiskId: disk.GetVirtualDevice().Key, Datastore: datastore}}
	return spec, nil
}
