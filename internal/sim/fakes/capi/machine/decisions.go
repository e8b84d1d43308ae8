package machine

import "github.com/vrepro/vrepro/internal/sim/component"

// Decisions are where the controller's releases can differ.
func Decisions() []component.Decision {
	return []component.Decision{
		{Name: "node-labels", Doc: "Do a Machine's managed labels reach its Node?", Choices: []component.Choice{
			{Name: "sync", Doc: "They are copied, and removed again with the Machine's."},
			{Name: "leave", Doc: "The Node keeps those that it joined with.", Before: "v1.4.0"},
		}},
		{Name: "outdated-node", Doc: "Is the Node of a Machine that a rollout will replace tainted?", Choices: []component.Choice{
			{Name: "taint", Doc: "It gets the outdated-revision taint, so that evicted pods prefer new Nodes."},
			{Name: "leave", Doc: "It does not, so a pod can be evicted once for each old Node.", Before: "v1.9.0"},
		}},
		{Name: "terminal-failure", Doc: "What follows from the infrastructure's `failureReason`?", Choices: []component.Choice{
			{Name: "ignore", Doc: "It is copied to the Machine, and nothing acts on it."},
			{Name: "fail", Doc: "The Machine is Failed for good, and fails its health check at once.", Before: "v1.14.2"},
		}},
		{Name: "drain-in-deleted-cluster", Doc: "Are Nodes drained while their whole Cluster is being deleted?", Choices: []component.Choice{
			{Name: "skip", Doc: "They are neither drained nor deleted."},
			{Name: "drain", Doc: "They are, so a disruption budget holds up the Cluster's deletion."},
		}},
		{Name: "drain-label", Doc: "Which values of a pod's `cluster.x-k8s.io/drain` label does a drain honour?", Choices: []component.Choice{
			{Name: "both", Doc: "`skip` and `wait-completed`."},
			{Name: "skip-only", Doc: "`skip`.", In: []string{"v1.9.0"}},
			{Name: "neither", Doc: "The pod is evicted like any other.", Before: "v1.9.0"},
		}},
		{Name: "unreachable-node-drain", Doc: "Does a drain wait for evicted pods whose kubelet is unreachable?", Choices: []component.Choice{
			{Name: "skip", Doc: "It moves on after a second."},
			{Name: "wait", Doc: "It waits until they are gone, which only the kubelet can confirm."},
		}},
		{Name: "unfinished-drain", Doc: "Is a Machine requeued while pods are left on its Node?", Choices: []component.Choice{
			{Name: "requeue", Doc: "After 20 seconds."},
			{Name: "forget", Doc: "Pods are not watched, so the drain goes on only when something else wakes the Machine."},
		}},
		{Name: "volume-wait", Doc: "Does a deletion wait for the drained Node's volumes to be detached?", Choices: []component.Choice{
			{Name: "own-stage", Doc: "It does, until its own timeout or annotation ends the wait."},
			{Name: "within-drain", Doc: "It does, and only the drain's timeout or annotation ends the wait.", Before: "v1.3.0"},
			{Name: "none", Doc: "The VM is deleted with whatever is still attached."},
		}},
		{Name: "undrained-pod-volumes", Doc: "Does that wait cover the volumes of pods that a drain leaves, such as a DaemonSet's?", Choices: []component.Choice{
			{Name: "ignore", Doc: "They do not count."},
			{Name: "wait", Doc: "They count, and are never detached.", Before: "v1.9.0"},
		}},
		{Name: "unreachable-node-volumes", Doc: "Does that wait cover a Node whose kubelet is unreachable?", Choices: []component.Choice{
			{Name: "skip", Doc: "Its volumes do not count."},
			{Name: "wait", Doc: "They count, although nothing unmounts them.", Before: "v1.9.0"},
		}},
		{Name: "node-deletion", Doc: "When is a deleted Machine's Node deleted?", Choices: []component.Choice{
			{Name: "last", Doc: "Once the infrastructure is gone."},
			{Name: "first", Doc: "Before the infrastructure, while the kubelet still runs."},
		}},
		{Name: "late-node", Doc: "Does a Machine that is deleted before it has a Node reference still look for its Node?", Choices: []component.Choice{
			{Name: "look", Doc: "It does, by the infrastructure's provider ID."},
			{Name: "miss", Doc: "It does not, so a Node that has just joined is neither drained nor deleted."},
		}},
	}
}
