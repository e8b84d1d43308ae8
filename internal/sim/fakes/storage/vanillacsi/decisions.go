package vanillacsi

import "github.com/vrepro/vrepro/internal/sim/component"

func decisions() []component.Decision {
	return []component.Decision{
		{Name: "node-id", Doc: "How does the driver find a node's VM?", Choices: []component.Choice{
			{Name: "uuid", Doc: "By the UUID that its node plugin reads in the guest."},
			{Name: "provider-id", Before: "v2.7.0", Doc: "By the providerID of the Node of that name, which it forgets with the Node."},
		}},
		{Name: "node-update", Doc: "What does it do when a Node that it knows by its providerID gets one later?", Choices: []component.Choice{
			{Name: "register", Doc: "It registers the Node again."},
			{Name: "ignore", Before: "v2.0.0", Doc: "Nothing, so that only an attach makes it look for the VM."},
		}},
		{Name: "missing-vm", Doc: "What does it make of a detach from a VM that vCenter does not have?", Choices: []component.Choice{
			{Name: "done", Doc: "The volume counts as detached."},
			{Name: "retry", Before: "v2.7.0", Doc: "The detach fails, for ever."},
		}},
		{Name: "repeated-call", Doc: "Does it look at the VM's disks before an attach or a detach?", Choices: []component.Choice{
			{Name: "look-first", Doc: "It does, and succeeds if the work is done."},
			{Name: "act-blindly", Doc: "It does not, so the retry of a call whose reply was lost fails for ever."},
		}},
		component.ExpiredSession(),
	}
}
