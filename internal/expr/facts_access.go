package expr

import (
	"github.com/google/cel-go/cel"

	"github.com/vrepro/vrepro/sim"
)

func accessFacts() map[string]fact {
	return map[string]fact{
		"vcenter.calls":    records(func(v *view) []sim.Call { return v.world.VCenter().Calls() }),
		"vcenter.sessions": {celType: cel.IntType, value: func(v *view) any { return v.world.VCenter().Sessions() }},
	}
}
