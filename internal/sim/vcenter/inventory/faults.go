package inventory

import (
	"fmt"
	"strings"

	"github.com/vmware/govmomi/vim25/types"

	"github.com/vrepro/vrepro/internal/sim/vcenter/wire"
)

// describe returns a fault's localized message, for which vcsim has only the Go type's name.
func (b *Backend) describe(fault types.BaseMethodFault) string {
	if messages := fault.GetMethodFault().FaultMessage; len(messages) > 0 {
		texts := make([]string, len(messages))
		for i, m := range messages {
			texts[i] = m.Message
		}
		return strings.Join(texts, " ")
	}
	switch f := fault.(type) {
	case types.BaseFileFault:
		return describeFileFault(fault, b.files.pathOf(f.GetFileFault().File))
	case *types.InvalidPowerState:
		return fmt.Sprintf("The attempted operation cannot be performed in the current state (%s).", f.ExistingState)
	case *types.DuplicateName:
		return fmt.Sprintf("The name '%s' already exists.", f.Name)
	case *types.InvalidArgument:
		return "A specified parameter was not correct: " + f.InvalidProperty
	case *types.InvalidDatastorePath:
		return fmt.Sprintf("Invalid datastore path '%s'.", f.DatastorePath)
	case *types.SystemError:
		return "A general system error occurred: " + f.Reason
	case *types.GenericVmConfigFault:
		if f.Reason != "" {
			return f.Reason
		}
	}
	return wire.FaultName(fault)
}

func describeFileFault(fault types.BaseMethodFault, file string) string {
	switch fault.(type) {
	case *types.FileNotFound:
		return fmt.Sprintf("File %s was not found", file)
	case *types.FileAlreadyExists:
		return fmt.Sprintf("Cannot complete the operation because the file or folder %s already exists", file)
	case *types.FileLocked:
		return fmt.Sprintf("Unable to access file %s since it is locked", file)
	}
	return strings.TrimSpace(wire.FaultName(fault) + " " + file)
}

func powerOnLockFault(vm, disk string) types.BaseMethodFault {
	return lockFault(append(lockMessages(disk),
		FaultMessage{"msg.moduletable.powerOnFailed", "Module 'Disk' power on failed."},
		FaultMessage{"msg.vmx.poweron.failed", "Failed to start the virtual machine."},
		FaultMessage{
			"vpxd.vm.poweron.unexpectedfailure",
			fmt.Sprintf("An error was received from the ESX host while powering on VM %s.", vm),
		},
	))
}

func hotAddLockFault(slot, disk string) types.BaseMethodFault {
	failed := FaultMessage{"msg.disk.hotadd.Failed", fmt.Sprintf("Failed to add disk '%s'.", slot)}
	return lockFault(append([]FaultMessage{failed}, lockMessages(disk)...))
}

func lockMessages(disk string) []FaultMessage {
	return []FaultMessage{
		{"msg.fileio.lock", "Failed to lock the file"},
		{"msg.disk.noBackEnd", fmt.Sprintf("Cannot open the disk '%s' or one of the snapshot disks it depends on.", disk)},
	}
}

func lockFault(messages []FaultMessage) types.BaseMethodFault {
	// As on a real host, the reason comes from the file system and does not mention the lock.
	fault := &types.GenericVmConfigFault{Reason: "File system specific implementation of OpenFile[file] failed"}
	fault.FaultMessage = localizable(messages)
	return fault
}

func localizable(messages []FaultMessage) []types.LocalizableMessage {
	var list []types.LocalizableMessage
	for _, m := range messages {
		list = append(list, types.LocalizableMessage{Key: m.Key, Message: m.Text})
	}
	return list
}

func fileNotFound(path string) types.BaseMethodFault {
	return &types.FileNotFound{FileFault: types.FileFault{File: path}}
}

func notPoweredOn(state types.VirtualMachinePowerState) types.BaseMethodFault {
	return &types.InvalidPowerState{RequestedState: types.VirtualMachinePowerStatePoweredOn, ExistingState: state}
}
