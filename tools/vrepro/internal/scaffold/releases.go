package scaffold

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/blang/semver/v4"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/tools/internal/printable"
	"github.com/vrepro/vrepro/tools/vrepro/internal/shape"
)

var vendorSuffix = regexp.MustCompile(`[_+-].*`)

// Release sets a component's release in the evidence beside the one in the scenario.
type Release struct {
	Component string `json:"component"`
	// Seen is its image tag, and empty if the evidence does not show one.
	Seen string `json:"seen"`
	Used string `json:"used"`
	// Why is empty if the two are the same.
	Why string `json:"why,omitempty"`
}

// chooseReleases keeps an incident's releases, whose defects and log lines its arms expect. A healthy world gets
// the nearest to those seen.
func (d *draft) chooseReleases() {
	d.World.Releases, d.Releases = map[string]string{}, []Release{}
	for _, c := range sim.Components(d.World.Flavour) {
		seen, newest := d.subject().Seen[c.Name], c.Releases[len(c.Releases)-1]
		pinned := d.template.release(c.Name)
		r := Release{Component: c.Name, Seen: printable.Excerpt(seen, 80), Used: cmp.Or(pinned, newest)}
		switch {
		case pinned != "":
			r.Why = "the incident is modelled on it"
		case seen == "":
			continue
		case d.Incident != "":
			r.Why = "the incident's arms are written for it"
		default:
			r.Used, r.Why = nearest(seen, c.Releases), "the nearest that is modelled"
			if c.Name == "tkg" && r.Used == c.Releases[0] && slices.ContainsFunc(d.clusters, hasSeveralLabels) {
				r.Used, r.Why = c.Releases[1], "under the older one, a pool with several labels is never healthy"
			}
			d.World.Releases[c.Name] = r.Used
		}
		if r.Used == seen {
			r.Why = ""
		}
		d.Releases = append(d.Releases, r)
	}
	if d.Incident != "" {
		d.World.Releases, d.World.CustomReleases = d.template.world.Releases, d.template.world.CustomReleases
	}
}

func hasSeveralLabels(c *shape.Cluster) bool {
	return slices.ContainsFunc(c.Pools, func(pool fixtures.Pool) bool { return len(pool.Labels) > 1 })
}

// nearest returns the last release that is not newer than the one seen, since a later one has behaviour that the
// customer's lacks. One that is far behind gives way to the next. Releases are oldest first.
func nearest(seen string, releases []string) string {
	const farBehind = 6 // minor versions
	if slices.Contains(releases, seen) {
		return seen
	}
	version, err := semver.ParseTolerant(vendorSuffix.ReplaceAllString(seen, ""))
	if err != nil {
		return releases[len(releases)-1]
	}
	best := ""
	for _, release := range releases {
		modelled, err := semver.Parse(release[1:])
		switch {
		case err != nil || len(modelled.Pre) > 0:
		case modelled.GT(version):
			return cmp.Or(best, release)
		case modelled.Major == version.Major && version.Minor-modelled.Minor < farBehind:
			best = release
		}
	}
	return cmp.Or(best, releases[len(releases)-1])
}
