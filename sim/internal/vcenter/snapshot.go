package vcenter

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/vmware/govmomi/simulator"
)

const guestInfoPrefix = "guestinfo."

// snapshot is the state after the last call. It is replaced, never changed, so that reading it takes no lock.
type snapshot struct {
	Inventory
	// libraryNames and itemNames are keyed by ID.
	libraryNames, itemNames map[string]string
}

func (s *snapshot) vm(uuid string) (VM, bool) {
	for i := range s.VMs {
		if s.VMs[i].UUID == uuid {
			return s.VMs[i], true
		}
	}
	return VM{}, false
}

func (b *backend) update(change func(*snapshot)) {
	next := *b.state.Load()
	change(&next)
	b.state.Store(&next)
}

func (b *backend) refreshDisks() {
	b.update(func(s *snapshot) { s.Disks = b.datastore.disks() })
}

// refreshVMs also applies the consequences of a change of power state, whichever method caused it.
func (b *backend) refreshVMs() {
	before := b.state.Load()
	var records []VM
	boots := map[string]int{}
	for _, vm := range b.machines() {
		uuid := vm.Config.Uuid
		boots[uuid] = b.boots[uuid]
		if old, _ := before.vm(uuid); isRunning(vm) && !old.PoweredOn {
			boots[uuid]++
		}
		if !isRunning(vm) && vm.Guest.IpAddress != "" {
			reportAddress(b.admin, vm, "")
		}
		records = append(records, VM{
			Name: vm.Name, UUID: uuid, InstanceUUID: vm.Config.InstanceUuid, Template: vm.Config.Template,
			PoweredOn: isRunning(vm), Boots: boots[uuid], Address: vm.Guest.IpAddress,
			Disks: listedDisks(vm), GuestInfo: guestInfo(vm),
		})
	}
	b.boots = boots
	b.update(func(s *snapshot) { s.VMs = records })
}

func guestInfo(vm *simulator.VirtualMachine) map[string]string {
	values := map[string]string{}
	for _, o := range vm.Config.ExtraConfig {
		option := o.GetOptionValue()
		if value, _ := option.Value.(string); value != "" && strings.HasPrefix(option.Key, guestInfoPrefix) {
			values[option.Key] = value
		}
	}
	if len(values) == 0 {
		return nil
	}
	return values
}

// changedVMs returns the sorted UUIDs of the VMs that differ between two snapshots.
func changedVMs(before, after *snapshot) []string {
	changed := map[string]bool{}
	for _, vm := range slices.Concat(before.VMs, after.VMs) {
		old, _ := before.vm(vm.UUID)
		current, _ := after.vm(vm.UUID)
		if !reflect.DeepEqual(old, current) {
			changed[vm.UUID] = true
		}
	}
	return slices.Sorted(maps.Keys(changed))
}
