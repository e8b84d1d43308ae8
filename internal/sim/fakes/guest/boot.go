package guest

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

const (
	addressAfter = 20 * time.Second
	bootedAfter  = 60 * time.Second
	// kubeadm asks etcd again for this long before it gives up.
	etcdPatience, etcdRetry = 2 * time.Minute, 15 * time.Second
)

// system is one VM's disk and memory.
type system struct {
	Hostname              string
	FirstAddress, Address string
	// HasNetwork says that a network plugin has written its configuration.
	HasNetwork bool
	// firstBoot is replaced whole, never changed, because forks share its files.
	firstBoot
	session
}

// session is what a guest loses when it stops.
type session struct {
	Boots     int
	PoweredOn time.Time
	// faults are positions in State.faults.
	faults []int
	// Stage is how much of the boot is done.
	Stage time.Duration
	// JoinDeadline is set while kubeadm waits for etcd.
	JoinDeadline time.Time
	// PodsStarted stays true when the kubelet stops, because its containers run on.
	PodsStarted bool
}

// powerOn begins a boot.
func (g *Guests) powerOn(vm inventory.VM, guest *system) {
	given := readMetadata(vm)
	guest.Hostname = cmp.Or(guest.Hostname, given.Hostname, vm.Name)
	guest.session = session{Boots: vm.Boots, PoweredOn: g.bed.Engine.Now(), faults: g.state.faults.draw(vm.Name)}
	if i := g.state.faults.last(guest, NewAddress); i >= 0 {
		g.state.faults.strike(guest, NewAddress)
		g.lease(guest, g.state.faults[i].Address)
	} else if guest.Address == "" {
		g.lease(guest, given.staticAddress())
	}
}

// lease gives the guest the address, or the next from DHCP if that is empty.
func (g *Guests) lease(guest *system, address string) {
	if address == "" {
		g.state.Addresses++
		address = fmt.Sprintf("127.10.%d.%d", g.state.Addresses/250%250, 1+g.state.Addresses%250)
	}
	guest.Address, guest.FirstAddress = address, cmp.Or(guest.FirstAddress, address)
}

// progress advances the boot's stage, and returns how long until the next.
func (g *Guests) progress(guest *system) time.Duration {
	uptime := g.bed.Engine.Now().Sub(guest.PoweredOn)
	if i := g.state.faults.last(guest, SlowBoot); i >= 0 {
		uptime -= g.state.faults[i].Delay
	}
	for _, stage := range []time.Duration{addressAfter, bootedAfter} {
		if guest.Stage < stage && uptime < stage {
			g.state.faults.strike(guest, SlowBoot)
			return stage - uptime
		}
		guest.Stage = max(guest.Stage, stage)
	}
	return 0
}

// errCutOff is why a join fails under NoJoin.
var errCutOff = errors.New("i/o timeout")

// bootstrap runs cloud-init if that is due, and returns how long until it should be tried again.
func (g *Guests) bootstrap(vm inventory.VM, guest *system) time.Duration {
	cutOff := g.state.faults.has(guest, NoJoin)
	if guest.Files != nil && (cutOff || !errors.Is(guest.joinErr, errCutOff)) {
		return 0
	}
	boot := runCloudInit(guestInfo(vm, component.UserDataKey), func(node *nodeConfig) error {
		if g.state.faults.strike(guest, NoJoin) {
			return fmt.Errorf("error execution phase preflight: couldn't validate the identity of the API Server: dial tcp %s:6443: %w", node.ClusterAddress, errCutOff)
		}
		return g.joinEtcd(guest, node)
	})
	if now := g.bed.Engine.Now(); boot.joinErr != nil && !cutOff {
		if guest.JoinDeadline.IsZero() {
			guest.JoinDeadline = now.Add(etcdPatience)
		}
		if now.Before(guest.JoinDeadline) {
			return etcdRetry
		}
	}
	guest.firstBoot, guest.JoinDeadline = boot, time.Time{}
	return 0
}

func (g *Guests) joinEtcd(guest *system, node *nodeConfig) error {
	cluster := g.clusterOf(node)
	if cluster == nil || !node.ControlPlane {
		return nil
	}
	if node.First {
		cluster.Etcd.Reset()
	}
	if err := cluster.Etcd.Add(guest.Hostname, guest.Address); err != nil {
		return fmt.Errorf("error execution phase check-etcd: %w", err)
	}
	return nil
}

// RerunCloudInit runs a guest's bootstrap data again.
func (g *Guests) RerunCloudInit(vm inventory.VM) error {
	guest := g.state.ByUUID[vm.UUID]
	switch {
	case !vm.PoweredOn || guest.Stage < bootedAfter:
		return fmt.Errorf("%s has not booted", vm.Name)
	case guest.Node != nil:
		return fmt.Errorf("%s has already joined its cluster", vm.Name)
	}
	guest.firstBoot = firstBoot{}
	g.state.ByUUID[vm.UUID] = guest
	g.Changed(vm.UUID)
	return nil
}
