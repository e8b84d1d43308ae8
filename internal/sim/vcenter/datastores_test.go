package vcenter_test

import (
	"testing"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

const (
	plainDisk, firstClassDisk = "[datastore1] kubevols/plain.vmdk", "[datastore1] fcd/first.vmdk"
	localDisk                 = "[local] kubevols/local.vmdk"
)

// twoOfEach has a running VM "a" on esx0. Only esx1 mounts the datastore "local".
func twoOfEach() inventory.Inventory {
	return inventory.Inventory{
		VMs: []inventory.VM{{
			Name: "a", UUID: "a", InstanceUUID: "a", PoweredOn: true, Boots: 1, Host: "esx0", Connection: "connected",
			RootDisk: inventory.RootDiskOf("a"), Disks: []string{plainDisk, firstClassDisk},
		}},
		Disks:           []string{firstClassDisk, plainDisk, localDisk},
		FirstClassDisks: []inventory.FirstClassDisk{{ID: "1", Name: "first", Path: firstClassDisk}},
		Hosts:           []inventory.Host{{Name: "esx0", State: inventory.HostConnected}, {Name: "esx1", State: inventory.HostConnected}},
		Datastores: []inventory.Store{
			{Name: "datastore1", State: inventory.DatastoreNormal, Hosts: []string{"esx0", "esx1"}},
			{Name: "local", State: inventory.DatastoreNormal, Hosts: []string{"esx1"}},
		},
	}
}

func (w *world) host(client *vim25.Client, name string) *types.ManagedObjectReference {
	return new(w.find(client, "/dc0/host/cluster0/"+name).Reference())
}

func (w *world) datastore(client *vim25.Client, name string) *types.ManagedObjectReference {
	return new(w.find(client, "/dc0/datastore/"+name).Reference())
}

func (w *world) relocate(vm *object.VirtualMachine, spec types.VirtualMachineRelocateSpec) error {
	return w.wait(vm.Relocate(w.t.Context(), spec, types.VirtualMachineMovePriorityDefaultPriority))
}

func TestAVMUsesOnlyWhatItsHostMounts(t *testing.T) {
	const unmounted = "Datastore 'local' is not mounted on host 'esx0'"
	w := start(t, twoOfEach())
	wantEqual(t, w.Inventory(), twoOfEach())
	client := w.login(w.link)
	vm, local := w.machine(client, "a"), w.datastore(client, "local")
	esx0, esx1 := w.host(client, "esx0"), w.host(client, "esx1")

	wantError(t, w.attach(vm, localDisk), unmounted)
	wantError(t, w.relocate(vm, types.VirtualMachineRelocateSpec{Datastore: local}), unmounted)
	wantEqual(t, w.VMs(), twoOfEach().VMs)

	check(t, w.relocate(vm, types.VirtualMachineRelocateSpec{Host: esx1}))
	check(t, w.attach(vm, localDisk))
	wantError(t, w.relocate(vm, types.VirtualMachineRelocateSpec{Host: esx0}), unmounted)
	wantError(t, w.wait(object.NewHostSystem(client, *esx1).EnterMaintenanceMode(t.Context(), 0, true, nil)), "no other host can take them")
	wantError(t, w.MountDatastore("local", []string{"esx0"}), "host esx1 cannot unmount local, which VM a uses")

	check(t, w.detach(vm, localDisk, true))
	check(t, w.MountDatastore("local", []string{"esx0"}))
	check(t, w.detach(vm, plainDisk, true))

	folder := w.find(client, inventory.VMFolder).(*object.Folder)
	clone := func(name string, location types.VirtualMachineRelocateSpec) error {
		return w.wait(vm.Clone(t.Context(), folder, name, types.VirtualMachineCloneSpec{Location: location, PowerOn: true}))
	}
	wantError(t, clone("b", types.VirtualMachineRelocateSpec{Datastore: local, Host: esx1}), "not mounted on host 'esx1'")
	check(t, clone("b", types.VirtualMachineRelocateSpec{Datastore: local}))
	b := w.VMs()[1]
	wantEqual(t, []string{b.Host, b.Datastore, b.RootDisk}, []string{"esx0", "local", "[local] b/b.vmdk"})

	check(t, w.SetDatastore("local", inventory.DatastoreInaccessible))
	for uuid, found := range map[string]bool{"a": true, b.UUID: false} {
		wantEqual(t, must(object.NewSearchIndex(client).FindByUuid(t.Context(), nil, uuid, true, nil)) != nil, found)
	}
	check(t, w.FailHost("esx0", true))
	wantEqual(t, []any{w.record(b.UUID).Host, w.record(b.UUID).PoweredOn}, []any{"esx0", false})
}

func TestStorageVMotionRenamesDisks(t *testing.T) {
	w := start(t, twoOfEach())
	client := w.login(w.link)
	vm, local := w.machine(client, "a"), w.datastore(client, "local")
	check(t, w.wait(vm.CreateSnapshot(t.Context(), "backup", "", false, false)))

	check(t, w.SetDatastore("local", inventory.DatastoreFull))
	both := types.VirtualMachineRelocateSpec{Host: w.host(client, "esx1"), Datastore: local}
	wantError(t, w.relocate(vm, both), "Insufficient disk space on datastore 'local'")
	check(t, w.SetDatastore("local", inventory.DatastoreNormal))
	check(t, w.relocate(vm, both))
	moved := w.record("a")
	wantEqual(t, []any{moved.Datastore, moved.RootDisk, moved.Boots}, []any{"local", "[local] a/a.vmdk", 1})
	wantEqual(t, w.Disks(), []string{"[local] a/a_1.vmdk", "[local] a/a_2.vmdk", localDisk})
	wantEqual(t, moved.Disks, w.Disks()[:2])
	wantEqual(t, moved.Snapshots[0].Disks, moved.Disks[1:])
	wantEqual(t, w.FirstClassDisks(), []inventory.FirstClassDisk{{ID: "1", Name: "first", Path: "[local] a/a_2.vmdk"}})
	wantEqual(t, start(t, w.Inventory()).Inventory(), w.Inventory())

	disk := must(vm.Device(t.Context())).SelectByType(&types.VirtualDisk{})[1].GetVirtualDevice()
	one := types.VirtualMachineRelocateSpecDiskLocator{DiskId: disk.Key, Datastore: *w.datastore(client, "datastore1")}
	check(t, w.relocate(vm, types.VirtualMachineRelocateSpec{Disk: []types.VirtualMachineRelocateSpecDiskLocator{one}}))
	wantEqual(t, w.record("a").Disks, []string{"[datastore1] a/a_1.vmdk", "[local] a/a_2.vmdk"})

	check(t, w.wait(vm.PowerOff(t.Context())))
	check(t, w.wait(vm.Destroy(t.Context())))
	wantEqual(t, w.Disks(), []string{localDisk})
}

func TestDiskUUIDsAreShownFromTheNextPowerOn(t *testing.T) {
	w := start(t, twoOfEach())
	vm := w.machine(w.login(w.link), "a")
	want := func(flag bool, uuids ...string) {
		t.Helper()
		var content mo.VirtualMachine
		check(t, vm.Properties(t.Context(), vm.Reference(), []string{"config.flags"}, &content))
		seen, identified := w.GuestDisks("a")
		wantEqual(t, []any{*content.Config.Flags.DiskUuidEnabled, seen, identified}, []any{flag, uuids, len(uuids) > 0})
	}
	cycle := func() {
		check(t, w.wait(vm.PowerOff(t.Context())))
		check(t, w.wait(vm.PowerOn(t.Context())))
	}
	key := &types.OptionValue{Key: "disk.enableuuid", Value: "true"}
	check(t, w.wait(vm.Reconfigure(t.Context(), types.VirtualMachineConfigSpec{ExtraConfig: []types.BaseOptionValue{key}})))
	check(t, w.wait(vm.Reset(t.Context())))
	want(true)
	cycle()
	want(true, inventory.DiskUUID("1"))
	check(t, w.wait(vm.Reconfigure(t.Context(), types.VirtualMachineConfigSpec{Flags: &types.VirtualMachineFlagInfo{DiskUuidEnabled: new(false)}})))
	wantEqual(t, w.record("a").ExtraConfig, map[string]string{inventory.DiskUUIDKey: "FALSE"})
	want(false, inventory.DiskUUID("1"))
	cycle()
	want(false)
}
