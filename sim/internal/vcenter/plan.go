package vcenter

import (
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// planTask returns the body of the task that a call starts, or nil to leave the call to vcsim.
func (b *backend) planTask(ctx *simulator.Context, object mo.Reference, method *simulator.Method) taskBody {
	if target := namedTarget(method.Body); target != "" {
		b.taskTarget = target
	}
	if vm, ok := object.(*simulator.VirtualMachine); ok {
		return b.planVMTask(ctx, vm, method.Body)
	}
	switch req := method.Body.(type) {
	case *types.CreateVM_Task:
		return failWith(b.prepareCreate(req))
	case *types.PowerOnMultiVM_Task:
		return failWith(b.checkPowerOnAll(req.Vm))
	case *types.CreateVirtualDisk_Task:
		return failWith(checkPaths(req.Name))
	case *types.DeleteVirtualDisk_Task:
		return failWith(b.checkUnlocked(req.Name))
	case *types.DeleteDatastoreFile_Task:
		return failWith(b.checkUnlocked(req.Name))
	case *types.MoveVirtualDisk_Task:
		return failWith(b.checkUnlocked(req.SourceName, req.DestName))
	case *types.MoveDatastoreFile_Task:
		return failWith(b.checkUnlocked(req.SourceName, req.DestinationName))
	}
	return nil
}

func (b *backend) planVMTask(ctx *simulator.Context, vm *simulator.VirtualMachine, body types.AnyType) taskBody {
	switch req := body.(type) {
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

// namedTarget returns the target of a task that is not about the object called.
func namedTarget(body types.AnyType) string {
	switch req := body.(type) {
	case *types.CloneVM_Task:
		return req.Name
	case *types.CreateVM_Task:
		return req.Config.Name
	case *types.CreateVirtualDisk_Task:
		return canonicalPath(req.Name)
	case *types.DeleteVirtualDisk_Task:
		return canonicalPath(req.Name)
	case *types.DeleteDatastoreFile_Task:
		return canonicalPath(req.Name)
	}
	return ""
}
