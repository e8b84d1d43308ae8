package scenarios

import (
	"slices"
	"strings"
	"testing"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/session"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
	"github.com/vmware/govmomi/vslm"
)

func TestInventoryStepsAreValidated(t *testing.T) {
	for step, want := range map[string]string{
		`resetVM: ""`:                                          "the name of a VM is missing",
		`renameVM: {vm: a, to: ""}`:                            `renameVM needs "vm" and "to"`,
		`renameVM: {vm: a, to: b/c}`:                           "cannot have /",
		`migrateVM: {vm: a}`:                                   `"to" or "datastore"`,
		`snapshot: {vm: a}`:                                    `one of "create" and "remove"`,
		`disk: {attach: "[datastore1] a.vmdk"}`:                `"attach" with "vm"`,
		`disk: {delete: "[datastore1] a.vmdk", vm: a}`:         `disk needs one of`,
		`disk: {delete: "other/a.vmdk"}`:                       "a disk is a quoted path",
		`disk: {create: 00000000-0000-0000-0000-000000000000}`: "a disk is a quoted path",
		`disk: {move: "[a] a.vmdk", to: b}`:                    `"to" is a quoted path`,
		`migrateVM: {vm: a, to: b, disk: c}`:                   `"disk" needs the "datastore"`,
		`datastore: {add: ../a}`:                               "is not a datastore's name",
		`datastore: {name: a}`:                                 `one of "state" and "hosts"`,
		`configureVM: {vm: a, extraConfig: {}}`:                `a key in "extraConfig"`,
		`template: {add: a, destroy: b}`:                       "template needs one of",
		`host: {name: esx0}`:                                   `"name" with "state"`,
		`host: {name: esx0, state: faild}`:                     `unknown host state "faild"; did you mean "failed"?`,
		`host: {name: esx0, state: connected, failover: true}`: `"failover" needs the state failed`,
		`datastore: {state: ful}`:                              `unknown datastore state "ful"; did you mean "full"?`,
	} {
		_, err := Parse("f.yaml", []byte(strings.Replace(small, "advance: 1m", step, 1)), nil)
		if err == nil || !strings.HasPrefix(err.Error(), "f.yaml:11:") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v\nwant %s", step, err, want)
		}
	}
}

// inventoryWorld has a volume, and an outsider's govmomi client.
type inventoryWorld struct {
	*testing.T
	session *Session
	client  *vim25.Client
	finder  *find.Finder
	// node is the VM that has the volume.
	node string
}

func openInventoryWorld(t *testing.T) *inventoryWorld {
	w := &inventoryWorld{T: t}
	var err error
	w.session, err = mustLoad(t, "snapshot-blocks-detach", nil).Open(t.Context(), sharedPool(t), "reproduce", RunOptions{Seed: 1})
	w.check(err)
	t.Cleanup(w.session.World.Close)
	vcenter := w.session.World.VCenter()
	transport := soap.NewClient(vcenter.URL(), false)
	transport.DefaultTransport().TLSClientConfig.RootCAs = vcenter.RootCAs()
	w.client, err = vim25.NewClient(t.Context(), transport)
	w.check(err)
	w.finder = find.NewFinder(w.client)
	for _, vm := range vcenter.Inventory().VMs {
		if len(vm.Disks) > 0 {
			w.node = vm.Name
		}
	}
	w.play(`remember: {node: "workload.volumeattachments[0].spec.nodeName", id: "workload.persistentvolumes[0].spec.csi.volumeHandle"}`)
	return w
}

func (w *inventoryWorld) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *inventoryWorld) want(claim string, holds bool) {
	w.Helper()
	if !holds {
		w.Errorf("not so: %s", claim)
	}
}

func (w *inventoryWorld) play(steps ...string) {
	w.Helper()
	done, err := w.session.Inject(w.Context(), "steps", []byte("- "+strings.Join(steps, "\n- ")), false)
	w.check(err)
	if done.Failure != nil {
		w.Fatalf("%+v", *done.Failure)
	}
	// The steps may have outlasted the outsider's session.
	manager := session.NewManager(w.client)
	if current, _ := manager.UserSession(w.Context()); current == nil {
		w.check(manager.Login(w.Context(), w.session.World.VCenter().URL().User))
	}
}

func (w *inventoryWorld) vm(name string) (vm mo.VirtualMachine) {
	w.Helper()
	found, err := w.finder.VirtualMachine(w.Context(), "/dc0/vm/"+name)
	w.check(err)
	w.check(found.Properties(w.Context(), found.Reference(), []string{"config", "runtime", "snapshot", "guest"}, &vm))
	return vm
}

func (w *inventoryWorld) exists(vm string) bool {
	_, err := w.finder.VirtualMachine(w.Context(), "/dc0/vm/"+vm)
	return err == nil
}

// disks leaves out the root disk, which every VM must have.
func (w *inventoryWorld) disks(vm string) object.VirtualDeviceList {
	return object.VirtualDeviceList(w.vm(vm).Config.Hardware.Device).SelectByType(&types.VirtualDisk{})[1:]
}

