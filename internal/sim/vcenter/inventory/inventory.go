package inventory

import (
	"maps"
	"slices"
	"time"
)

// Names in every simulated vCenter.
const (
	Datacenter   = "dc0"
	ComputeName  = "cluster0"
	FirstHost    = "esx0"
	Datastore    = "datastore1"
	Network      = "VM Network"
	Username     = "administrator@vsphere.local"
	ResourcePool = "/" + Datacenter + "/host/" + ComputeName + "/Resources"
	VMFolder     = "/" + Datacenter + "/vm"
)

// Inventory is a plain record of a vCenter, from which an equal one can be built.
// Every list has a fixed order.
type Inventory struct {
	VMs []VM `json:"vms"`
	// Unregistered are the VMs that have left the inventory with their files intact, in the order in which they left.
	Unregistered []VM `json:"unregistered,omitempty"`
	// Disks are the datastore paths of all virtual disk files, attached or not, but for the VMs' root disks.
	Disks []string `json:"disks"`
	// FirstClassDisks are those of the Disks that vCenter's catalogue knows by an ID.
	FirstClassDisks []FirstClassDisk `json:"firstClassDisks"`
	// Hosts always come to include FirstHost.
	Hosts []Host `json:"hosts"`
	// Datastores always come to include Datastore, which by default is normal and mounted by every host.
	Datastores []Store   `json:"datastores"`
	Libraries  []Library `json:"libraries"`
	// Tasks is the history, oldest first.
	Tasks []Task `json:"tasks"`
}

// clone shares no memory with the original.
func (inv Inventory) clone() Inventory {
	inv.VMs, inv.Unregistered = cloneVMs(inv.VMs), cloneVMs(inv.Unregistered)
	inv.Disks, inv.FirstClassDisks = slices.Clone(inv.Disks), slices.Clone(inv.FirstClassDisks)
	inv.Hosts, inv.Libraries, inv.Tasks = slices.Clone(inv.Hosts), slices.Clone(inv.Libraries), slices.Clone(inv.Tasks)
	inv.Datastores = slices.Clone(inv.Datastores)
	for i, store := range inv.Datastores {
		inv.Datastores[i].Hosts = slices.Clone(store.Hosts)
	}
	for i, library := range inv.Libraries {
		inv.Libraries[i].Items = slices.Clone(library.Items)
	}
	for i, task := range inv.Tasks {
		inv.Tasks[i].Details = slices.Clone(task.Details)
	}
	return inv
}

func cloneVMs(vms []VM) []VM {
	vms = slices.Clone(vms)
	for i := range vms {
		vm := &vms[i]
		vm.Disks, vm.GuestInfo, vm.Snapshots = slices.Clone(vm.Disks), maps.Clone(vm.GuestInfo), slices.Clone(vm.Snapshots)
		vm.MACs, vm.ExtraConfig = slices.Clone(vm.MACs), maps.Clone(vm.ExtraConfig)
		for j, taken := range vm.Snapshots {
			vm.Snapshots[j].Disks = slices.Clone(taken.Disks)
		}
	}
	return vms
}

// VM is a virtual machine or a template.
type VM struct {
	Name string `json:"name"`
	// UUID is the BIOS UUID.
	UUID         string `json:"uuid"`
	InstanceUUID string `json:"instanceUUID"`
	Template     bool   `json:"template"`
	// PoweredOn is false on a failed host, whatever vCenter last saw.
	PoweredOn bool `json:"poweredOn"`
	// Host is the name of its host. The default is FirstHost.
	Host string `json:"host"`
	// Datastore has its configuration. It is empty for the first.
	Datastore string `json:"datastore,omitempty"`
	// Connection is connected, disconnected or inaccessible. It follows from the states of its host and that datastore.
	Connection string `json:"connection"`
	// Snapshots are oldest first.
	Snapshots []Snapshot `json:"snapshots"`
	// Boots counts power-ons and resets, so that a guest notices a quick power cycle.
	Boots int `json:"boots"`
	// Address is the guest's, once VMware Tools run. vCenter's clients are shown its [ReportedAddress].
	Address string `json:"address"`
	// HostName is the guest's, for as long as it reports an address.
	HostName string `json:"hostName,omitempty"`
	// MACs has the address of each NIC. vCenter chooses one that is empty.
	MACs []string `json:"macs,omitempty"`
	// RootDisk is the datastore path of the disk that it boots from.
	RootDisk string `json:"rootDisk,omitempty"`
	// Disks are the datastore paths of its other disks, in device order.
	Disks []string `json:"disks"`
	// GuestInfo holds the extraConfig keys that start with "guestinfo.".
	GuestInfo map[string]string `json:"guestInfo,omitempty"`
	// ExtraConfig holds the other keys.
	ExtraConfig map[string]string `json:"extraConfig,omitempty"`
	// ShowsDiskUUIDs says that it runs, and had [DiskUUIDKey] when it was powered on. A rebuild counts as a power-on.
	ShowsDiskUUIDs bool `json:"showsDiskUUIDs,omitempty"`
}

