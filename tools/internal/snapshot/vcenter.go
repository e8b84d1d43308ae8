package snapshot

import (
	"strings"
	"time"
)

// VCenter is what was seen of a vCenter. The JSON names of its items are part of the bundle format.
type VCenter struct {
	// VMs are in name order, without templates.
	VMs List[VM]
	// Tasks are the most recent, oldest first.
	Tasks List[Task]
	// Libraries are in name order.
	Libraries List[Library]
	// Templates are in name order.
	Templates List[VM]
	// Volumes are the disks of the PersistentVolumes that could be looked up.
	Volumes List[Volume]
	// Sessions counts the sessions besides the collector's.
	Sessions Fact[int]
	// Certificate is the one that vCenter presented.
	Certificate Fact[Certificate]
}

// Fact is one value that may not have been collected.
type Fact[T any] struct {
	Value     T    `json:"value,omitzero"`
	Collected bool `json:"collected"`
	// Problem says why it was not collected, if it was tried.
	Problem string `json:"problem,omitempty"`
}

// Certificate identifies a server's certificate.
type Certificate struct {
	// Host is the name by which the server was reached, with any port.
	Host string `json:"host"`
	// SHA1 and SHA256 are thumbprints, in upper case and with colons.
	SHA1   string `json:"sha1"`
	SHA256 string `json:"sha256"`
}

// Volume says whether a PersistentVolume's disk exists.
type Volume struct {
	// Handle is the PersistentVolume's.
	Handle string `json:"handle"`
	Exists bool   `json:"exists"`
}

// VM is a vSphere virtual machine.
type VM struct {
	// ID is the value of its managed object reference.
	ID   string `json:"id"`
	Name string `json:"name"`
	// UUID is the BIOS UUID.
	UUID string `json:"uuid"`
	// PoweredOff is false for a suspended VM too, whose devices cannot be changed.
	PoweredOff bool   `json:"poweredOff"`
	Disks      []Disk `json:"disks,omitempty"`
	Origin     Origin `json:"-"`
	// Path is the inventory path. It, InstanceUUID and ConnectionState are empty if they were not collected.
	Path            string `json:"path,omitempty"`
	InstanceUUID    string `json:"instanceUUID,omitempty"`
	ConnectionState string `json:"connectionState,omitempty"`
	// Snapshots are their names. They were collected if SnapshotsKnown.
	Snapshots      []string `json:"snapshots,omitempty"`
	SnapshotsKnown bool     `json:"snapshotsKnown,omitempty"`
	// DiskUUIDEnabled is the setting disk.EnableUUID, and nil if that was not collected.
	DiskUUIDEnabled *bool `json:"diskUUIDEnabled,omitempty"`
}

// Disk is a virtual disk in a VM's configuration.
type Disk struct {
	// Device is govc's name for it.
	Device string `json:"device"`
	Path   string `json:"path"`
	// ID is set for a first-class disk.
	ID string `json:"diskID,omitempty"`
	// Datastore identifies the datastore, whose name is unique only within a datacenter. It is its URL or the value
	// of its managed object reference, and empty if neither was collected.
	Datastore string `json:"datastore,omitempty"`
}

// Datacenter is the inventory path of the VM's datacenter, or empty if that was not collected.
func (vm VM) Datacenter() string {
	if datacenter, _, ok := strings.Cut(vm.Path, "/vm/"); ok {
		return datacenter
	}
	return ""
}

// Task is a vCenter task.
type Task struct {
	At time.Time `json:"at"`
	// Operation is the task's description ID, such as VirtualMachine.powerOn.
	Operation string `json:"operation"`
	Entity    string `json:"entity"`
	// Error is empty unless the task failed.
	Error string `json:"error,omitempty"`
	// Fault is the type of that error.
	Fault string `json:"fault,omitempty"`
}

// Library is a content library.
type Library struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Subscribed libraries copy another, and cannot be edited.
	Subscribed bool `json:"subscribed"`
	// Items are the items' names, sorted.
	Items []string `json:"items,omitempty"`
}
