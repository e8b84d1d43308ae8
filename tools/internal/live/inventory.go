package live

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/property"
	"github.com/vmware/govmomi/task"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/vrepro/vrepro/tools/internal/printable"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

const (
	// recentTasks is the most that vCenter gives in one page.
	recentTasks      = 1000
	inventoryTimeout = 5 * time.Minute
)

// Read returns the inventory. A part that cannot be read is recorded as not collected.
func (v *VCenter) Read(ctx context.Context) snapshot.VCenter {
	ctx, cancel := context.WithTimeout(ctx, inventoryTimeout)
	defer cancel()
	vms, templates, err := v.readInventory(ctx)
	return snapshot.VCenter{
		VMs:         listOf(vms, err),
		Templates:   listOf(templates, err),
		Sessions:    v.countSessions(ctx),
		Tasks:       listOf(v.readTasks(ctx)),
		Libraries:   listOf(v.readLibraries(ctx)),
		Certificate: v.certificate,
	}
}

func listOf[T any](items []T, err error) snapshot.List[T] {
	list := snapshot.List[T]{Items: items}
	list.Close(err)
	return list
}

func vmProperties() []string {
	return []string{"name", "parent", "config.uuid", "config.instanceUuid", "config.template", "config.hardware.device",
		"runtime.powerState", "runtime.connectionState", "summary.config", "snapshot", "config.flags"}
}

func (v *VCenter) readInventory(ctx context.Context) (vms, templates []snapshot.VM, err error) {
	var managed []mo.VirtualMachine
	if err = v.retrieve(ctx, []string{"VirtualMachine"}, vmProperties(), &managed); err != nil && len(managed) == 0 {
		return nil, nil, err
	}
	folders, datastores := v.folderPaths(ctx), v.datastoreURLs(ctx)
	// To an account that has no permission, vCenter answers with an empty list and no fault.
	if len(managed)+len(folders) == 0 {
		return nil, nil, errors.New("the account sees no datacenter and no virtual machine")
	}
	slices.SortFunc(managed, func(a, b mo.VirtualMachine) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Summary.Config.Uuid, b.Summary.Config.Uuid))
	})
	for _, m := range managed {
		if m.Config == nil && m.Runtime.ConnectionState == types.VirtualMachineConnectionStateConnected {
			// It is still being cloned.
			continue
		}
		vm := vmView(m)
		for i, disk := range vm.Disks {
			vm.Disks[i].Datastore = cmp.Or(datastores[disk.Datastore], disk.Datastore)
		}
		if m.Parent != nil && folders[*m.Parent] != "" {
			vm.Path = printable.Line(folders[*m.Parent]) + "/" + vm.Name
		}
		if m.Config != nil && m.Config.Template || m.Config == nil && m.Summary.Config.Template {
			templates = append(templates, vm)
		} else {
			vms = append(vms, vm)
		}
	}
	return vms, templates, err
}

// ReadVMs returns the virtual machines and the templates alone.
func (v *VCenter) ReadVMs(ctx context.Context) snapshot.VCenter {
	ctx, cancel := context.WithTimeout(ctx, inventoryTimeout)
	defer cancel()
	vms, templates, err := v.readInventory(ctx)
	return snapshot.VCenter{VMs: listOf(vms, err), Templates: listOf(templates, err)}
}

// datastoreURLs is by managed object. A datastore that two datacenters mount is two objects with one URL.
func (v *VCenter) datastoreURLs(ctx context.Context) map[string]string {
	var datastores []mo.Datastore
	if v.retrieve(ctx, []string{"Datastore"}, []string{"summary"}, &datastores) != nil {
		return nil
	}
	urls := map[string]string{}
	for _, datastore := range datastores {
		// Only this scheme is made from the volume's own ID.
		if strings.HasPrefix(datastore.Summary.Url, "ds://") {
			urls[datastore.Self.Value] = printable.Line(datastore.Summary.Url)
		}
	}
	return urls
}

// folderPaths leaves out the folders whose ancestors cannot all be read.
func (v *VCenter) folderPaths(ctx context.Context) map[types.ManagedObjectReference]string {
	var entities []mo.ManagedEntity
	if v.retrieve(ctx, []string{"Folder", "Datacenter"}, []string{"name", "parent"}, &entities) != nil {
		return nil
	}
	children := map[types.ManagedObjectReference][]mo.ManagedEntity{}
	for _, entity := range entities {
		if entity.Parent != nil {
			children[*entity.Parent] = append(children[*entity.Parent], entity)
		}
	}
	paths := map[types.ManagedObjectReference]string{}
	for queue := []types.ManagedObjectReference{v.soap.ServiceContent.RootFolder}; len(queue) > 0; queue = queue[1:] {
		for _, child := range children[queue[0]] {
			paths[child.Self], queue = paths[queue[0]]+"/"+child.Name, append(queue, child.Self)
		}
	}
	return paths
}

