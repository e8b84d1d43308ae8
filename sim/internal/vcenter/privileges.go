package vcenter

// methodPrivileges has the privileges that a method always needs, from the vSphere API reference.
func methodPrivileges() map[string][]string {
	return map[string][]string{
		"SessionIsActive":          {"Sessions.ValidateSession"},
		"TerminateSession":         {"Sessions.TerminateSession"},
		"PowerOnVM_Task":           {"VirtualMachine.Interact.PowerOn"},
		"PowerOnMultiVM_Task":      {"VirtualMachine.Interact.PowerOn"},
		"PowerOffVM_Task":          {"VirtualMachine.Interact.PowerOff"},
		"ShutdownGuest":            {"VirtualMachine.Interact.PowerOff"},
		"ResetVM_Task":             {"VirtualMachine.Interact.Reset"},
		"RebootGuest":              {"VirtualMachine.Interact.Reset"},
		"SuspendVM_Task":           {"VirtualMachine.Interact.Suspend"},
		"Destroy_Task":             {"VirtualMachine.Inventory.Delete"},
		"UnregisterVM":             {"VirtualMachine.Inventory.Unregister"},
		"Rename_Task":              {"VirtualMachine.Config.Rename"},
		"MarkAsTemplate":           {"VirtualMachine.Provisioning.MarkAsTemplate"},
		"CreateSnapshot_Task":      {"VirtualMachine.State.CreateSnapshot"},
		"RemoveSnapshot_Task":      {"VirtualMachine.State.RemoveSnapshot"},
		"RemoveAllSnapshots_Task":  {"VirtualMachine.State.RemoveSnapshot"},
		"AttachDisk_Task":          {"VirtualMachine.Config.AddExistingDisk"},
		"DetachDisk_Task":          {"VirtualMachine.Config.RemoveDisk"},
		"CreateDisk_Task":          {"Datastore.FileManagement", "Datastore.AllocateSpace"},
		"CreateVirtualDisk_Task":   {"Datastore.FileManagement", "Datastore.AllocateSpace"},
		"DeleteVirtualDisk_Task":   {"Datastore.FileManagement"},
		"DeleteDatastoreFile_Task": {"Datastore.FileManagement"},
		"MakeDirectory":            {"Datastore.FileManagement"},
		"SearchDatastore_Task":     {"Datastore.Browse"},
		"ReconfigVM_Task":          nil,
		"CreateVM_Task":            {"VirtualMachine.Inventory.Create", "Resource.AssignVMToPool", "Datastore.AllocateSpace", "Network.Assign"},
		"CloneVM_Task": {
			"VirtualMachine.Inventory.CreateFromExisting", "Resource.AssignVMToPool", "Datastore.AllocateSpace", "Network.Assign",
		},
	}
}
