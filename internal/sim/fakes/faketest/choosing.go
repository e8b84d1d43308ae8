package faketest

import (
	"slices"

	"github.com/vrepro/vrepro/internal/sim/component"
)

// Choosing returns the component with every release making a choice. An empty choice changes nothing.
func Choosing(c component.Component, decision, choice string) component.Component {
	c.Decisions = slices.Clone(c.Decisions)
	for i, d := range c.Decisions {
		if d.Name == decision && choice != "" {
			c.Decisions[i].Choices = append([]component.Choice{{Name: choice, In: c.Releases}}, d.Choices...)
		}
	}
	return c
}
