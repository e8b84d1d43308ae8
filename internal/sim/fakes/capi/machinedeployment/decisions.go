package machinedeployment

import "github.com/vrepro/vrepro/internal/sim/component"

const (
	setName     = "machineset-name"
	uncachedSet = "uncached-machineset"
	oldSets     = "old-machinesets"
)

// Decisions are the controller's.
func Decisions() []component.Decision {
	return []component.Decision{
		{Name: setName, Doc: "What does a MachineDeployment call a new MachineSet?", Choices: []component.Choice{
			{Name: "random", Doc: "It draws a suffix, so the API server accepts a second one."},
			{Name: "template-hash", Doc: "It uses the template's hash, so the API server refuses a second one.", Before: "v1.4.0"},
		}},
		{Name: uncachedSet, Doc: "What does it do while its cache lacks a MachineSet that it has created?", Choices: []component.Choice{
			{Name: "defer", Doc: "It puts off its next reconcile until the cache shows all its writes to MachineSets."},
			{Name: "go-on", Doc: "It reconciles from the cache as it is.", Before: "v1.4.0"},
			{Name: "wait", Doc: "It waits for 10 seconds, fails, and then reconciles from the cache as it is.", Before: "v1.14.2"},
		}},
		{Name: oldSets, Doc: "Which empty MachineSets does it delete once a rollout is complete?", Choices: []component.Choice{
			{Name: "delete-all", Doc: "It deletes all."},
			{Name: "keep-one", Doc: "It keeps the newest, as revisionHistoryLimit did by default.", Before: "v1.14.2"},
		}},
	}
}
