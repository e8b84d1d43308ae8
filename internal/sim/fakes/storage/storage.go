package storage

import (
	"slices"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/storage/attachdetach"
	"github.com/vrepro/vrepro/internal/sim/fakes/storage/binding"
	"github.com/vrepro/vrepro/internal/sim/fakes/storage/guestcsi"
	"github.com/vrepro/vrepro/internal/sim/fakes/storage/intree"
	"github.com/vrepro/vrepro/internal/sim/fakes/storage/vanillacsi"
)

// Register adds the volume controllers to a controller manager, from whose Start it is called.
func Register(env *component.Env) (err error) {
	binding.Register(env)
	var vSphere attachdetach.Plugin
	if env.Flavour == fixtures.Plain && env.Cluster != env.Management() {
		if vSphere, err = intree.Register(env); err != nil {
			return err
		}
	}
	attachdetach.Register(env, vSphere)
	return nil
}

// Decisions are those that a controller manager needs for Register.
func Decisions() []component.Decision {
	return slices.Concat(attachdetach.Decisions(), intree.Decisions())
}

// GuestCSI is the CSI controller of a Supervisor's workload cluster.
func GuestCSI() component.Component { return guestcsi.Component() }

// VanillaCSI is the CSI controller of a workload cluster that talks to vCenter itself.
func VanillaCSI() component.Component { return vanillacsi.Component() }
