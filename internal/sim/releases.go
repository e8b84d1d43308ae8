package sim

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/suggest"
)

// CheckRelease returns an error, with a suggestion, unless the world has the component, and the release is one of its
// built-in or custom ones.
func CheckRelease(world fixtures.World, component, release string) error {
	c, err := FindComponent(world.Flavour, component)
	if err != nil {
		return err
	}
	return suggest.Check(component+" release", release, c.WithReleases(world.CustomReleases...).Tags())
}

var imageTag = regexp.MustCompile(`^\w[\w.-]{0,127}$`)

func (v *validator) releases(world fixtures.World) {
	for i, custom := range world.CustomReleases {
		at := fmt.Sprintf("customReleases[%d]", i)
		c, err := FindComponent(world.Flavour, custom.Component)
		if v.check(at+".component", err); err != nil {
			continue
		}
		v.require(at+".name", imageTag.MatchString(custom.Name),
			fmt.Sprintf("%q cannot be an image tag: use at most 128 letters, digits, dots and hyphens, and begin with a letter or digit", custom.Name))
		v.require(at+".name", !c.WithReleases(world.CustomReleases[:i]...).HasRelease(custom.Name),
			fmt.Sprintf("%s already has a release %q; give this one its own name", c.Name, custom.Name))
		if custom.From != "" {
			v.check(at+".from", suggest.Check("built-in "+c.Name+" release", custom.From, c.Releases))
		}
		for _, decision := range slices.Sorted(maps.Keys(custom.Choices)) {
			v.check(at+".choices."+decision, c.CheckChoice(decision, custom.Choices[decision]))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(world.Releases)) {
		v.check("releases."+name, CheckRelease(world, name, world.Releases[name]))
	}
}

// withoutLaterReleases drops the custom releases that a world does not start on, so that it shares its healthy start
// with worlds that lack them.
func withoutLaterReleases(shape fixtures.World) fixtures.World {
	shape.CustomReleases = slices.DeleteFunc(slices.Clone(shape.CustomReleases), func(custom fixtures.CustomRelease) bool {
		return shape.Releases[custom.Component] != custom.Name
	})
	return shape
}