// countSessions takes a privilege that a read-only account lacks. Without it vCenter refuses, or lists nothing.
func (v *VCenter) countSessions(ctx context.Context) snapshot.Fact[int] {
	var manager mo.SessionManager
	err := property.DefaultCollector(v.soap).RetrieveOne(ctx, *v.soap.ServiceContent.SessionManager, []string{"sessionList"}, &manager)
	if err == nil && len(manager.SessionList) == 0 {
		err = errors.New("the account may not list sessions")
	}
	if err != nil {
		return snapshot.Fact[int]{Problem: err.Error()}
	}
	return snapshot.Fact[int]{Value: len(manager.SessionList) - 1, Collected: true}
}

func snapshotNames(trees []types.VirtualMachineSnapshotTree) (names []string) {
	for _, tree := range trees {
		names = append(append(names, printable.Clean(tree.Name)), snapshotNames(tree.ChildSnapshotList)...)
	}
	return names
}

func vmView(managed mo.VirtualMachine) snapshot.VM {
	vm := snapshot.VM{
		ID:              managed.Self.Value,
		Name:            printable.Line(managed.Name),
		UUID:            managed.Summary.Config.Uuid,
		InstanceUUID:    managed.Summary.Config.InstanceUuid,
		PoweredOff:      managed.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOff,
		ConnectionState: string(managed.Runtime.ConnectionState),
		SnapshotsKnown:  true,
	}
	if managed.Snapshot != nil {
		vm.Snapshots = snapshotNames(managed.Snapshot.RootSnapshotList)
	}
	// An inaccessible VM has no configuration.
	if managed.Config == nil {
		return vm
	}
	vm.UUID, vm.InstanceUUID = managed.Config.Uuid, managed.Config.InstanceUuid
	vm.DiskUUIDEnabled = cmp.Or(managed.Config.Flags.DiskUuidEnabled, new(false))
	devices := object.VirtualDeviceList(managed.Config.Hardware.Device)
	for _, device := range devices {
		if path := diskPath(device); path != "" {
			vm.Disks = append(vm.Disks, snapshot.Disk{Device: devices.Name(device), Path: path, ID: diskID(device), Datastore: datastoreOf(device)})
		}
	}
	return vm
}

func diskID(device types.BaseVirtualDevice) string {
	if disk, ok := device.(*types.VirtualDisk); ok && disk.VDiskId != nil {
		return disk.VDiskId.Id
	}
	return ""
}

func datastoreOf(device types.BaseVirtualDevice) string {
	if backing, ok := device.GetVirtualDevice().Backing.(types.BaseVirtualDeviceFileBackingInfo); ok {
		if datastore := backing.GetVirtualDeviceFileBackingInfo().Datastore; datastore != nil {
			return datastore.Value
		}
	}
	return ""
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
	defer release(ctx, collector.Destroy)
	if err := collector.SetPageSize(ctx, recentTasks); err != nil {
		return nil, err
	}
	page, err := collector.LatestPage(ctx)
	var tasks []snapshot.Task
	for _, info := range page {
		// An earlier collection may have left these, and they change nothing.
		if strings.HasPrefix(info.DescriptionId, "HostDatastoreBrowser.") || strings.HasPrefix(info.DescriptionId, "host.DatastoreBrowser.") {
			continue
		}
		tasks = append(tasks, snapshot.Task{At: info.QueueTime, Operation: info.DescriptionId,
			Entity: info.EntityName, Error: faultText(info.Error), Fault: faultType(info.Error)})
	}
	slices.SortStableFunc(tasks, func(a, b snapshot.Task) int { return a.At.Compare(b.At) })
	return tasks, err
}

func faultType(failure *types.LocalizedMethodFault) string {
	if failure == nil || failure.Fault == nil {
		return ""
	}
	return reflect.Indirect(reflect.ValueOf(failure.Fault)).Type().Name()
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
		libraries = append(libraries, snapshot.Library{ID: library.ID, Name: printable.Line(library.Name), Subscribed: library.Type == "SUBSCRIBED"})
	}
	slices.SortFunc(libraries, func(a, b snapshot.Library) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	for i := range libraries {
		items, err := manager.GetLibraryItems(ctx, libraries[i].ID)
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			libraries[i].Items = append(libraries[i].Items, printable.Line(item.Name))
		}
		slices.Sort(libraries[i].Items)
	}
	return libraries, nil
}
