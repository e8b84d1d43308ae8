//go:build conformance

package conformance_test

func capiComparisons() []*comparison {
	const life = "scenarios/healthy-life.yaml"
	return []*comparison{
		{scenario: "pdb-blocks-drain", arm: "repair", short: true},
		{scenario: life, arm: "tkg"},
	}
}
