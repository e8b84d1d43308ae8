//go:build conformance

package conformance_test

import "github.com/vrepro/vrepro/scenarios"

// The real one asks vCenter about a Node that is not Ready every five seconds, so the waits are short.
func cloudProviderComparisons() []*comparison {
	brief := scenarios.Params{"stuckFor": "10m"}
	return []*comparison{
		{scenario: "vm-deleted-in-vcenter", arm: "fixed-release"},
		{scenario: "scenarios/new-cluster.yaml", arm: "control"},
		{scenario: "powered-off-node-holds-volume", arm: "reproduce", params: brief},
		{scenario: "node-never-initialised", arm: "reproduce", params: brief},
		{scenario: "node-never-initialised", arm: "repair"},
		{scenario: "vcenter-ca-untrusted", arm: "cloud-provider", params: brief},
		{scenario: "../upstream/node-outlives-its-vm.yaml", arm: "control"},
		{scenario: "scenarios/cloud-provider.yaml", arm: "new-password"},
		{scenario: "scenarios/cloud-provider.yaml", arm: "inaccessible-vm"},
		{scenario: "scenarios/cloud-provider.yaml", arm: "silent-guest"},
	}
}
