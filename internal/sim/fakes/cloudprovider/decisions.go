package cloudprovider

import "github.com/vrepro/vrepro/internal/sim/component"

func decisions() []component.Decision {
	return []component.Decision{
		{Name: "lookup-error", Doc: "What does it make of an error from vCenter, when it looks for a Node's VM?", Choices: []component.Choice{
			{Name: "retry", Doc: "It tries again, with a back-off."},
			{Name: "gone", Doc: "The VM counts as missing."},
		}},
		{Name: "powered-off-vm", Doc: "What does it make of a Node whose VM is off?", Choices: []component.Choice{
			{Name: "taint", Doc: "It gives the Node the shutdown taint, unless it waits for VMware Tools: so only under a Supervisor."},
			{Name: "gone", Doc: "The VM counts as missing."},
		}},
		{Name: "missing-vm", Doc: "What does it do with a Node that is not Ready, and whose VM is missing?", Choices: []component.Choice{
			{Name: "delete-node", Doc: "It deletes the Node."},
			{Name: "retry", Doc: "It keeps the Node, and looks again."},
		}},
		{Name: "unreported-guest", Doc: "What does it do with a Node that is new or not Ready, and on which VMware Tools do not report?", Choices: []component.Choice{
			{Name: "retry", Doc: "It waits for them."},
			{Name: "initialise", Doc: "It initialises the Node, and taints it if its VM is off."},
		}},
		{Name: "refused-login", Doc: "What does it do when vCenter refuses its password?", Choices: []component.Choice{
			{Name: "reload", Doc: "It reads its Secret again."},
			{Name: "keep", Doc: "It goes on with the password that it had at its start."},
		}},
		component.ExpiredSession(),
	}
}
