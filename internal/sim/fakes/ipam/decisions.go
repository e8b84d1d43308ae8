package ipam

import "github.com/vrepro/vrepro/internal/sim/component"

func decisions() []component.Decision {
	return []component.Decision{
		{Name: "failed-allocation", Doc: "What follows when a claim gets no address, as from a full pool?", Choices: []component.Choice{
			{Name: "retry", Doc: "It is retried with back-off."},
			{Name: "give-up", Doc: "The error is logged, and the claim stays unbound after addresses become free."},
		}},
		{Name: "claim-without-cluster", Doc: "What becomes of a deleted claim whose Cluster is gone?", Choices: []component.Choice{
			{Name: "release", Doc: "Its address is released."},
			{Name: "skip", Doc: "It keeps its finalizer and its address, since the Cluster might have been paused."},
		}},
		{Name: "deleted-pool", Doc: "When does a deleted pool go?", Choices: []component.Choice{
			{Name: "when-empty", Doc: "Once it has no address in use."},
			{Name: "at-once", Doc: "At once, and its addresses outlive it."},
		}},
		{Name: "uncached-address", Doc: "Does an allocation wait until the cache shows its IPAddress?", Choices: []component.Choice{
			{Name: "go-on", Doc: "It does not, so under a lagging cache the next claim gets the same address."},
			{Name: "wait", Doc: "It waits for up to 5 seconds, as upstream's later releases do."},
		}},
	}
}
