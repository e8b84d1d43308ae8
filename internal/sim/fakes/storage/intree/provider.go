package intree

import (
	"fmt"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/storage/attachdetach"
)

const pluginName = "kubernetes.io/vsphere-volume"

// Register starts the provider's controllers, and returns its volume plugin.
func Register(env *component.Env) (attachdetach.Plugin, error) {
	vCenter, err := env.Connect()
	if err != nil {
		return nil, fmt.Errorf("starting the vSphere cloud provider: %w", err)
	}

	nodes := newNodeManager(env, vCenter)
	registerNodeController(env, nodes)
	registerProvisioner(env, vCenter)
	return &attacher{env: env, nodes: nodes}, nil
}
