package guest

import (
	"path"
	"slices"
	"time"
)

// Condition is a state into which guests can be put.
type Condition string

// The conditions.
const (
	Healthy     Condition = "healthy"
	NoAddress   Condition = "no-address"
	NewAddress  Condition = "new-address"
	NoJoin      Condition = "no-join"
	NoHeartbeat Condition = "no-heartbeat"
	NoPull      Condition = "no-pull"
	SlowBoot    Condition = "slow-boot"
)

// Fault puts guests into a condition.
type Fault struct {
	// VMs is a name or a glob. It also matches VMs that are made later.
	VMs       string
	Condition Condition
	// Boots limits the fault to so many of the next boots, among all the VMs. Zero is now, and until healed.
	Boots int
	// Delay is what SlowBoot adds.
	Delay time.Duration
	// Address is what NewAddress gives. The default is an unused one.
	Address string
	// Struck, if set, is called whenever the fault makes a difference to a guest.
	Struck func()
}

func (f Fault) matches(vm string) bool {
	matches, _ := path.Match(f.VMs, vm) // A malformed pattern matches nothing.
	return matches
}

// faults are in the order given, and only grow, so that a guest can refer to them by position.
type faults []rationed

type rationed struct {
	Fault
	// used counts the boots that it has struck.
	used int
}

// draw returns the positions of the faults that strike a VM's new boot.
func (all faults) draw(vm string) (drawn []int) {
	for i := all.healedAt(vm) + 1; i < len(all); i++ {
		if f := &all[i]; f.matches(vm) && (f.Boots == 0 || f.used < f.Boots) {
			f.used++
			drawn = append(drawn, i)
		}
	}
	return drawn
}

// healedAt is the position of the VM's last healing, or -1.
func (all faults) healedAt(vm string) int {
	for i, f := range slices.Backward(all) {
		if f.Condition == Healthy && f.matches(vm) {
			return i
		}
	}
	return -1
}

// last returns the position of the newest of the guest's faults that has the condition, or -1.
func (all faults) last(guest *system, condition Condition) int {
	for _, i := range slices.Backward(guest.faults) {
		if all[i].Condition == condition {
			return i
		}
	}
	return -1
}

func (all faults) has(guest *system, condition Condition) bool {
	return all.last(guest, condition) >= 0
}

// strike is has, for where the condition is about to take effect.
func (all faults) strike(guest *system, condition Condition) (has bool) {
	for _, i := range guest.faults {
		if all[i].Condition == condition && all[i].Struck != nil {
			all[i].Struck()
		}
	}
	return all.has(guest, condition)
}

// Inject adds a fault, or heals.
func (g *Guests) Inject(fault Fault) {
	position := len(g.state.faults)
	g.state.faults = append(g.state.faults, rationed{Fault: fault})
	for _, vm := range g.bed.VCenter.VMs() {
		guest, known := g.state.ByUUID[vm.UUID]
		if !known || fault.Boots > 0 || !fault.matches(vm.Name) {
			continue
		}
		if fault.Condition == Healthy {
			guest.faults, guest.Address = nil, guest.FirstAddress
		} else {
			guest.faults = append(slices.Clip(guest.faults), position)
		}
		if fault.Condition == NewAddress && vm.PoweredOn {
			g.state.faults.strike(&guest, NewAddress)
			g.lease(&guest, fault.Address)
		}
		g.state.ByUUID[vm.UUID] = guest
		g.Changed(vm.UUID)
	}
}
