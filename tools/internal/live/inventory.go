package live

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/task"
	"github.com/vmware/govmomi/view"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/vrepro/vrepro/tools/internal/plaintext"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

const (
	recentTasks      = 200
	inventoryTimeout = 5 * time.Minute
)

// Read returns the inventory. A part that cannot be read is recorded as not collected.
func (v *VCenter) Read(ctx context.Context) snapshot.VCenter {
	ctx, cancel := context.WithTimeout(ctx, inventoryTimeout)
	defer cancel()
	return snapshot.VCenter{
		VMs:       listOf(v.readVMs(ctx)),
		Tasks:     listOf(v.readTasks(ctx)),
		Libraries: listOf(v.readLibraries(ctx)),
	}
}

func listOf[T any](items []T, err error) snapshot.List[T] {
	list := snapshot.List[T]{Items: items}
	list.Close(err)
	return list
}

func vmProperties() []string {
	return []string{"name", "config.uuid", "config.template", "config.hardware.device", "runtime.powerState"}
}

func (v *VCenter) readVMs(ctx context.Context) ([]snapshot.VM, error) {
	kind := []string{"VirtualMachine"}
	container, err := view.NewManager(v.soap).CreateContainerView(ctx, v.soap.ServiceContent.RootFolder, kind, true)
	if err != nil {
		return nil, err
	}
	var managed []mo.VirtualMachine
	if err := errors.Join(container.Retrieve(ctx, kind, vmProperties(), &managed), container.Destroy(ctx)); err != nil {
		return nil, err
	}
	var vms []snapshot.VM
	for _, vm := range managed {
		// An inaccessible VM, or one that is still being cloned, has no configuration.
		if vm.Config != nil && !vm.Config.Template {
			vms = append(vms, vmView(vm))
		}
	}
	slices.SortFunc(vms, func(a, b snapshot.VM) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.UUID, b.UUID)) })
	return vms, nil
}

func vmView(managed mo.VirtualMachine) snapshot.VM {
	vm := snapshot.VM{
		ID:         managed.Self.Value,
		Name:       plaintext.Line(managed.Name),
		UUID:       managed.Config.Uuid,
		PoweredOff: managed.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOff,
	}
	devices := object.VirtualDeviceList(managed.Config.Hardware.Device)
	for _, device := range devices {
		if path := diskPath(device); path != "" {
			vm.Disks = append(vm.Disks, snapshot.Disk{Device: devices.Name(device), Path: path})
		}
	}
	return vm
}

// diskPath is empty unless the device is a disk that a file backs.
func diskPath(device types.BaseVirtualDevice) string {
	if disk, ok := device.(*types.VirtualDisk); ok {
		if backing, ok := disk.Backing.(types.BaseVirtualDeviceFileBackingInfo); ok {
			return snapshot.DiskPath(backing.GetVirtualDeviceFileBackingInfo().FileName)
		}
	}
	return ""
}

func (v *VCenter) readTasks(ctx context.Context) ([]snapshot.Task, error) {
	collector, err := task.NewManager(v.soap).CreateCollectorForTasks(ctx, types.TaskFilterSpec{})
	if err != nil {
		return nil, err
	}
	// Logging out destroys the collector.
	if err := collector.SetPageSize(ctx, recentTasks); err != nil {
		return nil, err
	}
	page, err := collector.LatestPage(ctx)
	var tasks []snapshot.Task
	for _, info := range page {
		tasks = append(tasks, snapshot.Task{At: info.QueueTime, Operation: info.DescriptionId,
			Entity: plaintext.Line(info.EntityName), Error: plaintext.Line(faultText(info.Error))})
	}
	slices.SortStableFunc(tasks, func(a, b snapshot.Task) int { return a.At.Compare(b.At) })
	return tasks, err
}

// faultText prefers the fault's own messages: for a locked disk, the summary does not mention the lock.
func faultText(failure *types.LocalizedMethodFault) string {
	if failure == nil {
		return ""
	}
	var messages []string
	if failure.Fault != nil {
		for _, message := range failure.Fault.GetMethodFault().FaultMessage {
			messages = append(messages, message.Message)
		}
	}
	return cmp.Or(strings.Join(messages, " "), failure.LocalizedMessage, "failed")
}

func (v *VCenter) readLibraries(ctx context.Context) ([]snapshot.Library, error) {
	manager, err := v.libraries(ctx)
	if err != nil {
		return nil, err
	}
	all, err := manager.GetLibraries(ctx)
	if err != nil {
		return nil, err
	}
	var libraries []snapshot.Library
	for _, library := range all {
		libraries = append(libraries, snapshot.Library{ID: library.ID, Name: plaintext.Line(library.Name), Subscribed: library.Type == "SUBSCRIBED"})
	}
	slices.SortFunc(libraries, func(a, b snapshot.Library) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	for i := range libraries {
		items, err := manager.GetLibraryItems(ctx, libraries[i].ID)
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			libraries[i].Items = append(libraries[i].Items, plaintext.Line(item.Name))
		}
		slices.Sort(libraries[i].Items)
	}
	return libraries, nil
}
