package sim

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/vmware/govmomi/object"

	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
	"github.com/vrepro/vrepro/internal/suggest"
)

type (
	// FirstClassDisk is a disk that vCenter knows by an ID, as a CSI volume is.
	FirstClassDisk = inventory.FirstClassDisk
	// Snapshot is a snapshot of a VM.
	Snapshot = inventory.Snapshot
)

// CreateDisk makes a plain disk at a datastore path.
func (v *VCenter) CreateDisk(ctx context.Context, path string) error {
	if slices.Contains(v.Disks(), path) {
		return fmt.Errorf("the disk %s exists already", path)
	}
	if err := v.checkDatastoreOf(path); err != nil {
		return err
	}
	return v.inSession(ctx, func(s *vsphere.Session) error { return s.CreateDisk(ctx, path) })
}

// MoveDisk moves the file of a disk, named as for AttachDisk, to a path. A first-class disk loses its ID by that.
func (v *VCenter) MoveDisk(ctx context.Context, disk, to string) error {
	path, err := v.diskPath(disk)
	if err := cmp.Or(err, v.checkDatastoreOf(to)); err != nil {
		return err
	}
	return v.inSession(ctx, func(s *vsphere.Session) error { return s.MoveDisk(ctx, path, to) })
}

func (v *VCenter) checkDatastoreOf(path string) error {
	var parsed object.DatastorePath
	parsed.FromString(path)
	return v.checkDatastore(parsed.Datastore)
}

// AttachDisk adds a disk to a VM. The disk is a datastore path, or the ID of a first-class disk. By its ID, a disk
// that another VM lists is refused. By its path, only a lock refuses it.
func (v *VCenter) AttachDisk(ctx context.Context, vm, disk string) error {
	path, err := v.diskPath(disk)
	if err != nil {
		return err
	}
	return v.onVM(ctx, vm, func(s *vsphere.Session, ctx context.Context, vm vsphere.VM) error {
		switch {
		case slices.Contains(vm.Disks, path):
			return fmt.Errorf("VM %s lists %s already", vm.Name, path)
		case disk == path:
			return s.AttachDisk(ctx, vm, path)
		}
		return s.AttachVolume(ctx, vm, disk)
	})
}

// DetachDisk removes a disk, named as for AttachDisk, from a VM. The file stays.
func (v *VCenter) DetachDisk(ctx context.Context, vm, disk string) error {
	return v.onVM(ctx, vm, func(s *vsphere.Session, ctx context.Context, vm vsphere.VM) error {
		// A VM may list a disk whose file is gone.
		if slices.Contains(vm.Disks, disk) {
			return s.DetachDisk(ctx, vm, disk)
		}
		if slices.Contains(vm.Volumes, disk) {
			return s.DetachVolume(ctx, vm, disk)
		}
		return fmt.Errorf("VM %s does not list %s", vm.Name, disk)
	})
}

// DeleteDisk deletes a disk, named as for AttachDisk.
func (v *VCenter) DeleteDisk(ctx context.Context, disk string) error {
	path, err := v.diskPath(disk)
	if err != nil {
		return err
	}
	return v.inSession(ctx, func(s *vsphere.Session) error {
		if disk == path {
			return s.DeleteDisk(ctx, path)
		}
		return s.DeleteVolume(ctx, disk)
	})
}

func (v *VCenter) diskPath(disk string) (string, error) {
	known := v.Disks()
	for _, firstClass := range v.FirstClassDisks() {
		if firstClass.ID == disk {
			return firstClass.Path, nil
		}
		known = append(known, firstClass.ID)
	}
	return disk, suggest.Check("disk", disk, known)
}

// CreateSnapshot snapshots a VM. That pins its first-class disks to it.
func (v *VCenter) CreateSnapshot(ctx context.Context, vm, name string) error {
	return v.onVM(ctx, vm, func(s *vsphere.Session, ctx context.Context, vm vsphere.VM) error {
		return s.CreateSnapshot(ctx, vm, name)
	})
}

// RemoveSnapshot removes one snapshot of a VM.
func (v *VCenter) RemoveSnapshot(ctx context.Context, vm, name string) error {
	return v.onVM(ctx, vm, func(s *vsphere.Session, ctx context.Context, vm vsphere.VM) error {
		record, _ := v.VM(vm.UUID)
		var names []string
		for _, snapshot := range record.Snapshots {
			names = append(names, snapshot.Name)
		}
		if err := suggest.Check("snapshot", name, names); err != nil {
			return err
		}
		return s.RemoveSnapshot(ctx, vm, name)
	})
}
