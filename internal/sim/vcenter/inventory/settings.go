package inventory

import (
	"slices"
	"strconv"
	"strings"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// DiskUUIDKey is the extraConfig key without which a guest is not told its disks' UUIDs. The API also has it as the flag
// diskUuidEnabled.
const DiskUUIDKey = "disk.EnableUUID"

// EnablesDiskUUIDs reports what the VM's settings ask for. It takes effect at the next power-on.
func (vm VM) EnablesDiskUUIDs() bool {
	enabled, _ := strconv.ParseBool(strings.ToLower(vm.ExtraConfig[DiskUUIDKey]))
	return enabled
}

// DiskUUID returns the one by which a guest knows a first-class disk.
func DiskUUID(id string) string {
	const vmware = "6000c29"
	return vmware + strings.ReplaceAll(derivedUUID("disk", id), "-", "")[len(vmware):]
}

// GuestDisks returns the UUIDs of the first-class disks in a VM's guest, and whether that is told any disk's UUID.
func (v *View) GuestDisks(vmUUID string) (uuids []string, identified bool) {
	state := v.state.Load()
	vm, _ := state.vm(vmUUID)
	for _, disk := range state.FirstClassDisks {
		if vm.ShowsDiskUUIDs && slices.Contains(vm.Disks, disk.Path) {
			uuids = append(uuids, DiskUUID(disk.ID))
		}
	}
	return uuids, vm.ShowsDiskUUIDs
}

// unifyDiskUUID gives the setting one spelling in a spec. vcsim would keep the flag and each letter case apart.
func unifyDiskUUID(spec *types.VirtualMachineConfigSpec) {
	for _, option := range spec.ExtraConfig {
		if value := option.GetOptionValue(); strings.EqualFold(value.Key, DiskUUIDKey) {
			value.Key = DiskUUIDKey
		}
	}
	if spec.Flags != nil && spec.Flags.DiskUuidEnabled != nil {
		value := strings.ToUpper(strconv.FormatBool(*spec.Flags.DiskUuidEnabled))
		spec.ExtraConfig = append(spec.ExtraConfig, &types.OptionValue{Key: DiskUUIDKey, Value: value})
	}
}

// readSettings completes a VM's record, given the last one, and keeps the flag in step with the key.
func (b *Backend) readSettings(vm *simulator.VirtualMachine, record *VM, last VM) {
	record.GuestInfo, record.ExtraConfig = guestInfo(vm), otherSettings(vm)
	enabled := record.EnablesDiskUUIDs()
	record.ShowsDiskUUIDs = record.PoweredOn && (last.ShowsDiskUUIDs || !last.PoweredOn && enabled)
	if flag := vm.Config.Flags.DiskUuidEnabled; (flag != nil && *flag) != enabled {
		b.withObject(vm, func() { vm.Config.Flags.DiskUuidEnabled = &enabled })
	}
}

func guestInfo(vm *simulator.VirtualMachine) map[string]string {
	return settings(vm, func(key string) bool { return strings.HasPrefix(key, guestInfoPrefix) })
}

// otherSettings leaves out the mark that vcsim puts on every VM.
func otherSettings(vm *simulator.VirtualMachine) map[string]string {
	return settings(vm, func(key string) bool { return !strings.HasPrefix(key, guestInfoPrefix) && key != "govcsim" })
}

func settings(vm *simulator.VirtualMachine, wanted func(key string) bool) map[string]string {
	values := map[string]string{}
	for _, o := range vm.Config.ExtraConfig {
		option := o.GetOptionValue()
		if value, _ := option.Value.(string); value != "" && wanted(option.Key) {
			values[option.Key] = value
		}
	}
	if len(values) == 0 {
		return nil
	}
	return values
}
