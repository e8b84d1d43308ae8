package capv

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"

	infrav1 "github.com/vrepro/vrepro/fixtures/api/capv"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

// writeMetadata tells the guest its name and its network, and reports whether the VM may boot. Upstream also
// rewrites the metadata of a running VM, which the guest ignores.
func (p *vmPass) writeMetadata(ctx context.Context, actual *actualVM) (done bool, err error) {
	devices, err := p.addressedDevices(ctx)
	if errors.Is(err, errUnbound) {
		p.mark(failed(infrav1.WaitingForIPAddressReason, clusterv1beta1.ConditionSeverityInfo, err))
		return false, nil
	}
	if err != nil || actual.power == types.VirtualMachinePowerStatePoweredOn {
		return err == nil, err
	}
	var content mo.VirtualMachine
	if err := p.inventory.read(ctx, actual.Reference(), &content, "config.hardware.device", "config.extraConfig"); err != nil || content.Config == nil {
		return false, err
	}
	wanted := metadata(p.vm.Name, devices, inventory.NICs(content.Config.Hardware.Device), !p.env.Before(releaseV1Beta2))
	if object.OptionValueList(content.Config.ExtraConfig).StringMap()[component.MetadataKey] == base64.StdEncoding.EncodeToString(wanted) {
		return true, nil
	}
	p.log.Info(p.words("updating metadata", "Updating VM metadata"))
	var config types.VirtualMachineConfigSpec
	setEncoded(&config, component.MetadataKey, wanted)
	task, err := actual.Reconfigure(ctx, config)
	if err != nil {
		return false, fmt.Errorf("unable to set metadata on vm %s: %w", p, err)
	}
	return p.finishes(ctx, task), nil
}

// metadata must equal upstream's to the byte, or a real build that takes over writes it again. Later releases spell
// out every DHCP setting.
func metadata(hostname string, devices []infrav1.NetworkDeviceSpec, nics []*types.VirtualEthernetCard, later bool) []byte {
	var text strings.Builder
	line := func(depth int, format string, values ...any) {
		fmt.Fprintf(&text, "\n"+strings.Repeat("  ", depth)+format, values...)
	}
	line(0, "instance-id: %q", hostname)
	line(0, "local-hostname: %q", hostname)
	line(0, "wait-on-network:")
	line(1, "ipv4: %t", slices.ContainsFunc(devices, func(d infrav1.NetworkDeviceSpec) bool { return d.DHCP4 }))
	line(1, "ipv6: %t", slices.ContainsFunc(devices, func(d infrav1.NetworkDeviceSpec) bool { return d.DHCP6 }))
	line(0, "network:")
	line(1, "version: 2")
	line(1, "ethernets:")
	for i, device := range devices[:min(len(devices), len(nics))] {
		line(2, "id%d:", i)
		line(3, "match:")
		line(4, "macaddress: %q", nics[i].MacAddress)
		line(3, `set-name: "eth%d"`, i)
		line(3, "wakeonlan: true")
		if later || device.DHCP4 || device.DHCP6 {
			line(3, "dhcp4: %t", device.DHCP4)
			line(3, "dhcp6: %t", device.DHCP6)
		}
		if later {
			line(3, "accept-ra: %t", device.DHCP6)
		}
		if len(device.IPAddrs) > 0 {
			line(3, "addresses:")
		}
		for _, address := range device.IPAddrs {
			line(3, "- %q", address)
		}
		if device.Gateway4 != "" {
			line(3, "gateway4: %q", device.Gateway4)
		}
	}
	return []byte(text.String() + "\n")
}

func setEncoded(config *types.VirtualMachineConfigSpec, key string, data []byte) {
	setGuestInfo(config, key, base64.StdEncoding.EncodeToString(data))
	setGuestInfo(config, key+component.EncodingSuffix, "base64")
}
