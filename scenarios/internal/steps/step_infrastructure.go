package steps

import (
	"cmp"
	"context"
	"regexp"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/suggest"
)

func infrastructureSteps() Family {
	return Family{"Disks, hosts and datastores", []Kind{
		{"disk", Disk{}}, {"volumeDeletion", VolumeDeletion("")}, {"host", Host{}}, {"migrateVM", MigrateVM{}}, {"datastore", Datastore{}},
	}}
}

// Disk creates, attaches, detaches, moves or deletes a disk. A disk is a quoted datastore path, or the ID of a first-class
// disk, which is a CSI volume's handle (on a Supervisor, that of the Supervisor's own volume). A running VM locks its
// disks. By its ID, a disk that any VM lists can be neither attached nor deleted. By its path, only a lock prevents that.
//
//	disk: {create: "[datastore1] extra/data.vmdk"}
//	disk: {attach: "[datastore1] extra/data.vmdk", vm: orders-workers-0}
//	disk: {move: "[datastore1] extra/old.vmdk", to: "[datastore1] archive/old.vmdk"}
//	remember: {volume: "vcenter.firstClassDisks[0].id"}
//	disk: {detach: $(volume), vm: orders-workers-0}
type Disk struct {
	// Create is the path of a new disk.
	Create string `yaml:"create,omitempty"`
	// Attach needs a VM.
	Attach string `yaml:"attach,omitempty"`
	// Detach needs a VM, and keeps the file.
	Detach string `yaml:"detach,omitempty"`
	// Delete removes the file.
	Delete string `yaml:"delete,omitempty"`
	// Move moves the file alone: a VM or a PersistentVolume keeps the old path, and a first-class disk loses its ID.
	Move string `yaml:"move,omitempty"`
	// To is the path to move it to.
	To string `yaml:"to,omitempty"`
	// VM is the VM to attach to or to detach from.
	VM string `yaml:"vm,omitempty"`
}

var (
	diskFile     = regexp.MustCompile(`^\[[^\]]+\] \S.*\.vmdk$`)
	firstClassID = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
)

func (d Disk) check(c *Checker) {
	if disk := d.Create + d.Attach + d.Detach + d.Delete + d.Move; c.require("",
		oneOf(d.Create != "", d.Attach != "", d.Detach != "", d.Delete != "", d.Move != "") && (d.Attach+d.Detach != "") == (d.VM != "") && (d.Move != "") == (d.To != ""),
		`disk needs one of "create", "delete", "attach" with "vm", "detach" with "vm", or "move" with "to"`) {
		c.require("", placeholder.MatchString(disk) || diskFile.MatchString(disk) || d.Create == "" && firstClassID.MatchString(disk),
			`a disk is a quoted path such as "[datastore1] dir/name.vmdk", or the ID of a first-class disk that exists`)
		c.require("to", d.To == "" || placeholder.MatchString(d.To) || diskFile.MatchString(d.To), `"to" is a quoted path such as "[datastore1] dir/name.vmdk"`)
	}
}

func (d Disk) run(ctx context.Context, r *Runner) error {
	switch vcenter := r.world.VCenter(); {
	case d.Create != "":
		return vcenter.CreateDisk(ctx, d.Create)
	case d.Attach != "":
		return vcenter.AttachDisk(ctx, d.VM, d.Attach)
	case d.Detach != "":
		return vcenter.DetachDisk(ctx, d.VM, d.Detach)
	case d.Move != "":
		return vcenter.MoveDisk(ctx, d.Move, d.To)
	default:
		return vcenter.DeleteDisk(ctx, d.Delete)
	}
}

// VolumeDeletion says how vCenter deletes a first-class disk. A world starts with `check-first`, where a deletion that
// fails changes nothing. With `unregister-first`, as in early releases of CNS, the disk stays where it is, and no attach,
// detach or deletion finds its ID again.
//
//	volumeDeletion: unregister-first
type VolumeDeletion string

func (s VolumeDeletion) check(c *Checker) {
	c.check("", suggest.Check("order", s, []VolumeDeletion{"check-first", "unregister-first"}))
}

func (s VolumeDeletion) run(_ context.Context, r *Runner) error {
	return r.world.VCenter().UnregisterBeforeDeleting(s == "unregister-first")
}

// Host adds an ESXi host, or changes the state of one. A world starts with `esx0`, which has every VM and template. To
// take out only some VMs, add a host and migrate them to it. A new host mounts `datastore1` alone. A new VM goes to the
// first connected host, by name, that mounts its datastore, and no VM moves to one that does not.
//
//   - `disconnected`: guests run on. Its VMs are still found, as disconnected. Their tasks, and clones of its templates,
//     fail with HostNotConnected.
//   - `failed`: the same, but guests stop, release their locks, and are off once it is connected. vCenter shows their last power state.
//   - `maintenance`: it takes no VMs. Its own move to another host. With none, the step fails if any runs.
//
// For example:
//
//	host: {add: esx1}
//	host: {name: esx0, state: failed, failover: true}
type Host struct {
	// Add is the name of a new, empty host.
	Add string `yaml:"add,omitempty"`
	// Name is the host whose state changes.
	Name string `yaml:"name,omitempty"`
	// State is its new one.
	State string `yaml:"state,omitempty" jsonschema:"enum=connected,enum=disconnected,enum=failed,enum=maintenance"`
	// Failover restarts the VMs of a host that fails on another, as vSphere HA does.
	Failover bool `yaml:"failover,omitempty"`
}

