package format

import (
	"github.com/vrepro/vrepro/internal/suggest"
	"github.com/vrepro/vrepro/sim"
)

// ComponentSteps act on the controllers, their links and their webhooks.
type ComponentSteps struct {
	// Restart restarts a component, which loses its memory.
	Restart *string `json:"restart,omitempty"`
	// Release moves components to other releases, in order.
	Release Named `json:"release,omitempty"`

	// Link changes a component's link to vCenter.
	Link *Link `json:"link,omitempty"`
}

// Link sets a link's condition.
type Link struct {
	// Client is the component whose link it is.
	Client    string            `json:"client"`
	Condition sim.LinkCondition `json:"condition" jsonschema:"enum=healthy,enum=refuse,enum=reset,enum=hang,enum=unavailable,enum=lose-reply"`
}

func (v *validator) componentStep(path string, s ComponentSteps) {
	switch {
	case s.Restart != nil:
		v.component(path, *s.Restart)
	case s.Release != nil:
		for _, entry := range s.Release {
			v.check(path+"."+entry.Name, sim.CheckRelease(v.World.Flavour, entry.Name, entry.Value))
		}
	case s.Link != nil:
		v.component(path+".client", s.Link.Client)
		v.check(path+".condition", suggest.Check("link condition", s.Link.Condition, sim.LinkConditions()))
	}
}
