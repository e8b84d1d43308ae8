package live

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/vmware/govmomi/vapi/library"
	"github.com/vmware/govmomi/vim25/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// DeleteVersion asks for an object's deletion, and fails with a conflict unless it is at that resource version.
func (k *Kube) DeleteVersion(ctx context.Context, ref snapshot.Ref, resourceVersion string) error {
	deletion := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &resourceVersion}}
	// The server ignores the query of a deletion that has a body.
	if k.dryRun {
		deletion.DryRun = []string{metav1.DryRunAll}
	}
	options, err := json.Marshal(deletion)
	if err != nil {
		return err
	}
	_, err = send(ctx, k.client.Delete().AbsPath(urlPath(ref)).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(options))
	return err
}

// InstanceUUID tells this vCenter from any other, whatever its address.
func (v *VCenter) InstanceUUID() string { return v.soap.ServiceContent.About.InstanceUuid }

// HasItem reports whether the library has an item of that name.
func (v *VCenter) HasItem(ctx context.Context, libraryID, name string) (bool, error) {
	_, id, err := v.findItem(ctx, libraryID, name)
	return id != "", err
}

// FinishImport is ImportItem after a process died in it. It uploads again unless that upload was completed.
func (v *VCenter) FinishImport(ctx context.Context, libraryID, name string, appliance Appliance) error {
	manager, id, err := v.findItem(ctx, libraryID, name)
	if err != nil {
		return err
	}
	if id == "" {
		return v.ImportItem(ctx, libraryID, name, appliance)
	}
	cancelled, err := cancelUploads(ctx, manager, id)
	if err != nil {
		return err
	}
	// vCenter renames an appliance's files, so only their number can be compared.
	files, err := manager.ListLibraryItemFiles(ctx, id)
	if err != nil {
		return err
	}
	if !cancelled && len(files) >= len(appliance.content) {
		return checkTrusted(ctx, manager, id)
	}
	return appliance.upload(ctx, manager, id)
}

// cancelUploads ends the open update sessions that lock an item, and reports whether there were any.
func cancelUploads(ctx context.Context, manager *library.Manager, itemID string) (cancelled bool, err error) {
	ids, err := manager.ListLibraryItemUpdateSession(ctx)
	if err != nil {
		return false, err
	}
	for _, id := range ids {
		session, err := manager.GetLibraryItemUpdateSession(ctx, id)
		if err != nil {
			return false, err
		}
		if session.LibraryItemID == itemID && session.State == "ACTIVE" {
			if err := manager.CancelLibraryItemUpdateSession(ctx, id); err != nil {
				return false, err
			}
			cancelled = true
		}
	}
	return cancelled, nil
}

// DiskSlot is how a VM's configuration lists a disk.
type DiskSlot struct {
	File          string `json:"file"`
	ControllerKey int32  `json:"controllerKey"`
	Unit          *int32 `json:"unit,omitempty"`
	Mode          string `json:"mode,omitempty"`
	Sharing       string `json:"sharing,omitempty"`
}

// FindDisk returns nil if the VM does not list the disk.
func (v *VCenter) FindDisk(ctx context.Context, target snapshot.VM, path string) (*DiskSlot, error) {
	_, state, err := v.lookUp(ctx, target)
	if err != nil {
		return nil, err
	}
	for _, device := range state.Config.Hardware.Device {
		if diskPath(device) != path {
			continue
		}
		disk := device.GetVirtualDevice()
		slot := &DiskSlot{File: path, ControllerKey: disk.ControllerKey, Unit: disk.UnitNumber}
		if backing, ok := disk.Backing.(*types.VirtualDiskFlatVer2BackingInfo); ok {
			slot.File, slot.Mode, slot.Sharing = backing.FileName, backing.DiskMode, backing.Sharing
		}
		return slot, nil
	}
	return nil, nil
}

// AttachDisk lists an existing disk in a VM's configuration. It creates no file.
func (v *VCenter) AttachDisk(ctx context.Context, target snapshot.VM, slot DiskSlot) error {
	vm, state, err := v.lookUp(ctx, target)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(state.Config.Hardware.Device, func(device types.BaseVirtualDevice) bool {
		d := device.GetVirtualDevice()
		return d.ControllerKey == slot.ControllerKey && d.UnitNumber != nil && slot.Unit != nil && *d.UnitNumber == *slot.Unit
	}) {
		return fmt.Errorf("another device of VM %s has taken the disk's place", target.Name)
	}
	backing := &types.VirtualDiskFlatVer2BackingInfo{DiskMode: slot.Mode, Sharing: slot.Sharing}
	backing.FileName = slot.File
	disk := &types.VirtualDisk{VirtualDevice: types.VirtualDevice{Key: -1, ControllerKey: slot.ControllerKey, UnitNumber: slot.Unit, Backing: backing}}
	return explain(vm.AddDevice(ctx, disk))
}
