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
}

// Disk is a virtual disk in a VM's configuration.
type Disk struct {
	// Device is govc's name for it.
	Device string
	Path   string
}

// Task is a vCenter task.
type Task struct {
	At time.Time
	// Operation is the task's description ID, such as VirtualMachine.powerOn.
	Operation string
	Entity    string
	// Error is empty unless the task failed.
	Error string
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
