package sim

import (
	"errors"
	"fmt"
	"net/netip"
	"path"
	"slices"

	"github.com/vrepro/vrepro/internal/sim/fakes/guest"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
	"github.com/vrepro/vrepro/internal/suggest"
)

// GuestFault puts the operating systems of some VMs into a condition.
type GuestFault = guest.Fault

// GuestCondition is healthy, no-address, new-address, no-join, no-heartbeat, no-pull or slow-boot.
type GuestCondition = guest.Condition

// CheckGuestFault returns an error, with a suggestion, if the fault makes no sense.
func CheckGuestFault(f GuestFault) error {
	conditions := []GuestCondition{guest.Healthy, guest.NoAddress, guest.NewAddress, guest.NoJoin, guest.NoHeartbeat, guest.NoPull, guest.SlowBoot}
	_, patternErr := path.Match(f.VMs, "")
	address, _ := netip.ParseAddr(inventory.GuestAddress(f.Address))
	switch {
	case !slices.Contains(conditions, f.Condition):
		return suggest.Check("guest condition", f.Condition, conditions)
	case f.VMs == "" || patternErr != nil:
		return fmt.Errorf("%q is neither a VM's name nor a glob such as shop-md-0-*", f.VMs)
	case f.Boots < 0:
		return errors.New("boots cannot be negative")
	case f.Boots > 0 && f.Condition == guest.Healthy:
		return errors.New(`healing is at once; leave out "boots"`)
	case (f.Delay > 0) != (f.Condition == guest.SlowBoot):
		return errors.New(`slow-boot needs a "delay", and no other condition has one`)
	case f.Address != "" && f.Condition != guest.NewAddress:
		return errors.New(`only new-address has an "address"`)
	case f.Address != "" && (!address.Is4() || !address.IsLoopback()):
		return fmt.Errorf("%q is not an address in 127.0.0.0/8, where all simulated addresses are", f.Address)
	}
	return nil
}

// InjectGuestFault applies a fault to the matching VMs, and to those that are made later.
func (w *World) InjectGuestFault(fault GuestFault) error {
	if err := CheckGuestFault(fault); err != nil {
		return err
	}
	fault.Address = inventory.GuestAddress(fault.Address)
	w.guests.Inject(fault)
	w.invariants.stale = true
	return nil
}

// RerunCloudInit runs the bootstrap data again on a VM that has booted and failed to join. It does not wait.
func (w *World) RerunCloudInit(vm string) error {
	return w.inGuest(vm, w.guests.RerunCloudInit)
}

// RenewCertificates runs `kubeadm certs renew all` on a control plane node's VM, and restarts its static pods.
func (w *World) RenewCertificates(vm string) error { return w.inGuest(vm, w.guests.RenewCertificates) }

func (w *World) inGuest(vm string, run func(inventory.VM) error) error {
	var names []string
	for _, candidate := range w.bed.VCenter.VMs() {
		if candidate.Name == vm {
			return run(candidate)
		}
		names = append(names, candidate.Name)
	}
	return suggest.Unknown("VM", vm, names)
}

// EtcdMember is a member of a workload cluster's etcd.
type EtcdMember struct {
	// Cluster is a "namespace/name".
	Cluster string `json:"cluster"`
	// Name is that of its Node.
	Name string `json:"name"`
	// Address is the one it joined with.
	Address string `json:"address"`
	// Reachable says that it is running at that address.
	Reachable bool `json:"reachable"`
}

// EtcdMembers lists the members of every workload cluster, oldest first.
func (w *World) EtcdMembers() (members []EtcdMember) {
	for _, cluster := range w.bed.Workloads {
		for _, m := range cluster.Etcd.Members() {
			members = append(members, EtcdMember{Cluster: cluster.Name(), Name: m.Name, Address: m.Address, Reachable: m.Reachable})
		}
	}
	return members
}

// RemoveEtcdMember is `etcdctl member remove`, in the cluster that has a member of that name.
func (w *World) RemoveEtcdMember(name string) error {
	var names []string
	for _, cluster := range w.bed.Workloads {
		for _, member := range cluster.Etcd.Members() {
			if member.Name == name {
				w.invariants.stale = true
				return cluster.Etcd.Remove(name)
			}
			names = append(names, member.Name)
		}
	}
	return suggest.Unknown("etcd member", name, names)
}
