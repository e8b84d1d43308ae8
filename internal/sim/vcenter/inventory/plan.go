package inventory

import (
	"cmp"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// planTask returns the body of the task that a call starts, or nil to leave the call to vcsim.
func (b *Backend) planTask(ctx *simulator.Context, object mo.Reference, method *simulator.Method) taskBody {
	if target := namedTarget(method.Body); target != "" {
		b.taskTarget = target
	}
	switch object := object.(type) {
	case *simulator.VirtualMachine:
		return b.planVMTask(ctx, object, method.Body)
	case *simulator.VirtualMachineSnapshot:
		if vm, ok := b.registry.Get(object.Vm).(*simulator.VirtualMachine); ok {
			b.taskTarget = vm.Name
			return b.planVMTask(ctx, vm, method.Body)
		}
		return failWith(&types.ManagedObjectNotFound{Obj: object.Vm})
	case *simulator.HostSystem:
		return b.planHostTask(ctx, object, method.Body)
	}
	if run := b.planPlaceTask(ctx, object, method.Body); run != nil {
		return run
	}
	switch req := method.Body.(type) {
	case *types.AddHost_Task:
		return func() (types.AnyType, types.BaseMethodFault) {
			host, fault := b.addHost(ctx, req.Spec.HostName)
			if fault != nil {
				return nil, fault
			}
			return host.Self, nil
		}
	case *types.RegisterVM_Task:
		return func() (types.AnyType, types.BaseMethodFault) { return b.registerVM(ctx, req) }
	case *types.CreateDisk_Task:
		return func() (types.AnyType, types.BaseMethodFault) { return b.createFirstClass(req.Spec) }
	case *types.DeleteVStorageObject_Task:
		return func() (types.AnyType, types.BaseMethodFault) { return nil, b.deleteFirstClass(req.Id) }
	case *types.CreateVM_Task:
		return failWith(b.prepareCreate(req))
	case *types.PowerOnMultiVM_Task:
		return failWith(b.checkPowerOnAll(req.Vm))
	case *types.CreateVirtualDisk_Task:
		return failWith(b.checkPaths((*datastore).checkProvisioning, req.Name))
	case *types.DeleteVirtualDisk_Task:
		return failWith(b.checkUnlocked(req.Name))
	case *types.DeleteDatastoreFile_Task:
		return failWith(b.checkUnlocked(req.Name))
	case *types.MoveVirtualDisk_Task:
		return failWith(cmp.Or(b.checkUnlocked(req.SourceName, req.DestName), b.checkPaths((*datastore).checkProvisioning, req.DestName)))
	case *types.MoveDatastoreFile_Task:
		return failWith(b.checkUnlocked(req.SourceName, req.DestinationName))
	}
	return nil
}

func (b *Backend) planVMTask(ctx *simulator.Context, vm *simulator.VirtualMachine, body types.AnyType) taskBody {
	if fault := b.checkManageable(vm); fault != nil {
		return failWith(fault)
	}
	switch req := body.(type) {
	case *types.CreateSnapshot_Task, *types.CreateSnapshotEx_Task:
		b.files.removeSnapshotFiles(vm.Config.Files.VmPathName)
		return failWith(b.homeOf(vm).checkSpace())
	case *types.RemoveSnapshot_Task, *types.RemoveAllSnapshots_Task:
		disownSnapshotFiles(vm)
	case *types.AttachDisk_Task:
		return func() (types.AnyType, types.BaseMethodFault) { return nil, b.attachFirstClass(ctx, vm, req.DiskId) }
	case *types.DetachDisk_Task:
		return func() (types.AnyType, types.BaseMethodFault) { return nil, b.detachFirstClass(ctx, vm, req.DiskId) }
	case *types.Rename_Task:
		return func() (types.AnyType, types.BaseMethodFault) { return nil, b.rename(ctx, vm, req.NewName) }
	case *types.RelocateVM_Task:
		if req.Spec.Host != nil || req.Spec.Datastore != nil || len(req.Spec.Disk) > 0 {
			return func() (types.AnyType, types.BaseMethodFault) { return nil, b.relocate(ctx, vm, &req.Spec) }
		}
	case *types.PowerOnVM_Task:
		return failWith(b.checkPowerOn(vm))
	case *types.ReconfigVM_Task:
		return failWith(b.checkReconfigure(vm, &req.Spec))
	case *types.CloneVM_Task:
		return func() (types.AnyType, types.BaseMethodFault) { return b.clone(ctx, vm, req) }
	case *types.Destroy_Task:
		return func() (types.AnyType, types.BaseMethodFault) { return nil, b.destroy(ctx, vm) }
	case *types.ResetVM_Task:
		return func() (types.AnyType, types.BaseMethodFault) { return nil, b.reset(ctx, vm) }
	}
	return nil
}

// failWith returns a body that fails, or nil if there is no fault.
func failWith(fault types.BaseMethodFault) taskBody {
	if fault == nil {
		return nil
	}
	return func() (types.AnyType, types.BaseMethodFault) { return nil, fault }
}
