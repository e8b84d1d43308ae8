package machineset

import "github.com/vrepro/vrepro/internal/sim/component"

// Decisions are where the controller's releases can differ.
func Decisions() []component.Decision {
	return []component.Decision{
		{Name: "preflight", Doc: "Does a MachineSet create and remediate Machines while the control plane is provisioning or upgrading?", Choices: []component.Choice{
			{Name: "check", Doc: "It waits until the control plane is stable."},
			{Name: "skip", Doc: "It goes ahead.", Before: "v1.9.0"},
		}},
		{Name: "refused-machine", Doc: "What becomes of the infrastructure and bootstrap objects of a MachineSet's Machine that cannot be created?", Choices: []component.Choice{
			{Name: "clean-up", Doc: "They are deleted."},
			{Name: "leak", Doc: "They stay, and each retry adds more."},
		}},
		{Name: "missing-template", Doc: "What does a MachineSet do while one of its templates does not exist?", Choices: []component.Choice{
			{Name: "carry-on", Doc: "All but create Machines."},
			{Name: "stop", Doc: "Nothing: it neither scales down nor remediates."},
		}},
		{Name: "scale-down-order", Doc: "Which goes first in a scale-down, a Machine that is already deleting or one with the delete-machine annotation?", Choices: []component.Choice{
			{Name: "deleting-first", Doc: "The one that is deleting."},
			{Name: "equal", Doc: "The set's deletion order decides, so too many Machines can go."},
		}},
	}
}
