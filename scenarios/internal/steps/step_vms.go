package steps

import (
	"context"
	"strings"

	"github.com/vrepro/vrepro/fixtures"
)

func vmSteps() Family {
	return Family{"VMs and templates", []Kind{
		{"powerOn", PowerOn("")}, {"powerOff", PowerOff("")}, {"resetVM", ResetVM("")}, {"destroyVM", DestroyVM("")},
		{"unregisterVM", UnregisterVM("")}, {"registerVM", RegisterVM("")}, {"renameVM", RenameVM{}}, {"configureVM", ConfigureVM{}},
		{"snapshot", Snapshot{}}, {"template", Template{}}, {"libraryItem", LibraryItem{}},
	}}
}

func (c *Checker) vmName(name string) { c.require("", name != "", "the name of a VM is missing") }

func (c *Checker) newName(field, name string) {
	c.require(field, !strings.ContainsAny(name, `/\%`), `a name in vCenter cannot have /, \ or %`)
}

// PowerOn powers on the VM of this name.
//
//	{powerOn: orders-workers-0, fails: Failed to lock the file}
type PowerOn string

func (s PowerOn) check(c *Checker) { c.vmName(string(s)) }

func (s PowerOn) run(ctx context.Context, r *Runner) error {
	return r.world.VCenter().PowerOn(ctx, string(s))
}

// PowerOff powers off the VM of this name. CAPV and vm-operator power it on again. To keep one of CAPV's off, give its
// VSphereVM the annotation `cluster.x-k8s.io/paused`.
//
//	powerOff: orders-workers-0
type PowerOff string

func (s PowerOff) check(c *Checker) { c.vmName(string(s)) }

func (s PowerOff) run(ctx context.Context, r *Runner) error {
	return r.world.VCenter().PowerOff(ctx, string(s))
}

// ResetVM restarts the running VM of this name at once.
//
//	resetVM: orders-workers-0
type ResetVM string

func (s ResetVM) check(c *Checker) { c.vmName(string(s)) }

func (s ResetVM) run(ctx context.Context, r *Runner) error {
	return r.world.VCenter().Reset(ctx, string(s))
}

// DestroyVM destroys the powered-off VM of this name, with its plain disks.
//
//	destroyVM: orders-workers-0
type DestroyVM string

func (s DestroyVM) check(c *Checker) { c.vmName(string(s)) }

func (s DestroyVM) run(ctx context.Context, r *Runner) error {
	return r.world.VCenter().Destroy(ctx, string(s))
}

// UnregisterVM removes the powered-off VM of this name from the inventory, and keeps its files.
//
//	unregisterVM: orders-workers-1
type UnregisterVM string

func (s UnregisterVM) check(c *Checker) { c.vmName(string(s)) }

func (s UnregisterVM) run(ctx context.Context, r *Runner) error {
	return r.world.VCenter().Unregister(ctx, string(s))
}

// RegisterVM brings back the VM that was unregistered under this name, powered off, with the same UUIDs and disks. Its
// guest boots as if for the first time.
//
//	registerVM: orders-workers-1
type RegisterVM string

func (s RegisterVM) check(c *Checker) { c.vmName(string(s)) }

func (s RegisterVM) run(ctx context.Context, r *Runner) error {
	return r.world.VCenter().Register(ctx, string(s))
}

// RenameVM renames a VM or a template. Its files keep their names.
//
//	renameVM: {vm: photon-kube-v1.33.1, to: retired}
type RenameVM struct {
	// VM is the present name.
	VM string `yaml:"vm"`
	// To is the new name.
	To string `yaml:"to"`
}

func (s RenameVM) check(c *Checker) {
	c.require("", s.VM != "" && s.To != "", `renameVM needs "vm" and "to"`)
	c.newName("to", s.To)
}

func (s RenameVM) run(ctx context.Context, r *Runner) error {
	return r.world.VCenter().Rename(ctx, s.VM, s.To)
}

// ConfigureVM sets keys of a VM's extraConfig. Every VM begins with `disk.EnableUUID`, without which its guest can mount
// no volume. That key takes effect at the next power-on, and not at a reset.
//
//	configureVM: {vm: orders-workers-0, extraConfig: {disk.EnableUUID: "FALSE"}}
type ConfigureVM struct {
	// VM is the VM's name.
	VM string `yaml:"vm"`
	// ExtraConfig has the keys to set. An empty value removes one.
	ExtraConfig map[string]string `yaml:"extraConfig"`
}

