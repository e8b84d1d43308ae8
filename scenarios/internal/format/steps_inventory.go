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
	// RenameVM renames a VM or a template. Its files keep their names.
	RenameVM *RenameVM `json:"renameVM,omitempty"`
	// LibraryItem changes a Supervisor's content library.
	LibraryItem *LibraryItem `json:"libraryItem,omitempty"`
}

// RenameVM gives a VM or a template a new name.
type RenameVM struct {
	// VM is the present name.
	VM string `json:"vm"`
	// To is the new name.
	To string `json:"to"`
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
	case s.RenameVM != nil:
		v.require(path, s.RenameVM.VM != "" && s.RenameVM.To != "", `renameVM needs "vm" and "to"`)
	case s.LibraryItem != nil:
		item := s.LibraryItem
		v.require(path, v.World.Flavour == fixtures.Supervisor, "only a supervisor has a content library")
		v.require(path, count(item.Add != "", item.Delete != "", item.Rename != "") == 1 && (item.Rename != "") == (item.To != ""),
			`libraryItem needs one of "add", "delete", or "rename" with "to"`)
	}
}
