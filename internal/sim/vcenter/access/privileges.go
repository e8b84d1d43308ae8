package access

import (
	"maps"
	"slices"

	"github.com/vmware/govmomi/vim25/types"

	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
	"github.com/vrepro/vrepro/internal/sim/vcenter/wire"
	"github.com/vrepro/vrepro/internal/suggest"
)

const (
	addExistingDisk = "VirtualMachine.Config.AddExistingDisk"
	addNewDisk      = "VirtualMachine.Config.AddNewDisk"
	removeDisk      = "VirtualMachine.Config.RemoveDisk"
	addRemoveDevice = "VirtualMachine.Config.AddRemoveDevice"
	editDevice      = "VirtualMachine.Config.EditDevice"
	advancedConfig  = "VirtualMachine.Config.AdvancedConfig"
	deployTemplate  = "VirtualMachine.Provisioning.DeployTemplate"
	cloneVM         = "VirtualMachine.Provisioning.Clone"
)

// Privileges lists those that can be denied, sorted.
func Privileges() []string {
	all := slices.Concat(slices.Collect(maps.Values(methodPrivileges()))...)
	all = append(all, addNewDisk, addRemoveDevice, editDevice, advancedConfig, deployTemplate, cloneVM)
	slices.Sort(all)
	return slices.Compact(all)
}

// Methods lists those that need a privilege.
func Methods() []string { return slices.Collect(maps.Keys(methodPrivileges())) }

// SetPrivilege grants the components a privilege, or denies it. It applies to their live sessions too.
func (c *Control) SetPrivilege(name string, granted bool) error {
	if err := suggest.Check("privilege", name, Privileges()); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.denied = slices.DeleteFunc(c.denied, func(denied string) bool { return denied == name }); !granted {
		c.denied = append(c.denied, name)
	}
	return nil
}

// Refusals counts the calls that have failed for want of a privilege.
func (c *Control) Refusals(privilege string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.refusals[privilege]
}

// refuseUnprivileged fails the call itself, as vCenter does: no task starts.
func (c *Control) refuseUnprivileged(answer *wire.Reply, req *wire.Request, view *inventory.View) bool {
	if len(c.denied) == 0 || !req.LoggedIn {
		return false
	}
	for _, needed := range neededPrivileges(req, view) {
		if slices.Contains(c.denied, needed) {
			c.refusals[needed]++
			// Only the fault's fields name the privilege, and govmomi's error leaves those out.
			missing := []types.NoPermissionEntityPrivileges{{Entity: req.This, PrivilegeIds: []string{needed}}}
			wire.WriteFault(answer, &types.NoPermission{Object: &req.This, PrivilegeId: needed, MissingPrivileges: missing}, NoPermissionText)
			return true
		}
	}
	return false
}

func neededPrivileges(req *wire.Request, view *inventory.View) []string {
	needed, listed := methodPrivileges()[req.Method]
	if !listed {
		return nil
	}
	switch body := req.Decode().(type) {
	case *types.ReconfigVM_Task:
		return append(needed, configPrivileges(&body.Spec)...)
	case *types.CreateVM_Task:
		return append(needed, configPrivileges(&body.Config)...)
	case *types.CloneVM_Task:
		needed = append(needed, configPrivileges(body.Spec.Config)...)
		if slices.ContainsFunc(view.VMs(), func(vm inventory.VM) bool { return vm.Template && vm.Name == req.Target }) {
			return append(needed, deployTemplate)
		}
		return append(needed, cloneVM)
	}
	return needed
}

func configPrivileges(spec *types.VirtualMachineConfigSpec) (needed []string) {
	if spec == nil {
		return nil
	}
	if len(spec.ExtraConfig) > 0 {
		needed = append(needed, advancedConfig)
	}
	for _, entry := range spec.DeviceChange {
		change := entry.GetVirtualDeviceConfigSpec()
		_, isDisk := change.Device.(*types.VirtualDisk)
		switch {
		case change.Operation == types.VirtualDeviceConfigSpecOperationEdit:
			needed = append(needed, editDevice)
		case !isDisk:
			needed = append(needed, addRemoveDevice)
		case change.Operation == types.VirtualDeviceConfigSpecOperationRemove:
			needed = append(needed, removeDisk)
		case change.FileOperation == types.VirtualDeviceConfigSpecFileOperationCreate:
			needed = append(needed, addNewDisk)
		default:
			needed = append(needed, addExistingDisk)
		}
	}
	return needed
}

// methodPrivileges has the privileges that a method always needs. Some need more, depending on their arguments.
func methodPrivileges() map[string][]string {
	return map[string][]string{
		"SessionIsActive":           {"Sessions.ValidateSession"},
		"FindByUuid":                {"System.View"},
		"FindByInventoryPath":       {"System.View"},
		"TerminateSession":          {"Sessions.TerminateSession"},
		"PowerOnVM_Task":            {"VirtualMachine.Interact.PowerOn"},
		"PowerOnMultiVM_Task":       {"VirtualMachine.Interact.PowerOn"},
		"PowerOffVM_Task":           {"VirtualMachine.Interact.PowerOff"},
		"ShutdownGuest":             {"VirtualMachine.Interact.PowerOff"},
		"ResetVM_Task":              {"VirtualMachine.Interact.Reset"},
		"RebootGuest":               {"VirtualMachine.Interact.Reset"},
		"SuspendVM_Task":            {"VirtualMachine.Interact.Suspend"},
		"Destroy_Task":              {"VirtualMachine.Inventory.Delete"},
		"UnregisterVM":              {"VirtualMachine.Inventory.Unregister"},
		"Rename_Task":               {"VirtualMachine.Config.Rename"},
		"MarkAsTemplate":            {"VirtualMachine.Provisioning.MarkAsTemplate"},
		"CreateSnapshot_Task":       {"VirtualMachine.State.CreateSnapshot"},
		"RemoveSnapshot_Task":       {"VirtualMachine.State.RemoveSnapshot"},
		"RemoveAllSnapshots_Task":   {"VirtualMachine.State.RemoveSnapshot"},
		"AttachDisk_Task":           {addExistingDisk},
		"DetachDisk_Task":           {removeDisk},
		"CreateDisk_Task":           {"Datastore.FileManagement", "Datastore.AllocateSpace"},
		"DeleteVStorageObject_Task": {"Datastore.FileManagement"},
		"RelocateVM_Task":           {"Resource.ColdMigrate"},
		"CreateVirtualDisk_Task":    {"Datastore.FileManagement", "Datastore.AllocateSpace"},
		"DeleteVirtualDisk_Task":    {"Datastore.FileManagement"},
		"DeleteDatastoreFile_Task":  {"Datastore.FileManagement"},
		"MakeDirectory":             {"Datastore.FileManagement"},
		"SearchDatastore_Task":      {"Datastore.Browse"},
		"ReconfigVM_Task":           nil,
		"CreateVM_Task":             {"VirtualMachine.Inventory.Create", "Resource.AssignVMToPool", "Datastore.AllocateSpace", "Network.Assign"},
		"CloneVM_Task": {
			"VirtualMachine.Inventory.CreateFromExisting", "Resource.AssignVMToPool", "Datastore.AllocateSpace", "Network.Assign",
		},
	}
}
