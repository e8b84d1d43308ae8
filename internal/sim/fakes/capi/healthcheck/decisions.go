package healthcheck

import "github.com/vrepro/vrepro/internal/sim/component"

// Decisions are where the controller's releases can differ.
func Decisions() []component.Decision {
	return []component.Decision{
		{Name: "startup-timeout", Doc: "From when does a health check count a Node's start-up?", Choices: []component.Choice{
			{Name: "from-ready", Doc: "From when the control plane was initialised and the Machine's infrastructure ready, if those came later."},
			{Name: "from-creation", Doc: "From the Machine's creation, so one that had to wait is replaced."},
		}},
		{Name: "running-timeout", Doc: "Is a health check requeued for when a timeout will end?", Choices: []component.Choice{
			{Name: "requeue", Doc: "It is."},
			{Name: "forget", Doc: "It is not, so a silent Node is remediated only when something else changes."},
		}},
		{Name: "exempt-machine", Doc: "Does a health check cover Machines with the paused or skip-remediation annotation?", Choices: []component.Choice{
			{Name: "skip", Doc: "They are left out."},
			{Name: "check", Doc: "They are remediated like any other."},
		}},
	}
}
