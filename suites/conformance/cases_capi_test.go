//go:build conformance

package conformance_test

import "github.com/vrepro/vrepro/scenarios"

// The incidents' repair arms expect the symptoms, and a fix starts only when its detector says found.
func capiComparisons() []*comparison {
	const life = "scenarios/healthy-life.yaml"
	return []*comparison{
		{scenario: "dual-mounts", arm: "repair", params: scenarios.Params{"controlPlane": "1"}},
		{scenario: "vcenter-disconnect", arm: "repair"},
		{scenario: life, arm: "tkg"},
		// Its repair arm waits for four rollouts, and not for every symptom.
		{scenario: "label-reorder", arm: "reproduce", extended: true},
		{scenario: "label-reorder", arm: "repair", extended: true},
		{scenario: "image-deletion", arm: "import", extended: true},
		{scenario: life, arm: "cluster-class", extended: true, known: []difference{
			{`removed management (Secret (had owner|went before its) Cluster|\w+ had owner Secret)`, "the fake has no cluster shim"},
		}},
		{scenario: "pdb-blocks-drain", arm: "repair", extended: true},
	}
}
