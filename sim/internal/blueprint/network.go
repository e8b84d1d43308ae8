package blueprint

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/fixtures/api/capv"
	"github.com/vrepro/vrepro/sim/internal/vcenter"
)

func network(fixtures.Cluster) capv.NetworkSpec {
	return capv.NetworkSpec{Devices: []capv.NetworkDeviceSpec{{NetworkName: vcenter.Network, DHCP4: true}}}
}

func addressPools(fixtures.Cluster) []client.Object { return nil }
