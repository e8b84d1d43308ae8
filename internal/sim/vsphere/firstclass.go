package vsphere

import (
	"context"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

const datastoreFolder = "/" + inventory.Datacenter + "/datastore/"

// CreateVolume makes a first-class disk that outlives any VM, and returns its ID. One name gives one disk.
func (s *Session) CreateVolume(ctx context.Context, datastore, name string) (string, error) {
	result, err := s.onDatastore(ctx, datastore, func(datastore types.ManagedObjectReference) (types.ManagedObjectReference, error) {
		backing := &types.VslmCreateSpecDiskFileBackingSpec{}
		backing.Datastore = datastore
		reply, err := methods.CreateDisk_Task(ctx, s.client, &types.CreateDisk_Task{
			This: *s.client.ServiceContent.VStorageObjectManager,
			Spec: types.VslmCreateSpec{Name: name, KeepAfterDeleteVm: new(true), CapacityInMB: diskCapacityKB >> 10, BackingSpec: backing},
		})
		if err != nil {
			return types.ManagedObjectReference{}, err
		}
		return reply.Returnval, nil
	})
	created, ok := result.(types.VStorageObject)
	if err == nil && !ok {
		err = errNoResult
	}
	return created.Config.Id.Id, describe(err, "create volume", name)
}

// DeleteVolume deletes a first-class disk. One that is gone already is no error, and one that any VM lists is.
func (s *Session) DeleteVolume(ctx context.Context, id string) error {
	_, err := s.onDatastore(ctx, inventory.Datastore, func(datastore types.ManagedObjectReference) (types.ManagedObjectReference, error) {
		reply, err := methods.DeleteVStorageObject_Task(ctx, s.client, &types.DeleteVStorageObject_Task{
			This: *s.client.ServiceContent.VStorageObjectManager, Id: types.ID{Id: id}, Datastore: datastore,
		})
		if err != nil {
			return types.ManagedObjectReference{}, err
		}
		return reply.Returnval, nil
	})
	return describe(ignore(err, &types.NotFound{}), "delete volume", id)
}

// AttachVolume attaches a first-class disk that no VM lists.
func (s *Session) AttachVolume(ctx context.Context, vm VM, id string) error {
	_, err := s.onDatastore(ctx, inventory.Datastore, func(datastore types.ManagedObjectReference) (types.ManagedObjectReference, error) {
		reply, err := methods.AttachDisk_Task(ctx, s.client, &types.AttachDisk_Task{This: vm.ref, DiskId: types.ID{Id: id}, Datastore: datastore})
		if err != nil {
			return types.ManagedObjectReference{}, err
		}
		return reply.Returnval, nil
	})
	return vmError(err, "attach volume "+id+" to", vm.Name)
}

// DetachVolume detaches a first-class disk that the VM lists.
func (s *Session) DetachVolume(ctx context.Context, vm VM, id string) error {
	_, err := s.runTask(ctx, func() (*object.Task, error) {
		reply, err := methods.DetachDisk_Task(ctx, s.client, &types.DetachDisk_Task{This: vm.ref, DiskId: types.ID{Id: id}})
		if err != nil {
			return nil, err
		}
		return object.NewTask(s.client, reply.Returnval), nil
	})
	return vmError(err, "detach volume "+id+" from", vm.Name)
}

// onDatastore runs the task that start returns. Like CNS, this vCenter finds an existing disk by its ID, whichever datastore is named.
func (s *Session) onDatastore(
	ctx context.Context, name string, start func(datastore types.ManagedObjectReference) (types.ManagedObjectReference, error),
) (types.AnyType, error) {
	datastore, err := s.place(ctx, datastoreFolder+name)
	if err != nil {
		return nil, err
	}
	return s.runTask(ctx, func() (*object.Task, error) {
		started, err := start(datastore)
		return object.NewTask(s.client, started), err
	})
}
