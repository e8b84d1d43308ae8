package guestcsi

import "github.com/vrepro/vrepro/internal/sim/component"

func decisions() []component.Decision {
	return []component.Decision{
		{Name: "refused-update", Doc: "What does an attach make of a VirtualMachine that it cannot update?", Choices: []component.Choice{
			{Name: "wait", Doc: "It loses the error, and waits for the volume until it times out."},
			{Name: "report", Doc: "It fails with that error."},
		}},
		{Name: "missing-vm", Doc: "What does the driver make of a detach from a VirtualMachine that is gone?", Choices: []component.Choice{
			{Name: "done", Doc: "The volume counts as detached."},
			{Name: "retry", Doc: "The detach fails, for ever."},
		}},
		{Name: "deleting-vm", Doc: "What does it make of a detach from a VirtualMachine that is being deleted?", Choices: []component.Choice{
			{Name: "done", Doc: "The volume counts as detached."},
			{Name: "wait", Doc: "It waits for the volume to leave the VirtualMachine's status, as for any other."},
		}},
	}
}
