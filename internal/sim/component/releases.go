package component

import (
	"cmp"
	"slices"

	"github.com/vrepro/vrepro/fixtures"
)

// DefaultRelease is the newest.
func (c Component) DefaultRelease() string { return c.Releases[len(c.Releases)-1] }

// WithReleases returns the component with those of the custom releases that are its own.
func (c Component) WithReleases(custom ...fixtures.CustomRelease) Component {
	for _, release := range custom {
		if release.Component == c.Name {
			release.From = cmp.Or(release.From, c.DefaultRelease())
			c.custom = append(slices.Clip(c.custom), release)
		}
	}
	return c
}

// Tags names the built-in releases, and then the custom ones.
func (c Component) Tags() []string {
	tags := slices.Clone(c.Releases)
	for _, release := range c.custom {
		tags = append(tags, release.Name)
	}
	return tags
}

// HasRelease reports whether the component can run as a built-in or custom release of that name.
func (c Component) HasRelease(tag string) bool { return slices.Contains(c.Tags(), tag) }

// Resolve returns the built-in release that a tag stands on, and the choices in which a custom one departs from it.
func (c Component) Resolve(tag string) (release string, choices map[string]string) {
	for _, custom := range c.custom {
		if custom.Name == tag {
			return custom.From, custom.Choices
		}
	}
	return tag, nil
}
