package kubernetes

import "github.com/vrepro/vrepro/internal/sim/component"

// decisions are kube-controller-manager's, without those of its volume controllers.
func decisions() []component.Decision {
	return []component.Decision{
		{Name: "disrupted-pod", Doc: "What does it record in a pod that it deletes for a taint or a lost Node?", Choices: []component.Choice{
			{Name: "mark", Doc: "The DisruptionTarget condition, and the phase Failed if it collects the pod."},
			{Name: "leave", Doc: "Nothing.", Before: "v1.34.3"},
		}},
		{Name: "silent-node-pods", Doc: "What becomes of the readiness of pods whose Node has gone silent?", Choices: []component.Choice{
			{Name: "not-ready", Doc: "It marks them as not ready."},
			{Name: "leave", Doc: "They stay ready, and count as available until they are evicted."},
		}},
		{Name: "missing-node-pods", Doc: "What becomes of pods whose Node is gone?", Choices: []component.Choice{
			{Name: "collect", Doc: "It deletes them by force."},
			{Name: "keep", Doc: "They stay."},
		}},
		{Name: "recovered-node-taints", Doc: "What becomes of the unreachable taints when a Node reports again?", Choices: []component.Choice{
			{Name: "remove", Doc: "It removes them."},
			{Name: "keep", Doc: "They stay, so pods are evicted from a Ready Node and none is scheduled there."},
		}},
	}
}
