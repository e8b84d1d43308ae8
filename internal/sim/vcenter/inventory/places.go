package inventory

import (
	"fmt"
	"slices"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// NetworkFolder holds the networks.
const NetworkFolder = "/" + Datacenter + "/network"

// planPlaceTask renames or destroys a folder, a resource pool or a network. It returns nil for any other call, and
// where vcsim is right.
func (b *Backend) planPlaceTask(ctx *simulator.Context, object mo.Reference, body types.AnyType) taskBody {
	rename, renames := body.(*types.Rename_Task)
	_, destroys := body.(*types.Destroy_Task)
	kind := object.Reference().Type
	if !renames && !destroys || !slices.Contains([]string{"Folder", "ResourcePool", "Network"}, kind) {
		return nil
	}
	place := object.(mo.Entity)
	siblings, movable := b.siblingsOf(place)
	switch {
	case !movable:
		return failWith(saying(&types.NotSupported{}, "The operation is not supported on the object."))
	case renames:
		return func() (types.AnyType, types.BaseMethodFault) {
			return nil, b.renamePlace(ctx, place, siblings, rename.NewName)
		}
	}
	inUse := saying(&types.ResourceInUse{Name: place.Entity().Name}, fmt.Sprintf("The resource '%s' is in use.", place.Entity().Name))
	switch place := place.(type) {
	case *simulator.Folder:
		if len(place.ChildEntity) > 0 {
			return failWith(inUse) // vcsim would leave its contents without a parent.
		}
	case *mo.Network:
		if slices.ContainsFunc(b.machines(), func(vm *simulator.VirtualMachine) bool { return len(backingsOn(vm, place.Name)) > 0 }) {
			return failWith(inUse)
		}
		return func() (types.AnyType, types.BaseMethodFault) {
			b.removeNetwork(ctx, place)
			return nil, nil
		}
	}
	return nil
}

// siblingsOf reports false for the folders and the pool that vCenter makes itself.
func (b *Backend) siblingsOf(place mo.Entity) ([]types.ManagedObjectReference, bool) {
	if place.Entity().Parent == nil {
		return nil, false
	}
	switch parent := b.registry.Get(*place.Entity().Parent).(type) {
	case *simulator.Folder:
		return parent.ChildEntity, true
	case *simulator.ResourcePool:
		return parent.ResourcePool.ResourcePool, true
	}
	return nil, false
}

func (b *Backend) renamePlace(ctx *simulator.Context, place mo.Entity, siblings []types.ManagedObjectReference, name string) types.BaseMethodFault {
	if !isValidName(name) {
		return &types.InvalidName{Name: name}
	}
	if other := b.registry.FindByName(name, siblings); other != nil && other != place {
		return &types.DuplicateName{Name: name, Object: other.Reference()}
	}
	// A NIC stays on its network, which vcsim knows by name alone.
	if network, ok := place.(*mo.Network); ok {
		for _, vm := range b.machines() {
			ctx.WithLock(vm, func() {
				for _, backing := range backingsOn(vm, network.Name) {
					backing.DeviceName = name
				}
			})
		}
		ctx.WithLock(network, func() { network.Entity().Name, network.Summary.GetNetworkSummary().Name = name, name })
	}
	b.registry.AtomicUpdate(ctx, place, []types.PropertyChange{{Name: "name", Val: name}})
	return nil
}

func (b *Backend) removeNetwork(ctx *simulator.Context, network *mo.Network) {
	datacenter, folder := b.datacenter(), b.registry.Get(*network.Parent).(*simulator.Folder)
	b.registry.RemoveReference(ctx, datacenter, &datacenter.Network, network.Self)
	b.registry.RemoveReference(ctx, folder, &folder.ChildEntity, network.Self)
	b.registry.Remove(ctx, network.Self)
}

func (b *Backend) datacenter() *simulator.Datacenter {
	return b.registry.Get(*b.folder.Parent).(*simulator.Datacenter)
}

func (b *Backend) findNetwork(name string) mo.Entity {
	return b.registry.FindByName(name, b.datacenter().Network)
}

func backingsOn(vm *simulator.VirtualMachine, network string) (backings []*types.VirtualEthernetCardNetworkBackingInfo) {
	for _, nic := range NICs(vm.Config.Hardware.Device) {
		if backing, ok := nic.Backing.(*types.VirtualEthernetCardNetworkBackingInfo); ok && backing.DeviceName == network {
			backings = append(backings, backing)
		}
	}
	return backings
}