// Snapshot is a snapshot of a VM.
type Snapshot struct {
	Name string `json:"name"`
	// Disks are the datastore paths that it pins to the VM, but for the root disk.
	Disks []string `json:"disks"`
}

// FirstClassDisk is a disk with an identity of its own.
type FirstClassDisk struct {
	// ID is a CSI volume's handle.
	ID   string `json:"id"`
	Name string `json:"name"`
	Path string `json:"path"`
	// KeepAfterDeleteVM spares the disk when a VM that lists it is destroyed.
	KeepAfterDeleteVM bool `json:"keepAfterDeleteVM"`
}

// Host is an ESXi host.
type Host struct {
	Name  string    `json:"name"`
	State HostState `json:"state"`
}

// HostState is how a host is.
type HostState = string

// The states of a host.
const (
	HostConnected HostState = "connected"
	// HostDisconnected runs its VMs, but vCenter cannot act on them.
	HostDisconnected HostState = "disconnected"
	// HostFailed runs nothing, and does not respond.
	HostFailed HostState = "failed"
	// HostInMaintenance takes no VMs.
	HostInMaintenance HostState = "maintenance"
)

// HostStates lists them all.
func HostStates() []HostState {
	return []HostState{HostConnected, HostDisconnected, HostFailed, HostInMaintenance}
}

// Store is a datastore.
type Store struct {
	Name  string         `json:"name"`
	State DatastoreState `json:"state"`
	// Hosts are the names of those that mount it.
	Hosts []string `json:"hosts"`
}

// DatastoreState is how a datastore is.
type DatastoreState = string

// The states of a datastore.
const (
	DatastoreNormal DatastoreState = "normal"
	// DatastoreFull has no room for a VM, a disk, a snapshot or a swap file.
	DatastoreFull DatastoreState = "full"
	// DatastoreInaccessible makes the VMs on it inaccessible.
	DatastoreInaccessible DatastoreState = "inaccessible"
	// DatastoreInMaintenance takes no new VM or disk.
	DatastoreInMaintenance DatastoreState = "maintenance"
)

// DatastoreStates lists them all.
func DatastoreStates() []DatastoreState {
	return []DatastoreState{DatastoreNormal, DatastoreFull, DatastoreInaccessible, DatastoreInMaintenance}
}

// Library is a local content library.
type Library struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Items are the names of its OVF items.
	Items []string `json:"items"`
}

// Task is a finished vCenter task.
type Task struct {
	At time.Time `json:"at"`
	// Client names the link on which the task was started.
	Client string `json:"client"`
	// Method is the vSphere method, such as CloneVM_Task.
	Method string `json:"method"`
	// Target is the name of the entity. For a clone or a creation it is the new VM, and for a disk its path.
	Target string `json:"target"`
	// Fault is the fault's type name, or empty if the task succeeded.
	Fault string `json:"fault"`
	// Message joins the fault's messages.
	Message string `json:"message"`
	// Details are the fault's keyed messages, if it has any.
	Details []FaultMessage `json:"details,omitempty"`
}

// FaultMessage is one entry of a fault's faultMessage list.
type FaultMessage struct {
	Key  string `json:"key"`
	Text string `json:"text"`
}
