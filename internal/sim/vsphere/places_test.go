package vsphere_test

import (
	"testing"

	"github.com/vmware/govmomi/find"

	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
)

func TestPlacesComeAndGoForGovmomisFinder(t *testing.T) {
	w, ctx := start(t), t.Context()
	s, finder := w.session, find.NewFinder(w.session.Client())
	finder.SetDatacenter(must(finder.DefaultDatacenter(ctx)))
	for parent, lookUp := range map[string]func(string) error{
		inventory.VMFolder:      func(at string) error { return errorOf(finder.Folder(ctx, at)) },
		inventory.ResourcePool:  func(at string) error { return errorOf(finder.ResourcePool(ctx, at)) },
		inventory.NetworkFolder: func(at string) error { return errorOf(finder.Network(ctx, at)) },
	} {
		before, after, other := parent+"/apps", parent+"/renamed", parent+"/other"
		check(t, s.CreatePlace(ctx, before))
		check(t, s.CreatePlace(ctx, other))
		check(t, lookUp(before))
		wantError(t, s.CreatePlace(ctx, before), "exists already")
		wantError(t, s.RenamePlace(ctx, before, "other"), "The name 'other' already exists.")
		wantError(t, s.RenamePlace(ctx, parent+"/aps", "x"), `did you mean "`+before+`"?`)

		check(t, s.RenamePlace(ctx, before, "renamed"))
		wantError(t, lookUp(before), "not found")
		check(t, lookUp(after))
		check(t, s.RemovePlace(ctx, after))
		wantError(t, lookUp(after), "not found")
		wantError(t, s.RenamePlace(ctx, parent, "x"), "not supported")
	}
}

func TestAPlaceThatIsInUseStays(t *testing.T) {
	w, ctx := start(t), t.Context()
	s := w.session
	must(s.Create(ctx, vsphere.VMSpec{Name: "node"}))
	wantError(t, s.RemovePlace(ctx, inventory.VMFolder+"/node"), "unknown folder")
	wantError(t, s.CreatePlace(ctx, inventory.VMFolder+"/a/b"), "unknown folder")
	check(t, s.CreatePlace(ctx, inventory.VMFolder+"/a"))
	check(t, s.CreatePlace(ctx, inventory.VMFolder+"/a/b"))
	wantError(t, s.RemovePlace(ctx, inventory.VMFolder+"/a"), "is in use")

	check(t, s.RenamePlace(ctx, inventory.NetworkFolder+"/"+inventory.Network, "vlan"))
	wantError(t, s.RemovePlace(ctx, inventory.NetworkFolder+"/vlan"), "is in use")
	wantError(t, errorOf(s.Create(ctx, vsphere.VMSpec{Name: "late"})), "network "+inventory.Network)
}
