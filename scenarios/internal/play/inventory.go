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