func (s ConfigureVM) check(c *Checker) {
	c.require("", s.VM != "" && len(s.ExtraConfig) > 0, `configureVM needs "vm", and a key in "extraConfig"`)
	for key := range s.ExtraConfig {
		// vcsim takes the second as an order to set one of the VM's properties.
		c.require("extraConfig", key != "" && !strings.HasPrefix(key, "SET."), `a key cannot be empty, or begin with "SET."`)
	}
}

func (s ConfigureVM) run(ctx context.Context, r *Runner) error {
	return r.world.VCenter().Configure(ctx, s.VM, s.ExtraConfig)
}

// Snapshot creates or removes a snapshot of a VM. It pins the first-class disks that are attached when it is taken,
// which cannot be detached until it is removed. The in-tree driver's disks are independent, and are not pinned.
//
//	snapshot: {vm: orders-workers-0, create: backup}
type Snapshot struct {
	// VM is the VM's name.
	VM string `yaml:"vm"`
	// Create is the name of a new snapshot.
	Create string `yaml:"create,omitempty"`
	// Remove is the name of a snapshot that the VM has.
	Remove string `yaml:"remove,omitempty"`
}

func (s Snapshot) check(c *Checker) {
	c.require("", s.VM != "" && oneOf(s.Create != "", s.Remove != ""), `snapshot needs "vm", and one of "create" and "remove"`)
	c.newName("create", s.Create)
}

func (s Snapshot) run(ctx context.Context, r *Runner) error {
	if s.Create != "" {
		return r.world.VCenter().CreateSnapshot(ctx, s.VM, s.Create)
	}
	return r.world.VCenter().RemoveSnapshot(ctx, s.VM, s.Remove)
}

// Template adds, marks, unmarks or destroys a template. Its first name decides the Kubernetes version of its clones.
//
//	template: {add: photon-kube-v1.34.0}
type Template struct {
	// Add is the name of a new template.
	Add string `yaml:"add,omitempty"`
	// Mark is a powered-off VM that becomes a template.
	Mark string `yaml:"mark,omitempty"`
	// Unmark is a template that becomes a VM.
	Unmark string `yaml:"unmark,omitempty"`
	// Destroy is a template to destroy.
	Destroy string `yaml:"destroy,omitempty"`
}

func (t Template) check(c *Checker) {
	c.require("", oneOf(t.Add != "", t.Mark != "", t.Unmark != "", t.Destroy != ""), `template needs one of "add", "mark", "unmark" and "destroy"`)
	c.newName("add", t.Add)
}

func (t Template) run(ctx context.Context, r *Runner) error {
	switch vcenter := r.world.VCenter(); {
	case t.Add != "":
		return vcenter.AddTemplate(ctx, t.Add)
	case t.Mark != "":
		return vcenter.MarkAsTemplate(ctx, t.Mark)
	case t.Unmark != "":
		return vcenter.MarkAsVM(ctx, t.Unmark)
	default:
		return vcenter.DestroyTemplate(ctx, t.Destroy)
	}
}

// LibraryItem adds, deletes or renames an item of a Supervisor's content library.
//
//	libraryItem: {rename: photon-kube-v1.32.3---vmware.1, to: retired}
type LibraryItem struct {
	// Add is the name of a new item.
	Add string `yaml:"add,omitempty"`
	// Delete is an item to delete.
	Delete string `yaml:"delete,omitempty"`
	// Rename is an item's present name.
	Rename string `yaml:"rename,omitempty"`
	// To is the new name.
	To string `yaml:"to,omitempty"`
}

func (l LibraryItem) check(c *Checker) {
	c.require("", c.World.Flavour == fixtures.Supervisor, "only a supervisor has a content library")
	c.require("", oneOf(l.Add != "", l.Delete != "", l.Rename != "") && (l.Rename != "") == (l.To != ""),
		`libraryItem needs one of "add", "delete", or "rename" with "to"`)
}

func (l LibraryItem) run(ctx context.Context, r *Runner) error {
	switch vcenter := r.world.VCenter(); {
	case l.Add != "":
		return vcenter.AddLibraryItem(ctx, l.Add)
	case l.Delete != "":
		return vcenter.DeleteLibraryItem(ctx, l.Delete)
	default:
		return vcenter.RenameLibraryItem(ctx, l.Rename, l.To)
	}
}
