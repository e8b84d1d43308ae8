//go:build conformance

package conformance_test

func capiComparisons() []*comparison {
	plainOwner := []difference{{
		pattern: `(removed )?management (KubeadmControlPlane|VSphereCluster) ha[sd] (controller|owner) Cluster:`,
		reason:  "without a topology, the fake makes the Cluster their controller, and the real one a plain owner",
	}}
	return []*comparison{
		{scenario: "pdb-blocks-drain", arm: "repair", short: true, known: plainOwner},
		{scenario: "scenarios/healthy-life.yaml", arm: "tkg", known: plainOwner},
	}
}
