package steps

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim"
)

// Takeover says when a real program takes its fake's place.
type Takeover struct {
	real sim.Real
	// releases counts down the steps that select a release of the component. The last is the takeover's. With
	// none, it comes before the first step.
	releases int
	// oldRelease says that it stands in for an old release's defect, but not for that release's wording.
	oldRelease bool
}

// PlanTakeover returns why a real program cannot apply to an arm, if it cannot. world is the arm's, and usual are the
// releases of the scenario's own.
func PlanTakeover(arm Arm, world fixtures.World, usual map[string]string, program sim.Real) (_ Takeover, reason string) {
	name := program.Component
	component, err := sim.FindComponent(world.Flavour, name)
	if err != nil || !program.RunsIn(world.Flavour) {
		return Takeover{}, fmt.Sprintf("a %s world does not run %s", world.Flavour, name)
	}
	if reason := program.WhyUnfit(world); reason != "" {
		return Takeover{}, reason
	}
	newest := component.Releases[len(component.Releases)-1]
	takeover, release, after := Takeover{real: program}, cmp.Or(world.Releases[name], newest), arm.Steps
	for i, step := range arm.Steps {
		if selected := step.Selects(name); selected != "" {
			takeover.releases, release, after = takeover.releases+1, selected, arm.Steps[i+1:]
		}
	}
	chosen := takeover.releases > 0 || release != cmp.Or(usual[name], newest)
	if takeover.oldRelease = release != newest && (arm.Kind != FixedRelease || !chosen); takeover.oldRelease && !program.AnyRelease {
		return takeover, fmt.Sprintf("it ends on %s %s, so a correct build need not pass it; --arm runs it with a build of your own", name, release)
	}
	if len(after) == 0 {
		return takeover, fmt.Sprintf("no step follows the one at which %s would take over", name)
	}
	for _, step := range after {
		if why := step.WhyNotReal(name, program.OnWorldClock()); why != "" {
			return takeover, step.Where() + ": " + why
		}
	}
	return takeover, ""
}

// Arrange carries out the takeovers that come before the first step, and keeps the others for their steps.
func (r *Runner) Arrange(ctx context.Context, takeovers []Takeover) error {
	r.gate.takeovers = slices.Clone(takeovers)
	for _, takeover := range takeovers {
		if takeover.releases == 0 {
			if err := r.world.TakeOver(ctx, takeover.real, ""); err != nil {
				return err
			}
		}
	}
	r.skipCalls()
	return nil
}

// takeOverAt comes before a step selects a component's release, and carries out the takeover that waits for that step.
func (r *Runner) takeOverAt(ctx context.Context, component, release string) error {
	for i := range r.gate.takeovers {
		if takeover := &r.gate.takeovers[i]; takeover.real.Component == component {
			if takeover.releases--; takeover.releases == 0 {
				if err := r.world.TakeOver(ctx, takeover.real, release); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
