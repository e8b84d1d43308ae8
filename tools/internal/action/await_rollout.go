package action

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/vrepro/vrepro/tools/internal/script"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

const rolloutLimit = 3 * time.Hour

// AwaitPools waits until the pools' nodes have been replaced by ones without the dropped labels.
type AwaitPools struct {
	Target
	Namespace string     `json:"namespace"`
	Cluster   string     `json:"cluster"`
	Pools     []PoolLoss `json:"pools"`
}

// PoolLoss is a pool with the "key=value" labels that it loses.
type PoolLoss struct {
	Name    string   `json:"name"`
	Dropped []string `json:"dropped"`
}

func (AwaitPools) limit() time.Duration { return rolloutLimit }

func (AwaitPools) kinds() []snapshot.Kind {
	return []snapshot.Kind{snapshot.KindMachineDeployment, snapshot.KindMachineSet, snapshot.KindMachine, snapshot.KindConfigTemplate}
}

func (a AwaitPools) pending(m *snapshot.Kube) string {
	deployments := m.MachineDeployments.InCluster(a.Namespace + "/" + a.Cluster)
	for _, pool := range a.Pools {
		i := slices.IndexFunc(deployments, func(d snapshot.MachineGroup) bool { return d.Pool() == pool.Name })
		if i < 0 {
			return "pool " + pool.Name + " has no MachineDeployment"
		}
		template, ok := m.ConfigTemplates.Get(a.Namespace, deployments[i].ConfigTemplate)
		if !ok || slices.ContainsFunc(pool.Dropped, func(label string) bool { return slices.Contains(template.NodeLabels, label) }) {
			return deployments[i].String() + " has no template without the removed labels"
		}
		if pending := rollingOut(m, deployments[i]); pending != "" {
			return pending
		}
	}
	return ""
}

// Command implements Action.
func (a AwaitPools) Command() string { return a.show(a, a.Namespace) }

// Script implements Action.
func (a AwaitPools) Script() Script {
	var s Script
	for _, pool := range a.Pools {
		s.Run = append(s.Run, await(a.limit(), script.Join(append([]string{"pool_pending", a.Namespace, a.Cluster, pool.Name}, pool.Dropped...)...)))
	}
	return s
}

// Apply implements Action.
func (a AwaitPools) Apply(ctx context.Context, env *Env) error {
	return env.awaitView(ctx, a.Target, a)
}

// AwaitUpgrade waits until the control plane and the workers have finished their rollouts.
type AwaitUpgrade struct {
	Target
	ControlPlane Object `json:"controlPlane"`
	Cluster      string `json:"cluster"`
	// Version is the topology's. Without a topology, nothing upgrades the workers.
	Version string `json:"version,omitempty"`
}

func (AwaitUpgrade) limit() time.Duration { return rolloutLimit }

func (AwaitUpgrade) kinds() []snapshot.Kind {
	return []snapshot.Kind{snapshot.KindControlPlane, snapshot.KindMachineDeployment, snapshot.KindMachineSet, snapshot.KindMachine}
}

func (a AwaitUpgrade) pending(m *snapshot.Kube) string {
	plane, ok := m.ControlPlanes.Get(a.ControlPlane.Namespace, a.ControlPlane.Name)
	if !ok || !plane.RollingSince.IsZero() {
		return "the control plane has not finished its rollout"
	}
	cluster, members := plane.Namespace+"/"+a.Cluster, 0
	for _, machine := range m.Machines.InCluster(cluster) {
		version := a.Version
		if machine.ControlPlane {
			version = cmp.Or(version, plane.KubernetesVersion)
			members++
		}
		switch {
		case machine.Deleting() || version != "" && machine.KubernetesVersion != version:
			return machine.String() + " has yet to be replaced"
		case machine.Node == "":
			return machine.String() + " has no Node"
		}
	}
	if members != plane.Replicas {
		return fmt.Sprintf("%s has %d of %d Machines", plane, members, plane.Replicas)
	}
	for _, deployment := range m.MachineDeployments.InCluster(cluster) {
		if pending := rollingOut(m, deployment); pending != "" {
			return pending
		}
	}
	return ""
}

// Command implements Action.
func (a AwaitUpgrade) Command() string { return a.show(a, a.ControlPlane.Namespace) }

// Script implements Action.
func (a AwaitUpgrade) Script() Script {
	return Script{Run: []string{await(a.limit(), script.Join("upgrade_pending", a.ControlPlane.Namespace, a.Cluster, a.ControlPlane.argument(), a.Version))}}
}

// Apply implements Action.
func (a AwaitUpgrade) Apply(ctx context.Context, env *Env) error {
	return env.awaitView(ctx, a.Target, a)
}

// rollingOut says what a MachineDeployment's rollout still lacks. It counts Machines, because the status
// counters lag behind the spec and differ between API versions.
func rollingOut(m *snapshot.Kube, deployment snapshot.MachineGroup) string {
	current := 0
	for _, machine := range m.Machines.InCluster(deployment.ClusterKey()) {
		set, _ := m.MachineSets.Get(machine.Namespace, machine.Owner(snapshot.KindMachineSet))
		switch {
		case set.Owner(snapshot.KindMachineDeployment) != deployment.Name:
		case set.ConfigTemplate != deployment.ConfigTemplate || machine.Deleting():
			return machine.String() + " has yet to be replaced"
		case machine.Node == "":
			return machine.String() + " has no Node"
		default:
			current++
		}
	}
	if current != deployment.Replicas {
		return fmt.Sprintf("%s has %d of %d Machines", deployment, current, deployment.Replicas)
	}
	return ""
}
