package tkg

import "github.com/vrepro/vrepro/internal/sim/component"

func decisions() []component.Decision {
	return []component.Decision{
		{Name: "label-order", Doc: "In what order does a pool's label map become the Cluster's list?", Choices: []component.Choice{
			{Name: "sorted", Doc: "By key."},
			{Name: "map-order", Doc: "In Go's map order, so the list changes by itself.", Before: "8.0u1c"},
		}},
		{Name: "legacy-ownership", Doc: "What becomes of the old field manager's claim on a KubeadmControlPlane's spec?", Choices: []component.Choice{
			{Name: "remove", Doc: "It is removed, so a field goes when the class stops setting it."},
			{Name: "keep", Doc: "It stays, and so do its fields.", Before: "v3.5.0"},
		}},
	}
}
