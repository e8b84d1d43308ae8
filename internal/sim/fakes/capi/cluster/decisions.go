package cluster

import "github.com/vrepro/vrepro/internal/sim/component"

// Decisions are where the controller's releases can differ.
func Decisions() []component.Decision {
	return []component.Decision{
		{Name: "cluster-deletion", Doc: "Does a Cluster's deletion wait for its workers before it goes on?", Choices: []component.Choice{
			{Name: "in-order", Doc: "Workers go first, then the control plane, then the infrastructure cluster."},
			{Name: "all-at-once", Doc: "The control plane and the infrastructure cluster are deleted while Machines still need them."},
		}},
	}
}
