package inventory

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net"
	"path"
	"strings"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

const rootDiskKB = 20 << 20

// RootDiskOf returns where a new VM of that name has its root disk.
func RootDiskOf(vm string) string { return homePath(Datastore, vm) + ".vmdk" }

// IsRootDisk reports whether a device is the first disk of its controller, and lies in the folder that is named after it.
func IsRootDisk(device types.BaseVirtualDevice) bool {
	file, ok := diskPath(device)
	_, relative, _ := splitPath(file)
	unit := device.GetVirtualDevice().UnitNumber
	return ok && unit != nil && *unit == 0 && strings.HasPrefix(path.Dir(relative), strings.TrimSuffix(path.Base(relative), ".vmdk"))
}

// NewHardware returns the devices of a new VM: a SCSI controller, a root disk and a NIC.
func NewHardware() []types.BaseVirtualDeviceConfigSpec {
	root := addDevice(&types.VirtualDisk{CapacityInKB: rootDiskKB, VirtualDevice: types.VirtualDevice{
		Key: newDiskKey, ControllerKey: newControllerKey, UnitNumber: new(int32(0)), Backing: diskBacking("", types.VirtualDiskModePersistent),
	}})
	root.FileOperation = types.VirtualDeviceConfigSpecFileOperationCreate
	return []types.BaseVirtualDeviceConfigSpec{AddController(0), root, AddNIC(0, "")}
}

// AddNIC returns the change that adds the i-th NIC of a spec, on the first network. vCenter chooses an empty MAC address.
func AddNIC(i int, mac string) types.BaseVirtualDeviceConfigSpec { return AddNICOn(Network, i, mac) }

// AddNICOn is AddNIC on any network.
func AddNICOn(network string, i int, mac string) types.BaseVirtualDeviceConfigSpec {
	const firstNewKey = -100
	nic := &types.VirtualVmxnet3{}
	nic.Key, nic.MacAddress, nic.AddressType = firstNewKey-int32(i), mac, string(types.VirtualEthernetCardMacTypeGenerated)
	nic.Backing = &types.VirtualEthernetCardNetworkBackingInfo{VirtualDeviceDeviceBackingInfo: types.VirtualDeviceDeviceBackingInfo{DeviceName: network}}
	return addDevice(nic)
}

// assignMACs gives new NICs addresses that repeat with the VM's UUID. vcsim's own would often collide.
func assignMACs(uuid string, changes []types.BaseVirtualDeviceConfigSpec) {
	for _, change := range changes {
		if card, ok := change.GetVirtualDeviceConfigSpec().Device.(types.BaseVirtualEthernetCard); ok {
			nic := card.GetVirtualEthernetCard()
			sum := sha256.Sum256(fmt.Append(nil, uuid, nic.Key))
			nic.MacAddress = cmp.Or(nic.MacAddress, net.HardwareAddr{0x00, 0x50, 0x56, 0x80 | sum[0]>>2, sum[1], sum[2]}.String())
		}
	}
}

// NICs returns the network cards among devices.
func NICs(devices []types.BaseVirtualDevice) (nics []*types.VirtualEthernetCard) {
	for _, device := range devices {
		if nic, ok := device.(types.BaseVirtualEthernetCard); ok {
			nics = append(nics, nic.GetVirtualEthernetCard())
		}
	}
	return nics
}

func readHardware(vm *simulator.VirtualMachine, record *VM) {
	for _, device := range vm.Config.Hardware.Device {
		if file, ok := diskPath(device); ok && record.RootDisk == "" && IsRootDisk(device) {
			record.RootDisk = file
		} else if ok {
			record.Disks = append(record.Disks, file)
		}
	}
	for _, nic := range NICs(vm.Config.Hardware.Device) {
		record.MACs = append(record.MACs, nic.MacAddress)
	}
}

// allDisks lists the root disk first.
func (vm VM) allDisks() []string {
	if vm.RootDisk == "" {
		return vm.Disks
	}
	return append([]string{vm.RootDisk}, vm.Disks...)
}
