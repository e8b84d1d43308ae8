package intree

import "github.com/vrepro/vrepro/internal/sim/component"

// Decisions are the provider's, among those of the controller manager.
func Decisions() []component.Decision {
	return []component.Decision{
		{Name: "powered-off-vm", Doc: "What does the in-tree provider make of a Node whose VM is off?", Choices: []component.Choice{
			{Name: "taint", Doc: "It gives the Node the shutdown taint."},
			{Name: "gone", Before: "v1.11.5", Doc: "It does not find the instance, so the Node is deleted."},
			{Name: "exists", Before: "v1.34.3", Doc: "It leaves the Node as it is."},
		}},
		{Name: "multi-attach", Doc: "May an in-tree volume be attached to a node before it has left another?", Choices: []component.Choice{
			{Name: "forbid", Doc: "It may not."},
			{Name: "allow", In: []string{"v1.9.1"}, Doc: "It may."},
		}},
		{Name: "unknown-node", Doc: "What does the in-tree provider make of a detach from a Node that it has forgotten?", Choices: []component.Choice{
			{Name: "done", Doc: "The volume counts as detached, although the VM may list its disk."},
			{Name: "retry", Before: "v1.9.11", Doc: "The detach fails with `No VM found`, for ever."},
		}},
		component.ExpiredSession(),
	}
}
