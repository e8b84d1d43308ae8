package topology

import "github.com/vrepro/vrepro/internal/sim/component"

// Decisions are where the controllers' releases can differ.
func Decisions() []component.Decision {
	return []component.Decision{
		{Name: "topology-writes", Doc: "How does the topology controller write a Cluster's objects?", Choices: []component.Choice{
			{Name: "apply", Doc: "By server-side apply, which leaves whatever the older field manager owns."},
			{Name: "migrate", Doc: "By server-side apply, after it has dropped the older field manager's entries.", In: []string{"v1.3.0"}},
			{Name: "merge-patch", Doc: "By merge patch, as the field manager `manager`.", Before: "v1.3.0"},
		}},
		{Name: "changed-template", Doc: "What becomes of a machine template whose content the topology changes?", Choices: []component.Choice{
			{Name: "rotate", Doc: "A copy with a new name replaces it, which starts a rollout."},
			{Name: "patch", Doc: "It is changed in place, so existing Machines keep the old content."},
		}},
		{Name: "pool-upgrade", Doc: "When does a topology's pool get a new version?", Choices: []component.Choice{
			{Name: "after-control-plane", Doc: "Once the control plane runs it."},
			{Name: "at-once", Doc: "Together with the control plane, so a kubelet can be newer than its API server."},
		}},
		{Name: "uncached-topology", Doc: "What does the topology controller do while its cache lacks its own writes?", Choices: []component.Choice{
			{Name: "defer", Doc: "It puts off its next reconcile."},
			{Name: "go-on", Doc: "It reconciles from the cache as it is, and so creates a new pool's MachineDeployment again."},
		}},
	}
}
