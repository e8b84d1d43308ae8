package attachdetach

import "github.com/vrepro/vrepro/internal/sim/component"

// Decisions are the controller's, among those of the controller manager.
func Decisions() []component.Decision {
	return []component.Decision{
		{Name: "forced-detach", Doc: "From which nodes is a volume that is still mounted detached, after six minutes?", Choices: []component.Choice{
			{Name: "unready-node", Doc: "From one that is not Ready or is gone, and at once from one with the out-of-service taint."},
			{Name: "any-node", Before: "v1.34.3", Doc: "From any, whatever its taints."},
			{Name: "never", Doc: "Only from one with the out-of-service taint, as under `--disable-force-detach-on-timeout`."},
		}},
		{Name: "detach-error", Doc: "What does the attach/detach controller make of a detach that fails?", Choices: []component.Choice{
			{Name: "retry", Doc: "It lists the volume as attached again, and tries again with a back-off."},
			{Name: "done", Doc: "It forgets the attachment, and gives the volume to the next node."},
		}},
	}
}
