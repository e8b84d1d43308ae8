package vsphere

import (
	"context"
	"fmt"
	pathpkg "path"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

const diskCapacityKB = 1 << 20

// CreateDisk makes a thin 1 GiB disk, and its directory, at a datastore path. A disk that exists is left alone.
func (s *Session) CreateDisk(ctx context.Context, path string) error {
	return describe(ignore(s.createDisk(ctx, path), &types.FileAlreadyExists{}), "create disk", path)
}

// makeDirectoryFor makes the directory of a disk, and returns its datacenter.
func (s *Session) makeDirectoryFor(ctx context.Context, path string) (*object.Datacenter, error) {
	var dir object.DatastorePath
	if !dir.FromString(path) || pathpkg.Ext(dir.Path) != ".vmdk" {
		return nil, fmt.Errorf("the path does not have the form \"[%s] dir/name.vmdk\"", inventory.Datastore)
	}
	dir.Path = pathpkg.Dir(dir.Path)
	datacenter, err := s.datacenter(ctx)
	if err != nil {
		return nil, err
	}
	_, err = call(ctx, s, func() (struct{}, error) {
		return struct{}{}, object.NewFileManager(s.client).MakeDirectory(ctx, dir.String(), datacenter, true)
	})
	return datacenter, ignore(err, &types.FileAlreadyExists{})
}

func (s *Session) createDisk(ctx context.Context, path string) error {
	datacenter, err := s.makeDirectoryFor(ctx, path)
	if err != nil {
		return err
	}
	spec := &types.FileBackedVirtualDiskSpec{CapacityKb: diskCapacityKB, VirtualDiskSpec: types.VirtualDiskSpec{
		DiskType: string(types.VirtualDiskTypeThin), AdapterType: string(types.VirtualDiskAdapterTypeLsiLogic),
	}}
	_, err = s.runTask(ctx, func() (*object.Task, error) {
		return object.NewVirtualDiskManager(s.client).CreateVirtualDisk(ctx, path, datacenter, spec)
	})
	return err
}

// MoveDisk moves the files of a disk that no running VM holds. Whatever has the old path keeps it.
func (s *Session) MoveDisk(ctx context.Context, from, to string) error {
	datacenter, err := s.makeDirectoryFor(ctx, to)
	if err == nil {
		_, err = s.runTask(ctx, func() (*object.Task, error) {
			return object.NewVirtualDiskManager(s.client).MoveVirtualDisk(ctx, from, datacenter, to, datacenter, false)
		})
	}
	return describe(err, "move disk", from)
}

// DeleteDisk deletes a disk's files. A disk that is gone already is no error, and one that a running VM holds is.
func (s *Session) DeleteDisk(ctx context.Context, path string) error {
	datacenter, err := s.datacenter(ctx)
	if err == nil {
		_, err = s.runTask(ctx, func() (*object.Task, error) {
			return object.NewVirtualDiskManager(s.client).DeleteVirtualDisk(ctx, path, datacenter)
		})
	}
	return describe(ignore(err, &types.FileNotFound{}), "delete disk", path)
}

func (s *Session) datacenter(ctx context.Context) (*object.Datacenter, error) {
	ref, err := s.place(ctx, "/"+inventory.Datacenter)
	if err != nil {
		return nil, err
	}
	return object.NewDatacenter(s.client, ref), nil
}

func ignore(err error, harmless types.BaseMethodFault) error {
	if err != nil && fault.Is(err, harmless) {
		return nil
	}
	return err
}