func (w *inventoryWorld) host(name string) (host mo.HostSystem) {
	w.Helper()
	found, err := w.finder.HostSystem(w.Context(), "/dc0/host/cluster0/"+name)
	w.check(err)
	w.check(found.Properties(w.Context(), found.Reference(), []string{"runtime", "vm"}, &host))
	return host
}

func (w *inventoryWorld) datastore() (*object.Datastore, types.DatastoreSummary) {
	w.Helper()
	found, err := w.finder.Datastore(w.Context(), "/dc0/datastore/datastore1")
	w.check(err)
	var content mo.Datastore
	w.check(found.Properties(w.Context(), found.Reference(), []string{"summary"}, &content))
	return found, content.Summary
}

func TestTemplateDiskAndSnapshotSteps(t *testing.T) {
	t.Parallel()
	w := openInventoryWorld(t)

	w.play(`template: {add: gold}`, `renameVM: {vm: gold, to: spare}`, `template: {add: gold}`,
		`{renameVM: {vm: gold, to: spare}, fails: already exists}`, `{powerOn: gould, fails: did you mean "gold"}`)
	w.want("both templates exist", w.vm("gold").Config.Template && w.vm("spare").Config.Name == "spare")
	w.play(`template: {destroy: gold}`, `template: {unmark: spare}`, `{template: {destroy: spare}, fails: unknown template}`, `powerOn: spare`)
	w.want("one is gone and one runs", !w.exists("gold") && w.vm("spare").Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn)

	const file = `"[datastore1] extra/one.vmdk"`
	w.play(`disk: {create: `+file+`}`, `disk: {attach: `+file+`, vm: spare}`,
		`{disk: {delete: `+file+`}, fails: locked}`, `{disk: {attach: `+file+`, vm: $(node)}, fails: Failed to lock the file}`)
	w.want("the plain disk is a device", len(w.disks("spare")) == 1)
	w.play(`snapshot: {vm: spare, create: s}`, `disk: {detach: `+file+`, vm: spare}`, `{disk: {detach: `+file+`, vm: spare}, fails: does not list}`)
	w.want("a snapshot does not pin an independent disk", len(w.disks("spare")) == 0)
	w.play(`disk: {delete: `+file+`}`, `{disk: {delete: `+file+`}, fails: unknown disk}`)
	datastore, _ := w.datastore()
	_, err := datastore.Stat(w.Context(), "extra/one.vmdk")
	w.want("the file is gone", err != nil && strings.Contains(err.Error(), "No such file"))

	w.play(`snapshot: {vm: $(node), create: backup}`, `{disk: {detach: $(id), vm: $(node)}, fails: "Invalid configuration for device '0'"}`,
		`{disk: {attach: $(id), vm: spare}, fails: is in use}`, `{disk: {delete: $(id)}, fails: is in use}`,
		`{snapshot: {vm: $(node), remove: backups}, fails: did you mean "backup"}`,
		`expect: {that: {the snapshot pins the disk: "vcenter.vms.exists(vm, vm.snapshots.exists(s, s.disks == [vcenter.firstClassDisks[0].path]))"}}`)
	w.want("the snapshot is listed", w.vm(w.node).Snapshot.RootSnapshotList[0].Name == "backup")
	w.play(`snapshot: {vm: $(node), remove: backup}`, `disk: {detach: $(id), vm: $(node)}`, `disk: {attach: $(id), vm: spare}`)
	w.want("the snapshot and the disk have left", w.vm(w.node).Snapshot == nil && len(w.disks(w.node)) == 0)
	id := *w.disks("spare")[0].(*types.VirtualDisk).VDiskId
	catalogued := func() bool {
		ids, err := vslm.NewObjectManager(w.client).List(w.Context(), datastore)
		w.check(err)
		return slices.Contains(ids, id)
	}
	uuid := w.vm("spare").Config.Uuid
	w.play(`{unregisterVM: spare, fails: InvalidPowerState}`, `{registerVM: spare, fails: was not found}`, `powerOff: spare`, `unregisterVM: spare`)
	w.want("the VM is gone, and its disk is not", !w.exists("spare") && catalogued())
	w.play(`registerVM: spare`, `powerOn: spare`)
	w.want("the VM is back as it was", w.vm("spare").Config.Uuid == uuid && len(w.disks("spare")) == 1 && w.vm("spare").Snapshot != nil)
	w.play(`{template: {mark: spare}, fails: InvalidPowerState}`, `powerOff: spare`, `template: {mark: spare}`)
	w.want("the VM is a template", w.vm("spare").Config.Template)
	w.play(`destroyVM: spare`)
	w.want("a first-class disk outlives its VM", catalogued() && len(w.session.World.Violations()) == 1)
	w.play(`disk: {delete: $(id)}`, `advance: 1s`)
	w.want("a deleted one is a lost disk", !catalogued() && len(w.session.World.Violations()) == 2)

	w.play(`resetVM: $(node)`)
	reset := w.vm(w.node)
	w.want("the guest boots again", reset.Guest.IpAddress == "" && reset.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn)

	w.play(`powerOff: $(node)`, `unregisterVM: $(node)`, `advance: 10s`, `registerVM: $(node)`, `powerOn: $(node)`, `advance: 2m`,
		`expect: {that: {the node is back: "workload.nodes.exists(n, n.name() == node && n.condition('Ready').status == 'True')"}}`)
}

