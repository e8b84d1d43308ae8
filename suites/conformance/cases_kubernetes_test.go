//go:build conformance

package conformance_test

import "github.com/vrepro/vrepro/scenarios"

func kubernetesComparisons() []*comparison {
	const workloads = "scenarios/workloads.yaml"
	// Every timer of these controllers has run out by then.
	briefly := scenarios.Params{"stuckFor": "20m"}
	return []*comparison{
		{scenario: "pdb-blocks-drain", arm: "repair", params: briefly},
		{scenario: "pdb-blocks-drain", arm: "reproduce", params: briefly},
		{scenario: "powered-off-node-holds-volume", arm: "reproduce", params: briefly},
		{scenario: "powered-off-node-holds-volume", arm: "out-of-service", params: briefly},
		{scenario: "powered-off-node-holds-volume", arm: "force-delete", params: briefly},
		{scenario: "orphaned-volume-attachment", arm: "drained-first"},
		{scenario: "node-never-initialised", arm: "repair", params: briefly},
		{scenario: "vm-deleted-in-vcenter", arm: "fixed-release"},
		{scenario: workloads, arm: "rollouts"},
		{scenario: workloads, arm: "deletions"},
		{scenario: workloads, arm: "lost-node"},
		{scenario: workloads, arm: "deletions", binaries: true, short: true},
		{scenario: workloads, arm: "lost-node", binaries: true},
	}
}
