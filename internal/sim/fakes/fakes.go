// Package fakes says which components run in a world. Each has a package below this one, whose doc.go lists what it
// models, leaves out and infers.
package fakes

import (
	"errors"
	"slices"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/topology"
	"github.com/vrepro/vrepro/internal/sim/fakes/capv"
	"github.com/vrepro/vrepro/internal/sim/fakes/cloudprovider"
	"github.com/vrepro/vrepro/internal/sim/fakes/cns"
	"github.com/vrepro/vrepro/internal/sim/fakes/ipam"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes"
	"github.com/vrepro/vrepro/internal/sim/fakes/storage"
	"github.com/vrepro/vrepro/internal/sim/fakes/tkg"
	"github.com/vrepro/vrepro/internal/sim/fakes/vmoperator"
)

// Management lists the components of a flavour's management cluster.
func Management(flavour fixtures.Flavour) []component.Component {
	if flavour == fixtures.Plain {
		return nil
	}
	core := Extend(capi.Core(), topology.Register)
	core.Decisions = append(core.Decisions, topology.Decisions()...)
	clusterAPI := []component.Component{core, capi.Bootstrap(), capi.ControlPlane()}
	provider := capv.Component()
	if flavour == fixtures.TKG {
		return slices.Concat(kubernetesComponents(), clusterAPI, []component.Component{provider, ipam.Component()})
	}
	for i := range clusterAPI {
		clusterAPI[i].Namespace = "vmware-system-capw"
	}
	provider.Namespace = "vmware-system-capv"
	return slices.Concat(kubernetesComponents(), clusterAPI, []component.Component{provider, vmoperator.Component(), cns.Component(), tkg.Component()})
}

func kubernetesComponents() []component.Component {
	manager := Extend(kubernetes.ControllerManager(), storage.Register)
	manager.Decisions = slices.Concat(manager.Decisions, storage.Decisions())
	return []component.Component{manager, kubernetes.Scheduler()}
}

// Extend adds controllers that share a program with the component's own.
func Extend(c component.Component, more func(*component.Env) error) component.Component {
	start := c.Start
	c.Start = func(env *component.Env) error { return errors.Join(start(env), more(env)) }
	return c
}

// Workload lists those of each workload cluster.
func Workload(flavour fixtures.Flavour) []component.Component {
	switch flavour {
	case fixtures.TKG:
		return append(kubernetesComponents(), cloudprovider.Component(), storage.VanillaCSI())
	case fixtures.Supervisor:
		return append(kubernetesComponents(), cloudprovider.Component(), storage.GuestCSI())
	}
	return kubernetesComponents()
}
