package capi

import (
	"slices"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/cluster"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/controlplane"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/healthcheck"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/kubeadmconfig"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/machine"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/machinedeployment"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/machineset"
)

// Core returns the manager of Clusters, Machines, MachineSets, MachineDeployments and MachineHealthChecks.
func Core() component.Component {
	core := manager("capi", "capi", cluster.Start, machine.Start, machineset.Start, machinedeployment.Start, healthcheck.Start)
	core.Decisions = slices.Concat(cluster.Decisions(), machine.Decisions(), machineset.Decisions(), machinedeployment.Decisions(), healthcheck.Decisions())
	return core
}

// Bootstrap returns the manager of KubeadmConfigs.
func Bootstrap() component.Component {
	c := manager("kubeadm-bootstrap", "capi-kubeadm-bootstrap", kubeadmconfig.Start)
	c.Decisions = kubeadmconfig.Decisions()
	return c
}

// ControlPlane returns the manager of KubeadmControlPlanes.
func ControlPlane() component.Component {
	c := manager("kubeadm-control-plane", "capi-kubeadm-control-plane", controlplane.Start)
	c.Decisions = controlplane.Decisions()
	return c
}

func manager(name, prefix string, controllers ...func(*component.Env)) component.Component {
	return component.Component{
		Name:       name,
		Namespace:  prefix + "-system",
		Deployment: prefix + "-controller-manager",
		Containers: []string{"manager"},
		Releases:   []string{"v1.1.5", "v1.3.0", "v1.4.0", "v1.9.0", "v1.14.2"},
		Start: func(env *component.Env) error {
			for _, start := range controllers {
				start(env)
			}
			return nil
		},
	}
}
