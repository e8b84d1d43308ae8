package inventory

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// A guest lives in 127.0.0.0/8, where CAPV would ignore its address. So vCenter reports the same host number in
// 240.0.0.0/8, which is reserved and never routed. That address is a label, and nothing may dial it.
const guestNetwork, reportedNetwork = "127.", "240."

// ReportedAddress returns what vCenter reports for a guest's address.
func ReportedAddress(guest string) string { return renumber(guest, guestNetwork, reportedNetwork) }

// GuestAddress undoes ReportedAddress.
func GuestAddress(reported string) string { return renumber(reported, reportedNetwork, guestNetwork) }

func renumber(address, from, to string) string {
	if host, ok := strings.CutPrefix(address, from); ok {
		return to + host
	}
	return address
}

// SetGuestAddress reports a running VM's address as VMware Tools would.
func (b *Backend) SetGuestAddress(uuid, ip string) error {
	if _, err := netip.ParseAddr(ip); err != nil && ip != "" {
		return fmt.Errorf("guest address of VM %s: %w", uuid, err)
	}
	vm, err := b.runningVM(uuid)
	if err == nil {
		reportAddress(b.admin, vm, ReportedAddress(ip))
	}
	return err
}

// SetGuestHostName reports a running VM's host name, which goes when its address does.
func (b *Backend) SetGuestHostName(uuid, name string) error {
	vm, err := b.runningVM(uuid)
	if err == nil {
		reportHostName(b.admin, vm, name)
	}
	return err
}

func (b *Backend) runningVM(uuid string) (*simulator.VirtualMachine, error) {
	vms := b.machines()
	i := slices.IndexFunc(vms, func(vm *simulator.VirtualMachine) bool { return vm.Config.Uuid == uuid })
	if i < 0 {
		return nil, fmt.Errorf("no VM has the UUID %s", uuid)
	}
	if !isRunning(vms[i]) {
		return nil, fmt.Errorf("VM %s is not powered on, so it has no guest to report", vms[i].Name)
	}
	return vms[i], nil
}

func reportHostName(ctx *simulator.Context, vm *simulator.VirtualMachine, name string) {
	if vm.Guest.HostName != name {
		ctx.Map.AtomicUpdate(ctx, vm, []types.PropertyChange{{Name: "guest.hostName", Val: name}, {Name: "summary.guest.hostName", Val: name}})
	}
}

// reportAddress sets what VMware Tools report. With an empty address they are not running.
func reportAddress(ctx *simulator.Context, vm *simulator.VirtualMachine, ip string) {
	var nics []types.GuestNicInfo
	for _, nic := range NICs(vm.Config.Hardware.Device) {
		nics = append(nics, types.GuestNicInfo{Network: Network, MacAddress: nic.MacAddress, Connected: true, DeviceConfigId: nic.Key})
	}
	if len(nics) == 0 {
		// vSphere uses -1 for an interface that matches no virtual device.
		nics = []types.GuestNicInfo{{Network: Network, Connected: true, DeviceConfigId: -1}}
	}
	tools, state := types.VirtualMachineToolsRunningStatusGuestToolsNotRunning, types.VirtualMachineGuestStateNotRunning
	if ip != "" {
		tools, state = types.VirtualMachineToolsRunningStatusGuestToolsRunning, types.VirtualMachineGuestStateRunning
		nics[0].IpAddress = []string{ip}
		nics[0].IpConfig = &types.NetIpConfigInfo{IpAddress: []types.NetIpConfigInfoIpAddress{
			{IpAddress: ip, State: string(types.NetIpConfigInfoIpAddressStatusPreferred)},
		}}
	} else {
		reportHostName(ctx, vm, "")
	}
	ctx.Map.AtomicUpdate(ctx, vm, []types.PropertyChange{
		{Name: "guest.ipAddress", Val: ip},
		{Name: "summary.guest.ipAddress", Val: ip},
		{Name: "guest.net", Val: nics},
		{Name: "guest.toolsRunningStatus", Val: string(tools)},
		{Name: "guest.guestState", Val: string(state)},
	})
}
