package action

import (
	"context"
	"fmt"
	"slices"

	"github.com/vmware/govmomi/object"

	"github.com/vrepro/vrepro/tools/internal/diagnose"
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

func (vm VM) field(label string) string {
	return script.Join("govc_field", label, "govc", "vm.info", "-vm.uuid", vm.UUID)
}

// expectOff checks the name too, because a copy of a VM may have its UUID.
func (vm VM) expectOff() []string {
	return []string{expect("the name of the VM with UUID "+vm.UUID, vm.Name, vm.field("Name")), expect("the power state of VM "+vm.Name, "poweredOff", vm.field("Power state"))}
}

// volumesOn is what the evidence shows of a VM and a cluster's volumes.
type volumesOn struct {
	vm *snapshot.VM
	diagnose.Disks
	listed []ListedVolume
}

// ListedVolume is a PersistentVolume whose disk a VM lists, or may.
type ListedVolume struct {
	Volume snapshot.PersistentVolume
	diagnose.Listing
	// Keeper is the listing of another VM, whose Node reports the volume as attached.
	Keeper *diagnose.Listing
}

// VolumesOn returns those of the cluster's volumes that the VM lists. Its root disk is never among them.
func VolumesOn(site *snapshot.Snapshot, cluster Target, vm VM) []ListedVolume {
	on, _ := vm.in(site, cluster)
	return on.listed
}

func (vm VM) in(site *snapshot.Snapshot, cluster Target) (volumesOn, error) {
	vms, kube := site.VCenter.VMs.Items, cluster.in(site)
	i := slices.IndexFunc(vms, func(other snapshot.VM) bool { return other.ID == vm.ID && other.UUID == vm.UUID })
	if i < 0 {
		return volumesOn{}, fmt.Errorf("VM %s is gone", vm.Name)
	}
	on := volumesOn{vm: &vms[i], Disks: diagnose.NewInventory(vms).Of(kube)}
	for _, volume := range kube.PersistentVolumes.Items {
		listings := on.Listings(volume)
		for _, listing := range listings {
			if listing.VM != on.vm {
				continue
			}
			listed := ListedVolume{Volume: volume, Listing: listing}
			if k := slices.IndexFunc(listings, func(l diagnose.Listing) bool { return l.Attached && l.VM != on.vm }); k >= 0 {
				listed.Keeper = &listings[k]
			}
			on.listed = append(on.listed, listed)
		}
	}
	return on, nil
}

func volumeNeeds(cluster Target) needs {
	return needs{target: cluster, kinds: []snapshot.Kind{snapshot.KindPersistentVolume, snapshot.KindNode}, vms: true}
}

func (t Target) prepareWithVCenter(ctx context.Context, env *Env) error {
	if err := t.Prepare(ctx, env); err != nil {
		return err
	}
	return onVCenter{}.Prepare(ctx, env)
}

// expectAttached checks which Node, if any, reports the volume.
func (t Target) expectAttached(volume snapshot.PersistentVolume, node string) string {
	return expect("the Node that has "+volume.String(), node, "nodes_with "+t.kubeconfig()+" "+script.Join(volume.Handle))
}

func expectFile(vm VM, device, path string) string {
	return expect(fmt.Sprintf("the file of %s in VM %s", device, vm.Name), path, script.Join("govc_field", "File", "govc", "device.info", "-vm.uuid", vm.UUID, "--", device))
}

// RemoveDisk takes a volume's disk out of a powered-off VM's configuration and keeps its file.
type RemoveDisk struct {
	// Cluster has the volume.
	Cluster Target `json:"cluster,omitzero"`
	VM      VM     `json:"vm"`
	// Device is govc's name for the disk.
	Device string `json:"device"`
	Path   string `json:"path"`
	// Seen is the volume when the plan was made.
	Seen ListedVolume `json:"-"`
}

func (r RemoveDisk) subjects() []string {
	return []string{diagnose.VMName(r.VM.Name), r.Seen.Volume.String()}
}

// Prepare implements Action.
func (r RemoveDisk) Prepare(ctx context.Context, env *Env) error {
	return r.Cluster.prepareWithVCenter(ctx, env)
}

func (r RemoveDisk) prove(ctx context.Context, env *Env) error {
	return env.vCenter.Review(ctx, "VirtualMachine.Config.RemoveDisk", r.VM.view())
}

func (r RemoveDisk) needs() needs { return volumeNeeds(r.Cluster) }

// reason allows the removal of a volume that has moved on. It also allows that of one which no Node has, from a VM
// that a moved one still keeps from starting.
func (r RemoveDisk) reason(site *snapshot.Snapshot) error {
	on, err := r.VM.in(site, r.Cluster)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(on.listed, func(l ListedVolume) bool { return l.Disk.Path == r.Path })
	if i < 0 {
		return fmt.Errorf("%s in VM %s is not the disk of one of the cluster's volumes", r.Path, r.VM.Name)
	}
	switch listed := on.listed[i]; {
	case !on.vm.PoweredOff:
		return fmt.Errorf("VM %s is running and may be using %s: power it off first", r.VM.Name, r.Path)
	case listed.Attached:
		return fmt.Errorf("%s belongs in VM %s: Node %s reports it as attached", r.Path, r.VM.Name, listed.Node)
	case !listed.Proven:
		return fmt.Errorf("%s in VM %s may be another disk than that of %s, since the evidence does not identify its datastore, folder or snapshot: "+
			"run the fix on the site, or on a bundle from vrepro collect", r.Path, r.VM.Name, listed.Volume)
	case listed.Keeper != nil:
	case on.Reported(listed.Volume) || !slices.ContainsFunc(on.listed, func(l ListedVolume) bool { return l.Keeper != nil }):
		return fmt.Errorf("nothing shows that %s has left VM %s: no other VM both lists it and has a Node that reports it", listed.Volume, r.VM.Name)
	}
	return nil
}

func (r RemoveDisk) foresee(site *snapshot.Snapshot) {
	vms := slices.Clone(site.VCenter.VMs.Items)
	for i, vm := range vms {
		if OfVM(vm) == r.VM {
			vms[i].Disks = slices.DeleteFunc(slices.Clone(vm.Disks), func(disk snapshot.Disk) bool { return disk.Path == r.Path })
		}
	}
	site.VCenter.VMs.Items = vms
}

// Command implements Action. After "--", no device name can pass for a flag that undoes -keep.
func (r RemoveDisk) Command() string {
	return script.Join("govc", "device.remove", "-vm.uuid", r.VM.UUID, "-keep", "--", r.Device)
}

// Script implements Action.
func (r RemoveDisk) Script() Script {
	guards := append(r.VM.expectOff(), expectFile(r.VM, r.Device, r.Path))
	if keeper := r.Seen.Keeper; keeper != nil {
		guards = append(guards, r.Cluster.expectAttached(r.Seen.Volume, keeper.Node), expectFile(OfVM(*keeper.VM), keeper.Disk.Device, keeper.Disk.Path))
	} else {
		guards = append(guards, r.Cluster.expectAttached(r.Seen.Volume, ""))
	}
	return Script{
		Checks: guards, Guards: guards,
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
	if _, err := env.justify(ctx, r); err != nil {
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
	vms := env.vCenter.ReadVMs(ctx)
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
