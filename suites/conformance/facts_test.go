//go:build conformance

package conformance_test

import (
	"fmt"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/sim/facts"
	"github.com/vrepro/vrepro/internal/sim/real/kubeadm"
	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/tools/detect"
)

// observe describes a run by its verdicts, its objects and its removals.
func observe(world *sim.World, result scenarios.Result) facts.Counts {
	f := facts.OfObjects(world, onlyBesideReal)
	for _, verdict := range result.Detection.Results {
		if verdict.Verdict != detect.Clear {
			f[fmt.Sprintf("detector %s says %s", verdict.Detector, verdict.Verdict)]++
		}
	}
	f.AddRemovals(world.Timeline(), onlyBesideReal)
	return f
}

// onlyBesideReal picks what the harness writes for a real process.
func onlyBesideReal(kind, name string) bool {
	return kubeadm.Adds(kind, name) || facts.IsKubeconfig(kind, name)
}

// differences returns a line for each fact that the two runs count differently.
func differences(fakes, reals facts.Counts) (lines []string) {
	for _, fact := range facts.Differing(fakes, reals) {
		lines = append(lines, fmt.Sprintf("%s: fakes %d, real %d", fact, fakes[fact], reals[fact]))
	}
	return lines
}
