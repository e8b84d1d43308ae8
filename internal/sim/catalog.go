package sim

import (
	"slices"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes"
	"github.com/vrepro/vrepro/internal/suggest"
)

// Component describes one simulated program.
type Component = component.Component

// Components lists what runs in a world of the flavour.
func Components(flavour fixtures.Flavour) (components []Component) {
	for _, c := range slices.Concat(fakes.Management(flavour), fakes.Workload(flavour)) {
		if !slices.ContainsFunc(components, func(listed Component) bool { return listed.Name == c.Name }) {
			components = append(components, c)
		}
	}
	return components
}

// FindComponent returns one of the flavour's components, or an error with a suggestion.
func FindComponent(flavour fixtures.Flavour, name string) (Component, error) {
	var names []string
	for _, c := range Components(flavour) {
		if c.Name == name {
			return c, nil
		}
		names = append(names, c.Name)
	}
	return Component{}, suggest.Unknown(string(flavour)+" component", name, names)
}
