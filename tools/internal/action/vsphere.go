package action

import (
	"context"

	"github.com/vrepro/vrepro/internal/shell"
	"github.com/vrepro/vrepro/tools/internal/live"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// RemoveDisk takes a disk out of a powered-off VM's configuration and keeps its file.
type RemoveDisk struct {
	onVCenter
	VM   snapshot.VM
	Disk snapshot.Disk
}

// Command implements Action.
func (r RemoveDisk) Command() string {
	return shell.Join("govc", "device.remove", "-vm.uuid", r.VM.UUID, "-keep", r.Disk.Device)
}

// Apply implements Action.
func (r RemoveDisk) Apply(ctx context.Context, env *Env) error {
	if err := r.Prepare(ctx, env); err != nil {
		return err
	}
	return env.vCenter.RemoveDisk(ctx, r.VM, r.Disk.Path)
}

// PowerOn starts a VM.
type PowerOn struct {
	onVCenter
	VM snapshot.VM
}

// Command implements Action.
func (p PowerOn) Command() string {
	return shell.Join("govc", "vm.power", "-on", "-vm.uuid", p.VM.UUID)
}

// Apply implements Action.
func (p PowerOn) Apply(ctx context.Context, env *Env) error {
	if err := p.Prepare(ctx, env); err != nil {
		return err
	}
	return env.vCenter.PowerOn(ctx, p.VM)
}

// RenameItem renames a content library item.
type RenameItem struct {
	onVCenter
	Library  snapshot.Library
	From, To string
}

// Command implements Action.
func (r RenameItem) Command() string {
	return shell.Join("govc", "library.update", "-n", r.To, "/"+r.Library.Name+"/"+r.From)
}

// Apply implements Action.
func (r RenameItem) Apply(ctx context.Context, env *Env) error {
	if err := r.Prepare(ctx, env); err != nil {
		return err
	}
	return env.vCenter.RenameItem(ctx, r.Library.ID, r.From, r.To)
}

// ImportItem uploads an appliance to a content library.
type ImportItem struct {
	onVCenter
	Library   snapshot.Library
	Name      string
	Appliance live.Appliance
}

// Command implements Action.
func (i ImportItem) Command() string {
	return shell.Join("govc", "library.import", "-n", i.Name, "/"+i.Library.Name, i.Appliance.Path)
}

// Apply implements Action.
func (i ImportItem) Apply(ctx context.Context, env *Env) error {
	if err := i.Prepare(ctx, env); err != nil {
		return err
	}
	return env.vCenter.ImportItem(ctx, i.Library.ID, i.Name, i.Appliance)
}
