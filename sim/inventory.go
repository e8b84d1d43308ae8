package sim

import (
	"context"

	"github.com/vrepro/vrepro/sim/internal/blueprint"
	"github.com/vrepro/vrepro/sim/internal/vsphere"
)

// PowerOn returns the task's fault, if it fails.
func (v *VCenter) PowerOn(ctx context.Context, vm string) error {
	return v.onVM(ctx, vm, (*vsphere.Session).PowerOn)
}

// PowerOff cuts a VM's power.
func (v *VCenter) PowerOff(ctx context.Context, vm string) error {
	return v.onVM(ctx, vm, (*vsphere.Session).PowerOff)
}

// Destroy deletes a powered-off VM, and the disks that it lists and no running VM holds.
func (v *VCenter) Destroy(ctx context.Context, vm string) error {
	return v.onVM(ctx, vm, (*vsphere.Session).Destroy)
}

// Rename gives a VM or a template a new name. Its files keep theirs.
func (v *VCenter) Rename(ctx context.Context, vm, to string) error {
	return v.onVM(ctx, vm, func(s *vsphere.Session, ctx context.Context, vm vsphere.VM) error { return s.Rename(ctx, vm, to) })
}

func (v *VCenter) onVM(ctx context.Context, name string, act func(*vsphere.Session, context.Context, vsphere.VM) error) error {
	return v.inSession(ctx, func(s *vsphere.Session) error {
		vm, err := s.FindVMByName(ctx, name)
		if err != nil {
			return err
		}
		return act(s, ctx, vm)
	})
}

// AddLibraryItem adds an image to a Supervisor's content library.
func (v *VCenter) AddLibraryItem(ctx context.Context, item string) error {
	return v.inSession(ctx, func(s *vsphere.Session) error { return s.AddLibraryItem(ctx, blueprint.Library, item) })
}

// RenameLibraryItem renames an image in a Supervisor's content library.
func (v *VCenter) RenameLibraryItem(ctx context.Context, item, to string) error {
	return v.inSession(ctx, func(s *vsphere.Session) error { return s.RenameLibraryItem(ctx, blueprint.Library, item, to) })
}

// DeleteLibraryItem deletes an image from a Supervisor's content library.
func (v *VCenter) DeleteLibraryItem(ctx context.Context, item string) error {
	return v.inSession(ctx, func(s *vsphere.Session) error { return s.DeleteLibraryItem(ctx, blueprint.Library, item) })
}
