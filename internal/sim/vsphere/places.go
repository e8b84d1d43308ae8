package vsphere

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
	"github.com/vrepro/vrepro/internal/suggest"
)

// CreatePlace makes the folder, resource pool or network with an inventory path. Its parent decides which.
func (s *Session) CreatePlace(ctx context.Context, at string) error {
	parent, err := s.findPlace(ctx, path.Dir(at))
	switch name := path.Base(at); {
	case err != nil:
	case path.Dir(at) == inventory.NetworkFolder:
		err = s.addPortGroup(ctx, name)
	case parent.Type == "ResourcePool":
		_, err = object.NewResourcePool(s.client, parent).Create(ctx, name, types.DefaultResourceConfigSpec())
	default:
		_, err = object.NewFolder(s.client, parent).CreateFolder(ctx, name)
	}
	if err != nil && fault.Is(err, &types.DuplicateName{}) {
		return fmt.Errorf("%s exists already", at)
	}
	return describe(err, "create", at)
}

func (s *Session) addPortGroup(ctx context.Context, name string) error {
	host, err := s.place(ctx, clusterPath+"/"+inventory.FirstHost)
	if err != nil {
		return err
	}
	networks, err := object.NewHostSystem(s.client, host).ConfigManager().NetworkSystem(ctx)
	if err != nil {
		return err
	}
	return networks.AddPortGroup(ctx, types.HostPortGroupSpec{Name: name, VswitchName: "vSwitch0"})
}

// RenamePlace renames a folder, a resource pool or a network. What is in it or on it stays.
func (s *Session) RenamePlace(ctx context.Context, at, to string) error {
	return s.onPlace(ctx, "rename", at, func(place object.Common) (*object.Task, error) { return place.Rename(ctx, to) })
}

// RemovePlace removes an empty folder, a network that no VM is on, or a resource pool, whose VMs move to its parent.
func (s *Session) RemovePlace(ctx context.Context, at string) error {
	return s.onPlace(ctx, "remove", at, func(place object.Common) (*object.Task, error) { return place.Destroy(ctx) })
}

func (s *Session) onPlace(ctx context.Context, action, at string, start func(object.Common) (*object.Task, error)) error {
	ref, err := s.findPlace(ctx, at)
	if err == nil {
		_, err = s.runTask(ctx, func() (*object.Task, error) { return start(object.NewCommon(s.client, ref)) })
	}
	return describe(err, action, at)
}

// findPlace remembers nothing, since places come and go. It never returns a VM.
func (s *Session) findPlace(ctx context.Context, at string) (types.ManagedObjectReference, error) {
	found, err := call(ctx, s, func() (object.Reference, error) { return object.NewSearchIndex(s.client).FindByInventoryPath(ctx, at) })
	if err != nil {
		return types.ManagedObjectReference{}, err
	}
	if found != nil && isPlace(found) {
		return found.Reference(), nil
	}
	siblings, _ := find.NewFinder(s.client).ManagedObjectList(ctx, path.Dir(at)+"/*") // They are only for the suggestion.
	var paths []string
	for _, sibling := range siblings {
		if isPlace(sibling.Object) {
			paths = append(paths, sibling.Path)
		}
	}
	return types.ManagedObjectReference{}, suggest.Unknown("folder, resource pool or network", at, paths)
}

func isPlace(entity object.Reference) bool {
	return slices.Contains([]string{"Folder", "ResourcePool", "Network"}, entity.Reference().Type)
}
