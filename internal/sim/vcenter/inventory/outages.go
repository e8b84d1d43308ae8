package inventory

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// Track makes a change that no call asks for, and returns the BIOS UUIDs of the VMs that it has touched.
func (b *Backend) Track(change func(*Backend) error) ([]string, error) {
	before := b.state.Load()
	err := change(b)
	b.tasks.settle()
	b.refreshVMs()
	return changedVMs(before, b.state.Load()), err
}

// SetDatastore puts a datastore in a state.
func (b *Backend) SetDatastore(name string, state DatastoreState) error {
	store := b.findDatastore(name)
	if store == nil {
		return fmt.Errorf("there is no datastore %q", name)
	}
	if !slices.Contains(DatastoreStates(), state) {
		return fmt.Errorf("a datastore has no state %q", state)
	}
	store.state = state
	free, mode := store.Summary.Capacity, types.DatastoreSummaryMaintenanceModeStateNormal
	switch state {
	case DatastoreFull:
		free = 0
	case DatastoreInMaintenance:
		mode = types.DatastoreSummaryMaintenanceModeStateInMaintenance
	}
	b.registry.AtomicUpdate(b.admin, store.Datastore, []types.PropertyChange{
		{Name: "summary.freeSpace", Val: free},
		{Name: "summary.maintenanceMode", Val: string(mode)},
		{Name: "summary.accessible", Val: state != DatastoreInaccessible},
	})
	return nil
}

// checkAccessible reports why the datastore's files cannot be reached.
func (d *datastore) checkAccessible() types.BaseMethodFault {
	if d.state != DatastoreInaccessible {
		return nil
	}
	fault := &types.InaccessibleDatastore{InvalidDatastore: types.InvalidDatastore{Datastore: &d.Self, Name: d.Name}}
	return saying(fault, fmt.Sprintf("Datastore '%s' is not accessible. No connected and accessible host is attached to this datastore.", d.Name))
}

// checkSpace reports why what is on the datastore cannot grow.
func (d *datastore) checkSpace() types.BaseMethodFault {
	if d.state == DatastoreFull {
		return saying(&types.NoDiskSpace{Datastore: d.Name}, fmt.Sprintf("Insufficient disk space on datastore '%s'.", d.Name))
	}
	return d.checkAccessible()
}

// checkProvisioning reports why the datastore takes no new VM or disk.
func (d *datastore) checkProvisioning() types.BaseMethodFault {
	if d.state == DatastoreInMaintenance {
		return saying(&types.InvalidDatastoreState{DatastoreName: d.Name}, "The operation is not allowed in the current state of the datastore.")
	}
	return d.checkSpace()
}

// checkManageable reports why vCenter can do nothing with a VM.
func (b *Backend) checkManageable(vm *simulator.VirtualMachine) types.BaseMethodFault {
	if fault := checkReachable(b.hostOf(vm)); fault != nil {
		return fault
	}
	return b.homeOf(vm).checkAccessible()
}

func (b *Backend) connectionOf(vm *simulator.VirtualMachine) types.VirtualMachineConnectionState {
	switch {
	case checkReachable(b.hostOf(vm)) != nil:
		return types.VirtualMachineConnectionStateDisconnected
	case b.homeOf(vm).state == DatastoreInaccessible:
		return types.VirtualMachineConnectionStateInaccessible
	}
	return types.VirtualMachineConnectionStateConnected
}

// isUnreadable reports whether a BIOS or instance UUID is that of a VM on an inaccessible datastore.
func (b *Backend) isUnreadable(uuid string) bool {
	for _, store := range b.datastores {
		if store.state == DatastoreInaccessible && slices.ContainsFunc(b.machines(), func(vm *simulator.VirtualMachine) bool {
			return b.homeOf(vm) == store && (strings.EqualFold(vm.Config.Uuid, uuid) || strings.EqualFold(vm.Config.InstanceUuid, uuid))
		}) {
			return true
		}
	}
	return false
}

// executes tells the truth where vCenter shows the last power state of a VM whose host has failed.
func (b *Backend) executes(vm *simulator.VirtualMachine) bool {
	return isRunning(vm) && stateOf(b.hostOf(vm)) != HostFailed
}

// screen applies outages to the calls that start no task, passes them to intercept, and notes an unregistration.
func (b *Backend) screen(ctx *simulator.Context, method *simulator.Method) (mo.Reference, types.BaseMethodFault) {
	switch req := method.Body.(type) {
	case *types.FindByUuid:
		// The UUIDs are in the configuration file, which cannot be read.
		if req.VmSearch && b.isUnreadable(req.Uuid) {
			req.Uuid = "unreadable"
		}
	case *types.MarkAsTemplate, *types.MarkAsVirtualMachine, *types.RebootGuest, *types.ShutdownGuest:
		if vm, ok := b.registry.Get(method.This).(*simulator.VirtualMachine); ok && ctx.Session != nil {
			if fault := b.checkManageable(vm); fault != nil {
				return nil, fault
			}
		}
	}
	handler, fault := b.intercept(ctx, method)
	if _, unregisters := method.Body.(*types.UnregisterVM); unregisters && fault == nil && ctx.Session != nil {
		if vm, ok := b.registry.Get(method.This).(*simulator.VirtualMachine); ok && !isRunning(vm) {
			b.keepUnregistered(vm)
		}
	}
	return handler, fault
}
