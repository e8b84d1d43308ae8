package scenarios

import (
	internal "github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/scenarios/internal/expr"
	"github.com/vrepro/vrepro/sim"
)

// Condition is a CEL expression about a world, as in a scenario's claims. The matchers of suites/match are built on it.
type Condition struct{ x *expr.Expression }

// NewCondition compiles the expression, and checks the names in it.
func NewCondition(world *sim.World, source string) (Condition, error) {
	env, err := expr.NewEnv((*internal.World)(world))
	if err != nil {
		return Condition{}, err
	}
	x, err := env.CompileCondition(source)
	if err != nil {
		return Condition{}, err
	}
	return Condition{x}, x.CheckNames(expr.ScopeOf((*internal.World)(world)))
}

// Holds reports whether it is true now. Reading an absent field makes it false.
func (c Condition) Holds() bool {
	holds, _ := c.x.Holds()
	return holds
}

// Explain says why it is true or false now: the clauses that decide, their values, and the items that came nearest.
func (c Condition) Explain() string { return c.x.Explain() }
