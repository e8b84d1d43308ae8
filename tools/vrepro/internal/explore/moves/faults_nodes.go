package moves

import (
	"slices"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/scenarios/compose"
)

func nodeFaults() []Family {
	return []Family{
		{"power-off", 4, powerOff},
		{"reset", 1, reset},
		{"kubelet", 2, kubelet},
		{"snapshot", 2, snapshot},
		{"new-guests", 2, newGuests},
		{"destroy-vm", 1, destroyVM},
	}
}

func powerOff(b *Board) []Move {
	return b.eachNode(func(n node) Move {
		return Move{Steps: []compose.Action{compose.PowerOff(n.inSteps)}, Undo: func() compose.Action {
			vm, exists := b.vm(n.name)
			return when(exists && !vm.PoweredOn, compose.PowerOn(n.inSteps))
		}}
	})
}

func reset(b *Board) []Move {
	return b.eachNode(func(n node) Move { return once("", compose.ResetVM(n.inSteps)) })
}

func kubelet(b *Board) []Move {
	return b.eachNode(func(n node) Move {
		return transient("", compose.Guest{VM: n.inSteps, Condition: "no-heartbeat"}, compose.Guest{VM: n.inSteps, Condition: "healthy"}, "guests")
	})
}

func snapshot(b *Board) []Move {
	return b.eachNode(func(n node) Move {
		return Move{Steps: []compose.Action{compose.Snapshot{VM: n.inSteps, Create: "backup"}}, Undo: func() compose.Action {
			vm, _ := b.vm(n.name)
			return when(len(vm.Snapshots) > 0, compose.Snapshot{VM: n.inSteps, Remove: "backup"})
		}}
	})
}

// newGuests spoils the next boot, and spares the guests that are running.
func newGuests(*Board) (moves []Move) {
	for _, fault := range []compose.Guest{{Condition: "no-address"}, {Condition: "no-join"}, {Condition: "slow-boot", Delay: compose.Duration(15 * time.Minute)}} {
		fault.VM, fault.Boots = "*", 1
		moves = append(moves, transient(string(fault.Condition), fault, compose.Guest{VM: "*", Condition: "healthy"}, "guests"))
	}
	return moves
}

// destroyVM is permanent, so it needs a health check to replace the Machine, and a VM with no data to lose.
func destroyVM(b *Board) (moves []Move) {
	watched := func(name string) bool {
		return slices.ContainsFunc(kube.List[clusterv1.MachineHealthCheck](b.management), func(check *clusterv1.MachineHealthCheck) bool {
			return slices.Contains(check.Status.Targets, name)
		})
	}
	volumes := b.world.VCenter().Inventory().FirstClassDisks
	for _, n := range b.nodes() {
		vm, _ := b.vm(n.name)
		if watched(n.name) && !slices.ContainsFunc(volumes, func(disk sim.FirstClassDisk) bool { return slices.Contains(vm.Disks, disk.Path) }) {
			moves = append(moves, n.aim(Move{Steps: []compose.Action{compose.PowerOff(n.inSteps), compose.DestroyVM(n.inSteps)}}))
		}
	}
	return moves
}
