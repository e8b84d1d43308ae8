package scenarios

import (
	"cmp"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/scenarios/internal/document"
	"github.com/vrepro/vrepro/scenarios/internal/steps"
)

// whyNotRun is WhyNotRun, and also asks whether the arm suits a host cluster.
func (s *Scenario) whyNotRun(run document.Run, options RunOptions) string {
	if options.host == nil {
		return s.WhyNotRun(run.Name, options.Real)
	}
	return cmp.Or(s.WhyNotHosted(run.Name, options.Real...), s.WhyNotRun(run.Name, options.Real))
}

// WhyNotHosted says why an arm cannot be played on a sim.Backend, with those real programs. It is empty if the arm
// can, or does not exist.
func (s *Scenario) WhyNotHosted(arm string, reals ...sim.Real) string {
	run, err := s.run(arm)
	if err != nil {
		return ""
	}
	if run.World.Flavour == fixtures.Plain {
		return "a plain world has no management cluster to host"
	}
	for _, program := range reals {
		if why := sim.WhyNotHosted(program, run.World.Flavour); why != "" {
			return why
		}
	}
	return whyStepsNotHosted(run.Steps)
}

func whyStepsNotHosted(list []steps.Step) string {
	for _, step := range list {
		if why := step.WhyNotHosted(); why != "" {
			return step.Where() + ": on a host cluster, " + why
		}
	}
	return ""
}