func TestHostAndDatastoreSteps(t *testing.T) {
	t.Parallel()
	w := openInventoryWorld(t)
	ready := func(status string) string {
		return `expect: {within: 15m, that: {the Node: "workload.nodes.exists(n, n.name() == node && n.condition('Ready').status == '` + status + `')"}}`
	}
	const staysHealthy = `expect: {holdsFor: 2m, that: {the guests run on: healthy}}`

	w.play(`{host: {name: esx0, state: maintenance}, fails: timed out}`, `{host: {name: esx0, state: failed, failover: true}, fails: no other host}`,
		`{migrateVM: {vm: $(node), to: esx1}, fails: unknown host}`, `host: {add: esx1}`, `{host: {add: esx1}, fails: already exists}`,
		`migrateVM: {vm: $(node), to: esx1}`)
	w.want("the VM has moved", slices.Equal(w.host("esx1").Vm, []types.ManagedObjectReference{w.vm(w.node).Self}))

	w.play(`host: {name: esx1, state: disconnected}`, `{powerOff: $(node), fails: since it is disconnected}`, staysHealthy)
	w.want("host and VM are disconnected", w.host("esx1").Runtime.ConnectionState == "disconnected" && w.vm(w.node).Runtime.ConnectionState == "disconnected")

	w.play(`host: {name: esx1, state: failed}`, ready("Unknown"),
		`expect: {holdsFor: 2m, that: {the Node is kept: "workload.nodes.exists(n, n.name() == node) && vcenter.hosts[1].state == 'failed'"}}`)
	w.want("vCenter shows the last power state", w.host("esx1").Runtime.ConnectionState == "notResponding" && w.vm(w.node).Runtime.PowerState == "poweredOn")
	w.play(`host: {name: esx1, state: connected}`)
	w.want("the VM is back, and off", w.vm(w.node).Runtime.ConnectionState == "connected" && w.vm(w.node).Runtime.PowerState == "poweredOff")

	w.play(`datastore: {state: full}`, `{powerOn: $(node), fails: Insufficient disk space}`, `{snapshot: {vm: $(node), create: s}, fails: Insufficient disk space}`,
		`{disk: {create: "[datastore1] a.vmdk"}, fails: Insufficient disk space}`, `{template: {add: gold}, fails: Insufficient disk space}`)
	_, summary := w.datastore()
	w.want("there is no free space", summary.FreeSpace == 0)
	w.play(`datastore: {state: maintenance}`, `{template: {add: gold}, fails: current state of the datastore}`, `powerOn: $(node)`, ready("True"))
	_, summary = w.datastore()
	w.want("it is in maintenance", summary.FreeSpace > 0 && summary.MaintenanceMode == "inMaintenance")

	findable := func() bool {
		found, err := object.NewSearchIndex(w.client).FindByUuid(w.Context(), nil, w.vm(w.node).Config.Uuid, true, nil)
		w.check(err)
		return found != nil
	}
	w.play(`datastore: {state: inaccessible}`, `{resetVM: $(node), fails: is not accessible}`, `{disk: {delete: $(id)}, fails: is not accessible}`)
	_, summary = w.datastore()
	w.want("the VM has a name, and no UUID", !summary.Accessible && w.vm(w.node).Runtime.ConnectionState == "inaccessible" && !findable())
	w.play(`datastore: {state: normal}`, `expect: {within: 5m, that: {all is well: "healthy && vcenter.datastore == 'normal'"}}`)
	w.want("the VM is found again", findable())

	w.play(`host: {name: esx1, state: failed, failover: true}`)
	w.want("the VM boots on the other host", len(w.host("esx1").Vm) == 0 && w.vm(w.node).Guest.IpAddress == "")
	w.play(`advance: 2m`, ready("True"), `host: {name: esx1, state: connected}`, `host: {name: esx0, state: maintenance}`, staysHealthy,
		`{migrateVM: {vm: $(node), to: esx0}, fails: current state of the host}`)
	w.want("only the template stays", w.host("esx0").Runtime.InMaintenanceMode && len(w.host("esx0").Vm) == 1)

	w.play(`datastore: {state: full}`, `scale: {pool: md-0, by: 1}`,
		`expect: {within: 5m, that: {the clone fails: "vcenter.tasks.exists(t, t.method == 'CloneVM_Task' && t.fault == 'NoDiskSpace')"}}`,
		`datastore: {state: normal}`, `expect: {within: 30m, that: {the clone avoids the host: "healthy && vcenter.vms.all(vm, vm.template || vm.host == 'esx1')"}}`,
		`host: {name: esx0, state: connected}`)
	w.want("the maintenance is over", !w.host("esx0").Runtime.InMaintenanceMode)
}
