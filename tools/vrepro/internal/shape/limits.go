package shape

import (
	"slices"

	"github.com/vrepro/vrepro/fixtures"
)

// Limits keep a huge cluster's world quick to run.
type Limits struct {
	// Nodes is the most that a cluster has, and at least 2.
	Nodes int
	// Pods is the most that its workloads have. A DaemonSet counts as one.
	Pods int
}

func (c *Cluster) limit(limits Limits) {
	// These are copies, so that the notes can give the sizes in the evidence.
	pools, workloads, plane := slices.Clone(c.Pools), slices.Clone(c.Workloads), c.ControlPlane.Replicas
	for c.ControlPlane.Replicas > 1 && int(c.ControlPlane.Replicas)+min(len(pools), 1) > limits.Nodes {
		c.ControlPlane.Replicas = min(c.ControlPlane.Replicas-2, int32(limits.Nodes)|1)
	}
	if c.ControlPlane.Replicas != plane {
		c.note("The control plane has %d of its %d nodes, to keep to --max-nodes %d.", c.ControlPlane.Replicas, plane, limits.Nodes)
	}
	c.Pools = share(c.Pools, limits.Nodes-int(c.ControlPlane.Replicas), func(pool *fixtures.Pool) *int32 { return &pool.Replicas })
	for i, pool := range c.Pools {
		if pool.Replicas != pools[i].Replicas {
			c.note("Pool %s has %d of its %d nodes, to keep to --max-nodes %d.", pool.Name, pool.Replicas, pools[i].Replicas, limits.Nodes)
		}
	}
	if len(c.Pools) < len(pools) {
		c.note("%d of its %d pools are left out, to keep to --max-nodes %d.", len(pools)-len(c.Pools), len(pools), limits.Nodes)
	}
	c.Workloads = share(c.Workloads, limits.Pods, func(workload *fixtures.Workload) *int32 { return &workload.Replicas })
	for i, w := range c.Workloads {
		if w.Replicas != workloads[i].Replicas {
			c.note("%s %s has %d of its %d replicas, to keep to --max-pods %d.", w.Kind, w.Name, w.Replicas, workloads[i].Replicas, limits.Pods)
		}
	}
	if len(c.Workloads) < len(workloads) {
		c.note("%d of its %d workloads are left out, to keep to --max-pods %d.", len(workloads)-len(c.Workloads), len(workloads), limits.Pods)
	}
}

// share deals out room one unit at a time, so that small items stay whole and the largest shrink. It drops the last
// items if there is not one unit for each.
func share[T any](items []T, room int, size func(*T) *int32) []T {
	items = items[:min(len(items), room)]
	wanted := make([]int32, len(items))
	for i := range items {
		wanted[i], *size(&items[i]) = *size(&items[i]), min(*size(&items[i]), 1)
	}
	room -= len(items)
	for grew := true; grew; {
		grew = false
		for i := range items {
			if has := size(&items[i]); room > 0 && *has < wanted[i] {
				*has, room, grew = *has+1, room-1, true
			}
		}
	}
	return items
}
