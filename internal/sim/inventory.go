package sim

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/vrepro/vrepro/internal/sim/blueprint"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
	"github.com/vrepro/vrepro/internal/suggest"
)

// PowerOn returns the task's fault, if it fails.
func (v *VCenter) PowerOn(ctx context.Context, vm string) error {
	return v.onVM(ctx, vm, (*vsphere.Session).PowerOn)
}

// PowerOff cuts a VM's power.
func (v *VCenter) PowerOff(ctx context.Context, vm string) error {
	return v.onVM(ctx, vm, (*vsphere.Session).PowerOff)
}

// Reset restarts a running VM at once.
func (v *VCenter) Reset(ctx context.Context, vm string) error {
	return v.onVM(ctx, vm, (*vsphere.Session).Reset)
}

// Destroy deletes a powered-off VM, and the plain disks that it lists and no running VM holds.
func (v *VCenter) Destroy(ctx context.Context, vm string) error {
	return v.onVM(ctx, vm, (*vsphere.Session).Destroy)
}

// Unregister removes a powered-off VM from the inventory, and keeps its files.
func (v *VCenter) Unregister(ctx context.Context, vm string) error {
	return v.onVM(ctx, vm, (*vsphere.Session).Unregister)
}

// Register brings back a VM that was unregistered, with its UUIDs and disks.
func (v *VCenter) Register(ctx context.Context, vm string) error {
	record := VM{Name: vm}
	for _, unregistered := range v.Inventory().Unregistered {
		if unregistered.Name == vm {
			record = unregistered
		}
	}
	return v.inSession(ctx, func(s *vsphere.Session) error { return s.Register(ctx, record.ConfigFile(), vm) })
}

// Configure sets keys of a VM's or a template's extraConfig. An empty value removes one.
func (v *VCenter) Configure(ctx context.Context, vm string, extraConfig map[string]string) error {
	return v.onVM(ctx, vm, func(s *vsphere.Session, ctx context.Context, vm vsphere.VM) error {
		return s.Configure(ctx, vm, extraConfig)
	})
}

// Rename gives a VM or a template a new name. Its files keep theirs.
func (v *VCenter) Rename(ctx context.Context, vm, to string) error {
	return v.onVM(ctx, vm, func(s *vsphere.Session, ctx context.Context, vm vsphere.VM) error { return s.Rename(ctx, vm, to) })
}

func (v *VCenter) onVM(ctx context.Context, name string, act func(*vsphere.Session, context.Context, vsphere.VM) error) error {
	return v.inSession(ctx, func(s *vsphere.Session) error {
		vm, err := s.FindVMByName(ctx, name)
		if i := slices.IndexFunc(v.VMs(), func(vm VM) bool { return vm.Name == name }); i >= 0 && vsphere.IsNotFound(err) {
			vm, err = s.FindVM(ctx, v.VMs()[i].UUID) // It is in another folder.
		}
		if vsphere.IsNotFound(err) {
			var names []string
			for _, other := range v.VMs() {
				names = append(names, other.Name)
			}
			return errors.Join(err, suggest.Check("VM", name, names))
		}
		if err != nil {
			return err
		}
		return act(s, ctx, vm)
	})
}

// AddTemplate makes a template. Its first name says which Kubernetes version its clones run, as in fixtures.ImageName.
func (v *VCenter) AddTemplate(ctx context.Context, name string) error {
	return v.inSession(ctx, func(s *vsphere.Session) error {
		// A template that was renamed keeps the UUIDs that come with its old name.
		made := strconv.Itoa(len(v.Tasks()))
		vm, err := s.Create(ctx, vsphere.VMSpec{
			Name: name, UUID: component.StableUUID("bios", name, made), InstanceUUID: component.StableUUID("instance", name, made),
			GuestInfo: map[string]string{component.ImageKey: name},
		})
		if err != nil {
			return err
		}
		return s.MarkAsTemplate(ctx, vm)
	})
}

// MarkAsTemplate turns a powered-off VM into a template.
func (v *VCenter) MarkAsTemplate(ctx context.Context, vm string) error {
	return v.onVM(ctx, vm, (*vsphere.Session).MarkAsTemplate)
}

// MarkAsVM turns a template into a powered-off VM.
func (v *VCenter) MarkAsVM(ctx context.Context, template string) error {
	return v.onTemplate(ctx, template, (*vsphere.Session).MarkAsVM)
}

// DestroyTemplate is Destroy, but refuses what is not a template.
func (v *VCenter) DestroyTemplate(ctx context.Context, template string) error {
	return v.onTemplate(ctx, template, (*vsphere.Session).Destroy)
}

func (v *VCenter) onTemplate(ctx context.Context, name string, act func(*vsphere.Session, context.Context, vsphere.VM) error) error {
	var templates []string
	for _, vm := range v.VMs() {
		if vm.Template {
			templates = append(templates, vm.Name)
		}
	}
	if err := suggest.Check("template", name, templates); err != nil {
		return err
	}
	return v.onVM(ctx, name, act)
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
