package parse

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// Inventory is what govc's output shows of a vCenter. Field names match in either letter case, as govc has used both.
type Inventory struct {
	// HasVMs is true even if govc found none.
	HasVMs    bool
	VMs       []snapshot.VM
	Templates []snapshot.VM
	Libraries []snapshot.Library
	// Items are the names of library items, by library ID.
	Items map[string][]string
}

type managedVM struct {
	Self     struct{ Value string }
	Name     string
	Config   *vmConfig
	Runtime  struct{ PowerState, ConnectionState string }
	Snapshot struct{ RootSnapshotList []snapshotTree }
}

type snapshotTree struct {
	Name              string
	ChildSnapshotList []snapshotTree
}

func snapshotNames(trees []snapshotTree) (names []string) {
	for _, tree := range trees {
		names = append(append(names, tree.Name), snapshotNames(tree.ChildSnapshotList)...)
	}
	return names
}

type vmConfig struct {
	Name, UUID, InstanceUUID string
	Template                 bool
	Hardware                 struct{ Device []device }
	Flags                    *struct{ DiskUUIDEnabled bool }
}

type device struct {
	ControllerKey, UnitNumber int
	// Only a disk has a capacity.
	CapacityInKB *int64
	Backing      struct {
		FileName  string
		Datastore struct{ Value string }
	}
	VDiskID struct{ ID string }
}

func (s *scanner) addVM(managed managedVM, line int) {
	s.VCenter.HasVMs = true
	state := managed.Runtime.ConnectionState
	if managed.Config == nil && (state == "" || state == "connected") {
		return
	}
	if power := managed.Runtime.PowerState; !slices.Contains([]string{"", "poweredOn", "poweredOff", "suspended"}, power) {
		s.problem(line, fmt.Errorf("a VM has the power state %q, which is not poweredOn, poweredOff or suspended", power))
		return
	}
	managed.Config = cmp.Or(managed.Config, &vmConfig{})
	vm := snapshot.VM{
		ID: managed.Self.Value, Name: managed.Name, UUID: managed.Config.UUID,
		PoweredOff: managed.Runtime.PowerState == "poweredOff", Origin: snapshot.Origin{File: s.Path, Line: line},
		InstanceUUID: managed.Config.InstanceUUID, ConnectionState: state, Snapshots: snapshotNames(managed.Snapshot.RootSnapshotList),
		// govc leaves out a property that is unset. Whatever asks for the connection state asks for snapshots too.
		SnapshotsKnown: state != "",
	}
	if flags := managed.Config.Flags; flags != nil {
		vm.DiskUUIDEnabled = &flags.DiskUUIDEnabled
	}
	if vm.Name == "" {
		vm.Name = managed.Config.Name
	}
	for _, d := range managed.Config.Hardware.Device {
		if d.CapacityInKB != nil && d.Backing.FileName != "" {
			name := fmt.Sprintf("disk-%d-%d", d.ControllerKey, d.UnitNumber)
			vm.Disks = append(vm.Disks, snapshot.Disk{Device: name, Path: snapshot.DiskPath(d.Backing.FileName), ID: d.VDiskID.ID, Datastore: d.Backing.Datastore.Value})
		}
	}
	if managed.Config.Template {
		s.VCenter.Templates = append(s.VCenter.Templates, vm)
	} else {
		s.VCenter.VMs = append(s.VCenter.VMs, vm)
	}
}

// addVMs reads "govc vm.info -json".
func (s *scanner) addVMs(vms []value) {
	s.VCenter.HasVMs = true
	for _, vm := range vms {
		var managed managedVM
		if err := json.Unmarshal(vm.json, &managed); err != nil {
			s.problem(vm.line, err)
			continue
		}
		s.addVM(managed, vm.line)
	}
}

// addCollected reads one VM of "govc object.collect -json", which prints only the properties that were asked for.
func (s *scanner) addCollected(document value) bool {
	line := document.line
	var update struct {
		Obj       struct{ Type, Value string }
		ChangeSet []struct {
			Name string
			Val  json.RawMessage
		}
	}
	if json.Unmarshal(document.json, &update) != nil || update.Obj.Type != "VirtualMachine" {
		return false
	}
	var managed managedVM
	managed.Self.Value = update.Obj.Value
	var config vmConfig
	// govc has named the array in both ways.
	var devices struct {
		VirtualDevice []device
		Value         []device `json:"_value"`
	}
	targets := map[string]any{"name": &managed.Name, "config.uuid": &config.UUID, "config.template": &config.Template,
		"config.hardware.device": &devices, "config.flags": &config.Flags, "runtime.powerState": &managed.Runtime.PowerState,
		"runtime.connectionState": &managed.Runtime.ConnectionState, "config.instanceUuid": &config.InstanceUUID, "snapshot": &managed.Snapshot}
	for _, change := range update.ChangeSet {
		if target, ok := targets[change.Name]; ok && change.Val != nil {
			if err := json.Unmarshal(change.Val, target); err != nil {
				s.problem(line, err)
			}
		}
	}
	if config.Hardware.Device = append(devices.VirtualDevice, devices.Value...); len(config.Hardware.Device) > 0 {
		managed.Config = &config
	} else if config.UUID != "" {
		s.problem(line, fmt.Errorf("VM %s has no config.hardware.device", managed.Name))
	}
	s.addVM(managed, line)
	return true
}

// addLibraries reads "govc library.ls -json", of libraries or of their items.
func (s *scanner) addLibraries(document value) bool {
	var entries []struct {
		ID, Name, Type string
		LibraryID      string `json:"library_id"`
	}
	if json.Unmarshal(document.json, &entries) != nil {
		return false
	}
	found := false
	for _, entry := range entries {
		switch {
		case entry.LibraryID != "":
			if s.VCenter.Items == nil {
				s.VCenter.Items = map[string][]string{}
			}
			s.VCenter.Items[entry.LibraryID] = append(s.VCenter.Items[entry.LibraryID], entry.Name)
		case entry.ID != "" && (entry.Type == "LOCAL" || entry.Type == "SUBSCRIBED"):
			s.VCenter.Libraries = append(s.VCenter.Libraries, snapshot.Library{ID: entry.ID, Name: entry.Name, Subscribed: entry.Type == "SUBSCRIBED"})
		default:
			continue
		}
		found = true
	}
	return found
}
