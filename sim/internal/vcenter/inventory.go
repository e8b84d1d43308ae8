package vcenter

import "time"

// Names in every simulated vCenter.
const (
	Datacenter   = "dc0"
	ComputeName  = "cluster0"
	Host         = "esx0"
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
	// Disks are the datastore paths of all virtual disk files, attached or not.
	Disks     []string  `json:"disks"`
	Libraries []Library `json:"libraries"`
	// Tasks is the history, oldest first.
	Tasks []Task `json:"tasks"`
}

// VM is a virtual machine or a template.
type VM struct {
	Name string `json:"name"`
	// UUID is the BIOS UUID.
	UUID         string `json:"uuid"`
	InstanceUUID string `json:"instanceUUID"`
	Template     bool   `json:"template"`
	PoweredOn    bool   `json:"poweredOn"`
	// Boots counts power-ons and resets, so that a guest notices a quick power cycle.
	Boots int `json:"boots"`
	// Address is what the guest reports through VMware Tools.
	Address string `json:"address"`
	// Disks are the datastore paths in the VM's configuration, in device order.
	Disks []string `json:"disks"`
	// GuestInfo holds the extraConfig keys that start with "guestinfo.".
	GuestInfo map[string]string `json:"guestInfo,omitempty"`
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

// Call is one request that reached a link. It holds nothing that differs between equal runs.
type Call struct {
	At     time.Time `json:"at"`
	Client string    `json:"client"`
	// Method is a SOAP method name, or a REST verb and path without identifiers.
	Method string `json:"method"`
	// Target is the name of the entity called, if it has one.
	Target string `json:"target"`
	// Outcome is "ok", a fault's type name, an HTTP status, or the link's Condition.
	Outcome string `json:"outcome"`
}