func (h Host) check(c *Checker) {
	if c.require("", oneOf(h.Add != "", h.Name != "") && (h.Name != "") == (h.State != ""), `host needs "add", or "name" with "state"`) {
		c.newName("add", h.Add)
		c.check("state", suggest.Check("host state", cmp.Or(h.State, "connected"), sim.HostStates()))
		c.require("failover", !h.Failover || h.State == "failed", `"failover" needs the state failed`)
	}
}

func (h Host) run(ctx context.Context, r *Runner) error {
	switch vcenter := r.world.VCenter(); {
	case h.Add != "":
		return vcenter.AddHost(ctx, h.Add)
	case h.Failover:
		return vcenter.FailOver(h.Name)
	default:
		return vcenter.SetHost(ctx, h.Name, h.State)
	}
}

// MigrateVM moves a VM or a template to another host, to another datastore or both, without stopping it. As under Storage
// vMotion, each disk that moves becomes `VM/VM_N.vmdk`. A first-class disk keeps its ID.
//
//	migrateVM: {vm: orders-workers-0, to: esx1}
//	migrateVM: {vm: orders-workers-0, datastore: ssd}
type MigrateVM struct {
	// VM is the VM's name.
	VM string `yaml:"vm"`
	// To is the name of the host.
	To string `yaml:"to,omitempty"`
	// Datastore is the name of the one that gets the VM's files and all its disks.
	Datastore string `yaml:"datastore,omitempty"`
	// Disk is the path or ID of the only disk that is to go there.
	Disk string `yaml:"disk,omitempty"`
}

func (s MigrateVM) check(c *Checker) {
	c.require("", s.VM != "" && s.To+s.Datastore != "", `migrateVM needs "vm", and "to" or "datastore"`)
	c.require("disk", s.Disk == "" || s.Datastore != "", `"disk" needs the "datastore" that it goes to`)
}

func (s MigrateVM) run(ctx context.Context, r *Runner) error {
	return r.world.VCenter().Migrate(ctx, s.VM, sim.Destination{Host: s.To, Datastore: s.Datastore, Disk: s.Disk})
}

// Datastore adds a datastore, or changes the state of one or the hosts that mount it. A world starts with `datastore1`. A VM
// can use only those that its host mounts. Guests run on in every state.
//
//   - `full`: clones, new disks, snapshots and power-ons fail with NoDiskSpace.
//   - `maintenance`: clones and new disks fail with InvalidDatastoreState.
//   - `inaccessible`: its VMs are found by name but not by UUID. Their tasks, and its disks', fail with InaccessibleDatastore.
//
// For example:
//
//	datastore: {state: full}
//	datastore: {add: ssd, hosts: [esx0]}
//	datastore: {name: ssd, hosts: [esx0, esx1]}
type Datastore struct {
	// Add is the name of a new, empty datastore.
	Add string `yaml:"add,omitempty"`
	// Name is the one that changes. The default is datastore1.
	Name string `yaml:"name,omitempty"`
	// State is its new one.
	State string `yaml:"state,omitempty" jsonschema:"enum=normal,enum=full,enum=inaccessible,enum=maintenance"`
	// Hosts are all that mount it. For a new one the default is every host. A host cannot give up one that its VMs use.
	Hosts []string `yaml:"hosts,omitempty,flow"`
}

func (d Datastore) check(c *Checker) {
	c.require("", d.Add != "" && d.Name+d.State == "" || d.Add == "" && oneOf(d.State != "", len(d.Hosts) > 0),
		`datastore needs "add" with any "hosts", or else one of "state" and "hosts"`)
	c.check("state", suggest.Check("datastore state", cmp.Or(d.State, "normal"), sim.DatastoreStates()))
	if d.Add != "" && !placeholder.MatchString(d.Add) {
		c.check("add", sim.CheckDatastoreName(d.Add))
	}
}

func (d Datastore) canMiss() bool { return d.State == "full" || d.State == "maintenance" }

func (d Datastore) run(_ context.Context, r *Runner) error {
	vcenter, name := r.world.VCenter(), cmp.Or(d.Name, sim.FirstDatastore)
	switch {
	case d.Add != "":
		return vcenter.AddDatastore(d.Add, d.Hosts)
	case d.State == "":
		return vcenter.MountDatastore(name, d.Hosts)
	}
	r.watch("no task needed the datastore meanwhile").counting("datastore "+name, func() int {
		return countOf(vcenter.Inventory().Tasks, func(t sim.Task) bool { return t.Fault == "NoDiskSpace" || t.Fault == "InvalidDatastoreState" })
	})
	return vcenter.SetDatastore(name, d.State)
}
