package vcenter_test

import (
	"testing"

	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

func TestRebuildKeepsHostsSnapshotsAndFirstClassDisks(t *testing.T) {
	const early, late = "[datastore1] fcd/early.vmdk", "[datastore1] fcd/late.vmdk"
	contents := inventory.Inventory{
		VMs: []inventory.VM{
			{
				Name: "a", UUID: "a", InstanceUUID: "a", PoweredOn: true, Boots: 1, Host: "esx0", Connection: "connected", Disks: []string{early, late},
				Snapshots: []inventory.Snapshot{{Name: "bare"}, {Name: "backup", Disks: []string{early}}},
			},
			{Name: "b", UUID: "b", InstanceUUID: "b", PoweredOn: true, Boots: 1, Host: "esx1", Connection: "disconnected"},
			{Name: "c", UUID: "c", InstanceUUID: "c", Boots: 1, Host: "esx2", Connection: "disconnected"},
		},
		Unregistered:    []inventory.VM{{Name: "d", UUID: "d", InstanceUUID: "d"}},
		Disks:           []string{early, late},
		FirstClassDisks: []inventory.FirstClassDisk{{ID: "1", Name: "early", Path: early, KeepAfterDeleteVM: true}, {ID: "2", Name: "late", Path: late}},
		Hosts: []inventory.Host{
			{Name: "esx0", State: inventory.HostConnected}, {Name: "esx1", State: inventory.HostDisconnected},
			{Name: "esx2", State: inventory.HostFailed}, {Name: "esx3", State: inventory.HostInMaintenance},
		},
		Datastores: []inventory.Store{{Name: inventory.Datastore, State: inventory.DatastoreFull, Hosts: []string{"esx0", "esx1", "esx2"}}},
	}
	w := start(t, contents)
	wantEqual(t, w.Inventory(), contents)

	vm := w.machine(w.login(w.link), "a")
	wantError(t, vm.DetachDisk(t.Context(), "1"), "Invalid configuration for device '0'")
	wantError(t, w.detach(vm, early, true), "Invalid configuration for device '0'")
	check(t, vm.DetachDisk(t.Context(), "2"))
	check(t, w.attach(vm, late))
	check(t, w.wait(vm.PowerOff(t.Context())))
	check(t, w.wait(vm.Destroy(t.Context())))
	wantEqual(t, w.Disks(), []string{early})
	wantEqual(t, w.FirstClassDisks(), contents.FirstClassDisks[:1])
}
