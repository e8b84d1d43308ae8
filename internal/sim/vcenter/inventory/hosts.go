package inventory

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/vrepro/vrepro/internal/sim/vcenter/wire"
)

// FailHost stops a host and the VMs on it. vCenter goes on showing their last power state. With failover they are
// restarted on another host, as vSphere HA would do.
func (b *Backend) FailHost(name string, failover bool) error {
	host := b.findHost(name)
	if host == nil {
		return fmt.Errorf("there is no host %q", name)
	}
	if failover {
		if err := b.failOver(host); err != nil {
			return err
		}
	}
	b.setConnection(b.admin, host, types.HostSystemConnectionStateNotResponding)
	return nil
}

// RepairHost boots a failed host, whose VMs are then off.
func (b *Backend) RepairHost(name string) error {
	host := b.findHost(name)
	if host == nil || stateOf(host) != HostFailed {
		return fmt.Errorf("there is no failed host %q", name)
	}
	for _, vm := range b.machinesOn(host) {
		if isRunning(vm) {
			if _, fault := b.await(vm.PowerOffVMTask(b.admin, &types.PowerOffVM_Task{})); fault != nil {
				return b.faultError(fault)
			}
		}
	}
	b.setConnection(b.admin, host, types.HostSystemConnectionStateConnected)
	return nil
}

// failOver leaves a VM down if no other host mounts its datastores.
func (b *Backend) failOver(host *simulator.HostSystem) error {
	if b.usableHost(host, nil) == nil {
		return fmt.Errorf("no other host is connected, to which the VMs of %s could fail over", host.Name)
	}
	for _, vm := range b.machinesOn(host) {
		if spare := b.usableHost(host, filesOf(vm)); spare != nil && isRunning(vm) {
			b.move(b.admin, vm, spare)
			b.reboot(b.admin, vm)
		}
	}
	return nil
}

// hosts are sorted by name.
func (b *Backend) hosts() (hosts []*simulator.HostSystem) {
	for _, ref := range b.cluster.Host {
		if host, ok := b.registry.Get(ref).(*simulator.HostSystem); ok {
			hosts = append(hosts, host)
		}
	}
	slices.SortFunc(hosts, func(a, b *simulator.HostSystem) int { return cmp.Compare(a.Name, b.Name) })
	return hosts
}

func (b *Backend) findHost(name string) *simulator.HostSystem {
	host, _ := b.registry.FindByName(name, b.cluster.Host).(*simulator.HostSystem)
	return host
}

func (b *Backend) hostOf(vm *simulator.VirtualMachine) *simulator.HostSystem {
	return b.registry.Get(*vm.Runtime.Host).(*simulator.HostSystem)
}

// usableHost returns the first host that takes a VM with those files, or nil. It passes over except, which may be nil.
func (b *Backend) usableHost(except *simulator.HostSystem, files vmFiles) *simulator.HostSystem {
	for _, host := range b.hosts() {
		if host != except && stateOf(host) == HostConnected && b.checkMounted(host, files) == nil {
			return host
		}
	}
	return nil
}

func stateOf(host *simulator.HostSystem) HostState {
	switch {
	case host.Runtime.ConnectionState == types.HostSystemConnectionStateNotResponding:
		return HostFailed
	case host.Runtime.ConnectionState == types.HostSystemConnectionStateDisconnected:
		return HostDisconnected
	case host.Runtime.InMaintenanceMode:
		return HostInMaintenance
	}
	return HostConnected
}

func (b *Backend) setConnection(ctx *simulator.Context, host *simulator.HostSystem, state types.HostSystemConnectionState) {
	b.registry.AtomicUpdate(ctx, host, []types.PropertyChange{{Name: "runtime.connectionState", Val: state}})
}

func (b *Backend) setMaintenance(ctx *simulator.Context, host *simulator.HostSystem, on bool) {
	b.registry.AtomicUpdate(ctx, host, []types.PropertyChange{{Name: "runtime.inMaintenanceMode", Val: on}})
}

