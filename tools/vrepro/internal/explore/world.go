package explore

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/blang/semver/v4"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/tools/vrepro/internal/explore/moves"
)

// Prepare makes a scenario's world one to explore: under the given releases, with every cluster there from the start,
// and with an image to upgrade to. With newest, the world's own releases are dropped first. A real program stands in
// for the newest release, and is left to provision the first cluster if that is absent.
func Prepare(world fixtures.World, newest bool, releases map[string]string, reals ...sim.Real) (_ fixtures.World, err error) {
	for _, name := range slices.Sorted(maps.Keys(releases)) {
		err = errors.Join(err, sim.CheckRelease(world, name, releases[name]))
	}
	if newest {
		world.Releases = nil
	}
	world = withReleases(world, releases)
	for _, program := range reals {
		if delete(world.Releases, program.Component); releases[program.Component] != "" {
			err = errors.Join(err, fmt.Errorf("%s is real, and so has no release to choose", program.Component))
		}
	}
	world.Clusters = slices.Clone(world.Clusters)
	for i := range world.Clusters {
		world.Clusters[i].Absent = world.Clusters[i].Absent && i == 0 && len(reals) > 0
	}
	from := world.Clusters[0].Version
	if world.Flavour != fixtures.Plain && !slices.ContainsFunc(world.Images, func(to string) bool { return moves.CanUpgrade(from, to) }) {
		version, _ := semver.ParseTolerant(from) // The scenario has been validated.
		world.Images = append(slices.Clip(world.Images), fmt.Sprintf("v%d.%d.0", version.Major, version.Minor+1))
	}
	return world, err
}

func withReleases(world fixtures.World, releases map[string]string) fixtures.World {
	merged := map[string]string{}
	maps.Copy(merged, world.Releases)
	maps.Copy(merged, releases)
	world.Releases = merged
	return world
}

// newerReleases has the newest release of each component that the world runs an older one of.
func newerReleases(world fixtures.World) map[string]string {
	newer := map[string]string{}
	for _, c := range sim.Components(world.Flavour) {
		if has, newest := world.Releases[c.Name], c.Releases[len(c.Releases)-1]; has != "" && has != newest {
			newer[c.Name] = newest
		}
	}
	return newer
}
