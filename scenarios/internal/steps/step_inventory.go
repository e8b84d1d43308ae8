package steps

import (
	"context"

	"github.com/vrepro/vrepro/internal/sim"
)

func inventorySteps() Family {
	return Family{"Folders, resource pools and networks", []Kind{{"inventory", Inventory{}}}}
}

// Inventory creates, renames or removes a folder, a resource pool or a network. Its path says which: a folder is under
// `/dc0/vm`, a pool under `/dc0/host/cluster0/Resources`, and a network in `/dc0/network`. A world starts with only the
// network `VM Network`. A VM keeps its folder, pool and network through a rename.
//
//	inventory: {create: /dc0/vm/kubernetes}
//	inventory: {rename: /dc0/network/VM Network, to: vlan-20}
//	inventory: {remove: /dc0/host/cluster0/Resources/workers}
type Inventory struct {
	// Create is a new path, whose parent exists.
	Create string `yaml:"create,omitempty"`
	// Rename is the present path.
	Rename string `yaml:"rename,omitempty"`
	// To is the new name, without a path.
	To string `yaml:"to,omitempty"`
	// Remove fails for a folder that is not empty, and for a network that a VM is on. A pool's VMs move to its parent.
	Remove string `yaml:"remove,omitempty"`
}

func (s Inventory) check(c *Checker) {
	if !c.require("", oneOf(s.Create != "", s.Rename != "", s.Remove != "") && (s.Rename != "") == (s.To != ""),
		`inventory needs one of "create", "remove", or "rename" with "to"`) {
		return
	}
	if at := s.Create + s.Rename + s.Remove; !placeholder.MatchString(at) {
		c.check("", sim.CheckPlace(at))
	}
	c.newName("to", s.To)
}

func (s Inventory) run(ctx context.Context, r *Runner) error {
	switch vcenter := r.world.VCenter(); {
	case s.Create != "":
		return vcenter.CreatePlace(ctx, s.Create)
	case s.Rename != "":
		return vcenter.RenamePlace(ctx, s.Rename, s.To)
	default:
		return vcenter.RemovePlace(ctx, s.Remove)
	}
}