// addHost also mounts the first datastore.
func (b *Backend) addHost(ctx *simulator.Context, name string) (*simulator.HostSystem, types.BaseMethodFault) {
	if other := b.findHost(name); other != nil {
		return nil, &types.DuplicateName{Name: name, Object: other.Self}
	}
	request := &types.AddHost_Task{Spec: types.HostConnectSpec{HostName: name}, AsConnected: true}
	ref, fault := b.await(b.cluster.AddHostTask(ctx, request))
	if fault != nil {
		return nil, fault
	}
	host := b.registry.Get(ref.(types.ManagedObjectReference)).(*simulator.HostSystem)
	if first := b.findDatastore(Datastore); first != nil {
		b.setMounted(ctx, host, first, true)
	}
	return host, nil
}

func (b *Backend) planHostTask(ctx *simulator.Context, host *simulator.HostSystem, body types.AnyType) taskBody {
	if _, reconnects := body.(*types.ReconnectHost_Task); !reconnects || stateOf(host) == HostFailed {
		if fault := checkReachable(host); fault != nil {
			return failWith(fault)
		}
	}
	switch body.(type) {
	case *types.EnterMaintenanceMode_Task:
		return func() (types.AnyType, types.BaseMethodFault) { return nil, b.enterMaintenance(ctx, host) }
	case *types.Destroy_Task:
		return failWith(&types.NotSupported{})
	}
	return nil
}

// enterMaintenance empties the host, as DRS would. Templates stay.
func (b *Backend) enterMaintenance(ctx *simulator.Context, host *simulator.HostSystem) types.BaseMethodFault {
	vms := b.machinesOn(host)
	if slices.ContainsFunc(vms, func(vm *simulator.VirtualMachine) bool {
		return isRunning(vm) && b.usableHost(host, filesOf(vm)) == nil
	}) {
		return saying(&types.Timedout{}, "Operation timed out.", "The host has running virtual machines, and no other host can take them.")
	}
	for _, vm := range vms {
		if spare := b.usableHost(host, filesOf(vm)); spare != nil && !vm.Config.Template {
			b.move(ctx, vm, spare)
		}
	}
	b.setMaintenance(ctx, host, true)
	return nil
}

func (b *Backend) move(ctx *simulator.Context, vm *simulator.VirtualMachine, to *simulator.HostSystem) {
	from := b.hostOf(vm)
	b.registry.RemoveReference(ctx, from, &from.Vm, vm.Self)
	b.registry.AppendReference(ctx, to, &to.Vm, vm.Self)
	b.registry.AtomicUpdate(ctx, vm, []types.PropertyChange{
		{Name: "runtime.host", Val: new(to.Self)}, {Name: "summary.runtime.host", Val: new(to.Self)},
	})
	b.refreshLayout(ctx, vm)
}

// place returns the host that was asked for, or if that is nil any host, provided that it takes a VM with those files.
func (b *Backend) place(wanted *types.ManagedObjectReference, files vmFiles) (*simulator.HostSystem, types.BaseMethodFault) {
	if wanted == nil {
		if host := b.usableHost(nil, files); host != nil {
			return host, nil
		}
		return nil, saying(&types.NoCompatibleHost{}, "No host is compatible with the virtual machine.")
	}
	host, ok := b.registry.Get(*wanted).(*simulator.HostSystem)
	if !ok || !slices.Contains(b.cluster.Host, host.Self) {
		return nil, &types.InvalidArgument{InvalidProperty: "host"}
	}
	return host, cmp.Or(checkTakesVMs(host), b.checkMounted(host, files))
}

func checkReachable(host *simulator.HostSystem) types.BaseMethodFault {
	if state := stateOf(host); state == HostDisconnected || state == HostFailed {
		return saying(&types.HostNotConnected{}, "Unable to communicate with the remote host, since it is disconnected.")
	}
	return nil
}

func checkTakesVMs(host *simulator.HostSystem) types.BaseMethodFault {
	if stateOf(host) == HostInMaintenance {
		return saying(&types.InvalidHostState{Host: &host.Self}, "The operation is not allowed in the current state of the host.")
	}
	return checkReachable(host)
}

// saying gives a fault its messages.
func saying(fault types.BaseMethodFault, texts ...string) types.BaseMethodFault {
	for _, text := range texts {
		message := types.LocalizableMessage{Key: "fault." + wire.FaultName(fault) + ".summary", Message: text}
		fault.GetMethodFault().FaultMessage = append(fault.GetMethodFault().FaultMessage, message)
	}
	return fault
}
