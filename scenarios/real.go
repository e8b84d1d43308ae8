package scenarios

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/internal/masking"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/scenarios/internal/document"
	"github.com/vrepro/vrepro/scenarios/internal/steps"
)

// ErrNotTested is returned for an arm whose trigger did not reach a real program in the order that the arm
// needs. The arm has neither passed nor failed.
var ErrNotTested = steps.ErrNotTested

// WhyNotRun says why an arm cannot apply to the real programs. It is empty if the arm can, or does not exist.
func (s *Scenario) WhyNotRun(arm string, reals []sim.Real) string {
	s, err := s.ForReal(reals)
	if err != nil {
		return ""
	}
	run, err := s.run(arm)
	if err != nil {
		return ""
	}
	_, reason := s.takeovers(run, reals)
	return reason
}

// CheckComponents returns an error unless the arm's world runs the component of each real program.
func (s *Scenario) CheckComponents(arm string, reals []sim.Real) error {
	run, err := s.run(arm)
	for _, program := range reals {
		if err == nil && !program.RunsIn(run.World.Flavour) {
			err = fmt.Errorf("a %s world does not run %s", run.World.Flavour, program.Component)
		}
	}
	return err
}

// ForReal returns the scenario as it reads with the paramsIfReal of those programs.
func (s *Scenario) ForReal(reals []sim.Real) (_ *Scenario, err error) {
	var components []string
	for _, program := range reals {
		if len(s.parsed.ParamsIfReal[program.Component]) > 0 {
			components = append(components, program.Component)
		}
	}
	if len(components) == 0 {
		return s, nil
	}
	reread := *s
	reread.source.Real = components
	reread.parsed, err = document.Parse(reread.source)
	return &reread, err
}

func (s *Scenario) takeovers(run document.Run, reals []sim.Real) (takeovers []steps.Takeover, reason string) {
	for _, program := range reals {
		// A find is replayed with all the programs that were explored, and may involve only some.
		program.Incidental = program.Incidental || run.IsFind
		takeover, reason := steps.PlanTakeover(run.Arm, run.World, s.parsed.World.Releases, program)
		if reason != "" {
			return nil, reason
		}
		takeovers = append(takeovers, takeover)
	}
	return takeovers, ""
}

func (s *Scenario) notRun(run document.Run, options RunOptions) Result {
	return Result{
		Scenario: s.Name, Arm: run.Name, Kind: run.Kind, Seed: options.Seed, Replay: s.newRedactor(&masking.Secrets{}).replay(s, run.Name, options), NotRun: s.whyNotRun(run, options),
		Basis: Basis{Real: []string{}, Modelled: []string{}, Inferred: []string{}},
	}
}

// withReal moves the components that were real from what is modelled to what is real.
func (b Basis) withReal(reports []sim.RealReport) Basis {
	for _, r := range reports {
		entry := fmt.Sprintf("%s (%s)", r.Component, cmp.Or(r.Version, r.Command))
		if r.Partial {
			entry += " of " + r.Cluster
		} else {
			b.Modelled = slices.DeleteFunc(b.Modelled, func(fake string) bool { return strings.HasPrefix(fake, r.Component+"@") })
			b.Inferred = slices.DeleteFunc(b.Inferred, func(behaviour string) bool { return strings.HasPrefix(behaviour, r.Component+": ") })
		}
		if !slices.Contains(b.Real, entry) {
			b.Real = append(b.Real, entry)
		}
	}
	return b
}
