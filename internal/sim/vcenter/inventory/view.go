package inventory

import (
	"maps"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

const guestInfoPrefix = "guestinfo."

// snapshot is the state after the last call. It is replaced, never changed, so that reading it takes no lock.
type snapshot struct {
	Inventory
	// libraryNames and itemNames are keyed by ID.
	libraryNames, itemNames map[string]string
}

// View reads the state after the last call. It is safe for concurrent use, and outlasts its Backend.
type View struct{ state atomic.Pointer[snapshot] }

// Inventory returns a record that shares no memory with the vCenter. Its lists, but for Tasks, are sorted by name.
func (v *View) Inventory() Inventory { return v.state.Load().clone() }

// VMs returns every VM, sorted by name. Their Disks and GuestInfo are read-only.
func (v *View) VMs() []VM { return slices.Clone(v.state.Load().VMs) }

// VM returns the VM with the given BIOS UUID. Its Disks and GuestInfo are read-only.
func (v *View) VM(uuid string) (VM, bool) { return v.state.Load().vm(uuid) }

// Disks returns the sorted paths of all virtual disk files.
func (v *View) Disks() []string { return slices.Clone(v.state.Load().Disks) }

// FirstClassDisks returns the catalogue. It is read-only.
func (v *View) FirstClassDisks() []FirstClassDisk {
	return slices.Clip(v.state.Load().FirstClassDisks)
}

// Tasks returns the history, oldest first. It is read-only.
func (v *View) Tasks() []Task { return slices.Clip(v.state.Load().Tasks) }

// Watch returns a test of whether anything has changed from now on.
func (v *View) Watch() (changed func() bool) {
	now := v.state.Load()
	return func() bool { return v.state.Load() != now }
}

func (s *snapshot) vm(uuid string) (VM, bool) {
	for i := range s.VMs {
		if s.VMs[i].UUID == uuid {
			return s.VMs[i], true
		}
	}
	return VM{}, false
}

func (b *Backend) update(change func(*snapshot)) {
	next := *b.state.Load()
	change(&next)
	b.state.Store(&next)
}

// refreshDisks also drops the first-class disks whose files are gone.
func (b *Backend) refreshDisks() {
	files := b.files.disks()
	for _, store := range b.datastores {
		maps.DeleteFunc(b.catalogue(store), func(_ types.ID, entry *simulator.VStorageObject) bool {
			return !slices.Contains(files, firstClassRecord(entry).Path)
		})
	}
	roots, state := map[string]bool{}, b.state.Load()
	for _, vm := range slices.Concat(state.VMs, state.Unregistered) {
		roots[vm.RootDisk] = true
	}
	if files = slices.DeleteFunc(files, func(file string) bool { return roots[file] }); len(files) == 0 {
		files = nil
	}
	b.update(func(s *snapshot) { s.Disks, s.FirstClassDisks = files, b.firstClassDisks() })
}

// refreshVMs also applies the consequences of a change of power state or of an outage, whichever method caused it.
func (b *Backend) refreshVMs() {
	before := b.state.Load()
	var records []VM
	boots := map[string]int{}
	for _, vm := range b.machines() {
		uuid, running, connection := vm.Config.Uuid, b.executes(vm), b.connectionOf(vm)
		boots[uuid] = b.boots[uuid]
		old, _ := before.vm(uuid)
		if running && !old.PoweredOn {
			boots[uuid]++
		}
		if vm.Runtime.ConnectionState != connection {
			b.registry.AtomicUpdate(b.admin, vm, []types.PropertyChange{
				{Name: "runtime.connectionState", Val: connection}, {Name: "summary.runtime.connectionState", Val: connection},
			})
		}
		if !running && vm.Guest.IpAddress != "" {
			reportAddress(b.admin, vm, "")
		}
		records = append(records, VM{
			Name: vm.Name, UUID: uuid, InstanceUUID: vm.Config.InstanceUuid, Template: vm.Config.Template,
			PoweredOn: running, Boots: boots[uuid], Address: GuestAddress(vm.Guest.IpAddress), HostName: vm.Guest.HostName,
			Host: b.hostOf(vm).Name, Connection: string(connection), Snapshots: b.snapshotsOf(vm),
		})
		record := &records[len(records)-1]
		if home := b.homeOf(vm).Name; home != Datastore {
			record.Datastore = home
		}
		readHardware(vm, record)
		b.readSettings(vm, record, old)
	}
	b.boots = boots
	var hosts []Host
	for _, host := range b.hosts() {
		hosts = append(hosts, Host{Name: host.Name, State: stateOf(host)})
	}
	b.update(func(s *snapshot) { s.VMs, s.Hosts, s.Datastores = records, hosts, b.datastoreRecords() })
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
