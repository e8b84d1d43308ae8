//go:build conformance

package conformance_test

func kubernetesComparisons() []*comparison {
	const workloads = "scenarios/workloads.yaml"
	return []*comparison{
		{scenario: "pdb-blocks-drain", arm: "repair"},
		{scenario: "pdb-blocks-drain", arm: "reproduce"},
		{scenario: "powered-off-node-holds-volume", arm: "reproduce"},
		{scenario: "powered-off-node-holds-volume", arm: "out-of-service"},
		{scenario: "orphaned-volume-attachment", arm: "drained-first"},
		{scenario: "node-never-initialised", arm: "repair"},
		{scenario: "vm-deleted-in-vcenter", arm: "fixed-release", extended: true},
		{scenario: workloads, arm: "rollouts"},
		{scenario: workloads, arm: "deletions", short: true},
		{scenario: workloads, arm: "lost-node"},
	}
}
