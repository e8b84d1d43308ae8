package ipam

import (
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/fixtures/api/ippool"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

// Component returns the provider's controller manager.
func Component() component.Component {
	return component.Component{
		Name:       "ipam",
		Namespace:  "capi-ipam-in-cluster-system",
		Deployment: "capi-ipam-in-cluster-controller-manager",
		Containers: []string{"manager"},
		Releases:   []string{"v1.0.0"},
		Decisions:  decisions(),
		Start: func(env *component.Env) error {
			startClaims(env)
			startPools(env)
			return nil
		},
	}
}

func referenceTo(pool string) ipamv1.IPPoolReference {
	return ipamv1.IPPoolReference{APIGroup: ippool.GroupVersion.Group, Kind: ippool.Kind, Name: pool}
}

// served is false for the pools of other providers.
func served(pool ipamv1.IPPoolReference) bool { return pool == referenceTo(pool.Name) }

// addressesInUse lists what a pool has given out.
func addressesInUse(env *component.Env, pool *ippool.InClusterIPPool) (addresses []string) {
	for _, address := range kube.List[ipamv1.IPAddress](env.Client, client.InNamespace(pool.Namespace)) {
		if address.Spec.PoolRef == referenceTo(pool.Name) {
			addresses = append(addresses, address.Spec.Address)
		}
	}
	return addresses
}
