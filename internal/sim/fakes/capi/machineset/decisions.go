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
		{Name: "new-part-owner", Doc: "Who owns a MachineSet's new infrastructure and bootstrap objects until their Machine adopts them?", Choices: []component.Choice{
			{Name: "machineset", Doc: "The MachineSet, so they go when it does."},
			{Name: "nobody", Doc: "Nobody, so a crash or an early deletion orphans them."},
		}},
		{Name: "new-machine-finalizer", Doc: "When does a MachineSet's new Machine get its finalizer?", Choices: []component.Choice{
			{Name: "at-creation", Doc: "As it is created."},
			{Name: "later", Doc: "At its first reconcile, so a Machine that is deleted before that goes at once, without its parts."},
		}},
		{Name: "deleting-machine", Doc: "Does a Machine that is being deleted count as one of a MachineSet's replicas?", Choices: []component.Choice{
			{Name: "count", Doc: "It does, so it is replaced only once it has gone."},
			{Name: "replace", Doc: "It does not, so its replacement is created at once."},
		}},
		{Name: "deleting-machine-timeouts", Doc: "Where changes propagate in place, do they reach a Machine that is being deleted?", Choices: []component.Choice{
			{Name: "propagate", Doc: "They do, so a new timeout on the MachineDeployment ends a stuck drain."},
			{Name: "skip", Doc: "They do not."},
		}},
		{Name: "uncached-machine", Doc: "What does a MachineSet do while its cache lacks a Machine that it has created?", Choices: []component.Choice{
			{Name: "defer", Doc: "It puts off its next reconcile until the cache shows all its writes to Machines."},
			{Name: "go-on", Doc: "It counts the cached Machines, and creates more."},
		}},
	}
}
