package snapshot

import (
	"path"
	"strings"
	"time"
)

// VCenter is what was seen of a vCenter.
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
	Value     T
	Collected bool
	// Problem says why it was not collected, if it was tried.
	Problem string
}

// Certificate identifies a server's certificate.
type Certificate struct {
	// Host is the name by which the server was reached, with any port.
	Host string
	// SHA1 and SHA256 are thumbprints, in upper case and with colons.
	SHA1, SHA256 string
}

// Volume says whether a PersistentVolume's disk exists.
type Volume struct {
	// Handle is the PersistentVolume's.
	Handle string
	Exists bool
}

// VM is a vSphere virtual machine.
type VM struct {
	// ID is the value of its managed object reference.
	ID   string
	Name string
	// UUID is the BIOS UUID.
	UUID string
	// PoweredOff is false for a suspended VM too, whose devices cannot be changed.
	PoweredOff bool
	Disks      []Disk
	Origin     Origin `json:"-"`
	// Path is the inventory path. It, InstanceUUID and ConnectionState are empty if they were not collected.
	Path            string
	InstanceUUID    string
	ConnectionState string
	// Snapshots are their names. They were collected if SnapshotsKnown.
	Snapshots      []string
	SnapshotsKnown bool
}

// Disk is a virtual disk in a VM's configuration.
type Disk struct {
	// Device is govc's name for it.
	Device string
	Path   string
	// ID is set for a first-class disk.
	ID string
	// Datastore identifies the datastore, whose name is unique only within a datacenter. It is its URL or the value
	// of its managed object reference, and empty if neither was collected.
	Datastore string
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
	At time.Time
	// Operation is the task's description ID, such as VirtualMachine.powerOn.
	Operation string
	Entity    string
	// Error is empty unless the task failed.
	Error string
	// Fault is the type of that error.
	Fault string
}

// Library is a content library.
type Library struct {
	ID   string
	Name string
	// Subscribed libraries copy another, and cannot be edited.
	Subscribed bool
	// Items are the items' names, sorted.
	Items []string
}

// DiskPath gives the spellings of a disk's datastore path one form. A PersistentVolume may put a datastore
// cluster before the datastore, and may leave out the extension.
func DiskPath(spelling string) string {
	datastore, file, ok := strings.Cut(strings.TrimPrefix(spelling, "["), "]")
	if !ok {
		return spelling
	}
	return "[" + path.Base(datastore) + "] " + strings.TrimSuffix(strings.TrimSpace(file), ".vmdk") + ".vmdk"
}
