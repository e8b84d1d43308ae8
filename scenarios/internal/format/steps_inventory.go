package format

import "github.com/vrepro/vrepro/fixtures"

// InventorySteps change what vCenter holds.
type InventorySteps struct {
	// PowerOn powers on the VM of this name.
	PowerOn *string `json:"powerOn,omitempty"`
	// PowerOff powers off the VM of this name.
	PowerOff *string `json:"powerOff,omitempty"`
	// DestroyVM destroys the powered-off VM of this name, with its disks.
	DestroyVM *string `json:"destroyVM,omitempty"`
	// LibraryItem changes a Supervisor's content library.
	LibraryItem *LibraryItem `json:"libraryItem,omitempty"`
}

// LibraryItem has one of add, delete and rename.
type LibraryItem struct {
	Add    string `json:"add,omitempty"`
	Delete string `json:"delete,omitempty"`
	Rename string `json:"rename,omitempty"`
	// To is the new name.
	To string `json:"to,omitempty"`
}

func (v *validator) inventoryStep(path string, s InventorySteps) {
	switch {
	case s.LibraryItem != nil:
		item := s.LibraryItem
		v.require(path, v.World.Flavour == fixtures.Supervisor, "only a supervisor has a content library")
		v.require(path, count(item.Add != "", item.Delete != "", item.Rename != "") == 1 && (item.Rename != "") == (item.To != ""),
			`libraryItem needs one of "add", "delete", or "rename" with "to"`)
	}
}
