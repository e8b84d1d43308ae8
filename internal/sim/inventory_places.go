package sim

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
)

// CheckPlace returns an error unless an inventory path can be that of a folder, a resource pool or a network that a user made.
func CheckPlace(at string) error {
	nested := strings.HasPrefix(at, inventory.VMFolder+"/") || strings.HasPrefix(at, inventory.ResourcePool+"/")
	if at != path.Clean(at) || strings.ContainsAny(at, `\%`) || !nested && path.Dir(at) != inventory.NetworkFolder {
		return fmt.Errorf("%q is not the path of a folder (%s/NAME), a resource pool (%s/NAME) or a network (%s/NAME)",
			at, inventory.VMFolder, inventory.ResourcePool, inventory.NetworkFolder)
	}
	return nil
}

// CreatePlace makes the folder, resource pool or network with an inventory path.
func (v *VCenter) CreatePlace(ctx context.Context, at string) error {
	return v.atPlace(ctx, at, func(s *vsphere.Session) error { return s.CreatePlace(ctx, at) })
}

// RenamePlace gives one a new name.
func (v *VCenter) RenamePlace(ctx context.Context, at, to string) error {
	return v.atPlace(ctx, at, func(s *vsphere.Session) error { return s.RenamePlace(ctx, at, to) })
}

// RemovePlace removes one.
func (v *VCenter) RemovePlace(ctx context.Context, at string) error {
	return v.atPlace(ctx, at, func(s *vsphere.Session) error { return s.RemovePlace(ctx, at) })
}

func (v *VCenter) atPlace(ctx context.Context, at string, act func(*vsphere.Session) error) error {
	if err := CheckPlace(at); err != nil {
		return err
	}
	return v.inSession(ctx, act)
}
