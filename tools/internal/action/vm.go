package action

import (
	"context"
	"fmt"
	"slices"

	"github.com/vmware/govmomi/object"

	"github.com/vrepro/vrepro/tools/internal/live"
	"github.com/vrepro/vrepro/tools/internal/script"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// VM names a vSphere virtual machine.
type VM struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	UUID string `json:"uuid"`
}

// OfVM returns the VM that vm describes.
func OfVM(vm snapshot.VM) VM { return VM{ID: vm.ID, Name: vm.Name, UUID: vm.UUID} }

func (vm VM) view() snapshot.VM { return snapshot.VM{ID: vm.ID, Name: vm.Name, UUID: vm.UUID} }

func (vm VM) expectOff() string {
	return expect("the power state of VM "+vm.Name, "poweredOff", script.Join("govc_field", "Power state", "govc", "vm.info", "-vm.uuid", vm.UUID))
}

// RemoveDisk takes a disk out of a powered-off VM's configuration and keeps its file.
type RemoveDisk struct {
	onVCenter
	VM VM `json:"vm"`
	// Device is govc's name for the disk.
	Device string `json:"device"`
	Path   string `json:"path"`
}

// Command implements Action. After "--", no device name can pass for a flag that undoes -keep.
func (r RemoveDisk) Command() string {
	return script.Join("govc", "device.remove", "-vm.uuid", r.VM.UUID, "-keep", "--", r.Device)
}

// Script implements Action.
func (r RemoveDisk) Script() Script {
	file := script.Join("govc_field", "File", "govc", "device.info", "-vm.uuid", r.VM.UUID, "--", r.Device)
	return Script{
		Checks:   []string{r.VM.expectOff(), expect(fmt.Sprintf("the file of %s in VM %s", r.Device, r.VM.Name), r.Path, file)},
		Run:      []string{r.Command()},
		Rollback: []string{script.Join("govc", "vm.disk.attach", "-vm.uuid", r.VM.UUID, "-link=false", "-mode", "independent_persistent", "-ds", datastoreOf(r.Path), "-disk", r.Path)},
		Caveat:   "Attach the disk again only while the VM is off and no other VM lists the disk. Otherwise the VM cannot power on.",
	}
}

// Apply implements Action.
func (r RemoveDisk) Apply(ctx context.Context, env *Env) error {
	if err := r.Prepare(ctx, env); err != nil {
		return err
	}
	slot, err := env.vCenter.FindDisk(ctx, r.VM.view(), r.Path)
	if err != nil || slot == nil {
		return err
	}
	if err := env.Record(fmt.Sprintf("disk %s of VM %s", r.Path, r.VM.Name), attachDisk{VM: r.VM, Slot: *slot}); err != nil {
		return err
	}
	return env.vCenter.RemoveDisk(ctx, r.VM.view(), r.Path)
}

func datastoreOf(diskPath string) string {
	var path object.DatastorePath
	path.FromString(diskPath)
	return path.Datastore
}

// attachDisk undoes RemoveDisk, unless that could hurt the volume or its user.
type attachDisk struct {
	onVCenter
	undoOnly
	VM   VM            `json:"vm"`
	Slot live.DiskSlot `json:"slot"`
}

func (a attachDisk) Apply(ctx context.Context, env *Env) error {
	if err := a.Prepare(ctx, env); err != nil {
		return err
	}
	vms := env.vCenter.Read(ctx).VMs
	if !vms.Collected {
		return fmt.Errorf("list the VMs: %s", vms.Problem)
	}
	lists := func(vm snapshot.VM) bool {
		return slices.ContainsFunc(vm.Disks, func(disk snapshot.Disk) bool { return disk.Path == snapshot.DiskPath(a.Slot.File) })
	}
	vm, exists := vms.Find(func(vm snapshot.VM) bool { return vm.ID == a.VM.ID && vm.UUID == a.VM.UUID })
	holder, held := vms.Find(lists)
	switch {
	case !exists:
		return LastingError{"The VM is gone."}
	case lists(vm):
		return nil
	case held:
		return LastingError{fmt.Sprintf("VM %s lists the disk, and two VMs must not share it.", holder.Name)}
	case !vm.PoweredOff:
		return LastingError{"The VM is running, and would lock the disk against the node that needs it."}
	}
	return env.vCenter.AttachDisk(ctx, vm, a.Slot)
}

// PowerOn starts a VM.
type PowerOn struct {
	onVCenter
	VM VM `json:"vm"`
}

const powerLasts = "The VM stays on, since its Node may be running pods. Drain the Node before you shut it down."

// Command implements Action.
func (p PowerOn) Command() string {
	return script.Join("govc", "vm.power", "-on", "-vm.uuid", p.VM.UUID)
}

// Script implements Action.
func (p PowerOn) Script() Script {
	return Script{Checks: []string{p.VM.expectOff()}, Run: []string{p.Command()}, Caveat: powerLasts}
}

// Apply implements Action.
func (p PowerOn) Apply(ctx context.Context, env *Env) error {
	if err := p.Prepare(ctx, env); err != nil {
		return err
	}
	if err := env.Record("the power state of VM "+p.VM.Name, lasting{Reason: powerLasts}); err != nil {
		return err
	}
	return env.vCenter.PowerOn(ctx, p.VM.view())
}
