package play

import (
	"context"

	"github.com/vrepro/vrepro/scenarios/internal/format"
)

func (p *Player) inventoryStep(ctx context.Context, s format.InventorySteps) error {
	switch {
	case s.PowerOn != nil:
		return p.world.VCenter().PowerOn(ctx, *s.PowerOn)
	case s.PowerOff != nil:
		return p.world.VCenter().PowerOff(ctx, *s.PowerOff)
	case s.DestroyVM != nil:
		return p.world.VCenter().Destroy(ctx, *s.DestroyVM)
	case s.RenameVM != nil:
		return p.world.VCenter().Rename(ctx, s.RenameVM.VM, s.RenameVM.To)
	case s.ResetVM != nil:
		return p.world.VCenter().Reset(ctx, *s.ResetVM)
	case s.UnregisterVM != nil:
		return p.world.VCenter().Unregister(ctx, *s.UnregisterVM)
	case s.RegisterVM != nil:
		return p.world.VCenter().Register(ctx, *s.RegisterVM)
	case s.MigrateVM != nil:
		return p.world.VCenter().Migrate(ctx, s.MigrateVM.VM, s.MigrateVM.To)
	case s.Snapshot != nil && s.Snapshot.Create != "":
		return p.world.VCenter().CreateSnapshot(ctx, s.Snapshot.VM, s.Snapshot.Create)
	case s.Snapshot != nil:
		return p.world.VCenter().RemoveSnapshot(ctx, s.Snapshot.VM, s.Snapshot.Remove)
	case s.Disk != nil:
		return p.changeDisk(ctx, *s.Disk)
	case s.Template != nil:
		return p.changeTemplate(ctx, *s.Template)
	case s.Host != nil:
		return p.changeHost(ctx, *s.Host)
	case s.Datastore != nil:
		return p.world.VCenter().SetDatastore(s.Datastore.State)
	case s.LibraryItem != nil:
		return p.changeLibrary(ctx, *s.LibraryItem)
	}
	return errNoAction
}

func (p *Player) changeLibrary(ctx context.Context, item format.LibraryItem) error {
	switch vcenter := p.world.VCenter(); {
	case item.Add != "":
		return vcenter.AddLibraryItem(ctx, item.Add)
	case item.Delete != "":
		return vcenter.DeleteLibraryItem(ctx, item.Delete)
	default:
		return vcenter.RenameLibraryItem(ctx, item.Rename, item.To)
	}
}

func (p *Player) changeDisk(ctx context.Context, disk format.Disk) error {
	switch vcenter := p.world.VCenter(); {
	case disk.Create != "":
		return vcenter.CreateDisk(ctx, disk.Create)
	case disk.Attach != "":
		return vcenter.AttachDisk(ctx, disk.VM, disk.Attach)
	case disk.Detach != "":
		return vcenter.DetachDisk(ctx, disk.VM, disk.Detach)
	default:
		return vcenter.DeleteDisk(ctx, disk.Delete)
	}
}

func (p *Player) changeTemplate(ctx context.Context, template format.Template) error {
	switch vcenter := p.world.VCenter(); {
	case template.Add != "":
		return vcenter.AddTemplate(ctx, template.Add)
	case template.Mark != "":
		return vcenter.MarkAsTemplate(ctx, template.Mark)
	case template.Unmark != "":
		return vcenter.MarkAsVM(ctx, template.Unmark)
	default:
		return vcenter.DestroyTemplate(ctx, template.Destroy)
	}
}

func (p *Player) changeHost(ctx context.Context, host format.Host) error {
	switch vcenter := p.world.VCenter(); {
	case host.Add != "":
		return vcenter.AddHost(ctx, host.Add)
	case host.Failover:
		return vcenter.FailOver(host.Name)
	default:
		return vcenter.SetHost(ctx, host.Name, host.State)
	}
}
