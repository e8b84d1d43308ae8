package vcenter

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

func (b *backend) setGuestAddress(uuid, ip string) error {
	if _, err := netip.ParseAddr(ip); err != nil && ip != "" {
		return fmt.Errorf("guest address of VM %s: %w", uuid, err)
	}
	vms := b.machines()
	i := slices.IndexFunc(vms, func(vm *simulator.VirtualMachine) bool { return vm.Config.Uuid == uuid })
	if i < 0 {
		return fmt.Errorf("no VM has the UUID %s", uuid)
	}
	if !isRunning(vms[i]) {
		return fmt.Errorf("VM %s is not powered on, so it has no guest address", vms[i].Name)
	}
	reportAddress(b.admin, vms[i], ip)
	return nil
}

// reportAddress sets what VMware Tools report. With an empty address they are not running.
func reportAddress(ctx *simulator.Context, vm *simulator.VirtualMachine, ip string) {
	nics := slices.Clone(vm.Guest.Net)
	if len(nics) == 0 {
		// vSphere uses -1 for an interface that matches no virtual device.
		nics = []types.GuestNicInfo{{Network: Network, Connected: true, DeviceConfigId: -1}}
	}
	nics[0].IpAddress, nics[0].IpConfig = nil, nil
	tools, state := types.VirtualMachineToolsRunningStatusGuestToolsNotRunning, types.VirtualMachineGuestStateNotRunning
	if ip != "" {
		tools, state = types.VirtualMachineToolsRunningStatusGuestToolsRunning, types.VirtualMachineGuestStateRunning
		nics[0].IpAddress = []string{ip}
		nics[0].IpConfig = &types.NetIpConfigInfo{IpAddress: []types.NetIpConfigInfoIpAddress{
			{IpAddress: ip, State: string(types.NetIpConfigInfoIpAddressStatusPreferred)},
		}}
	}
	ctx.Map.AtomicUpdate(ctx, vm, []types.PropertyChange{
		{Name: "guest.ipAddress", Val: ip},
		{Name: "summary.guest.ipAddress", Val: ip},
		{Name: "guest.net", Val: nics},
		{Name: "guest.toolsRunningStatus", Val: string(tools)},
		{Name: "guest.guestState", Val: string(state)},
	})
}
