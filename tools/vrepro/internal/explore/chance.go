package explore

import (
	"math"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/tools/vrepro/internal/explore/trial"
	"github.com/vrepro/vrepro/tools/vrepro/internal/report"
)

// missChance is how often a plan that fails as often as the find may be taken for one that passes.
const missChance = 0.2

// narrowByChance is narrow for real programs, which do not repeat exactly. It leaves alone a failure that never recurs,
// and otherwise gives each shorter plan as many tries as the rate of recurrence asks for.
func (f *failure) narrowByChance(world fixtures.World, replays int, play func(trial.Request) (trial.Outcome, error)) error {
	signature, drawn := f.outcome.Signature, key(f.outcome.Plan)
	measure := func() error {
		f.recurrence = &report.Recurrence{}
		for ; f.recurrence.Replays < replays; f.recurrence.Replays++ {
			outcome, err := play(trial.Request{World: world, Plan: f.outcome.Plan})
			if err != nil {
				return err
			}
			if outcome.Signature == signature {
				f.recurrence.Recurred++
			}
		}
		return nil
	}
	if err := measure(); err != nil || f.recurrence.Recurred == 0 {
		return err
	}
	rate := float64(f.recurrence.Recurred) / float64(replays)
	tries := int(math.Ceil(math.Log(missChance) / math.Log(1-rate)))
	err := f.narrow(world, func(request trial.Request) (outcome trial.Outcome, err error) {
		for try := 0; try < max(1, tries) && err == nil && outcome.Signature != signature; try++ {
			outcome, err = play(request)
		}
		return outcome, err
	})
	if key(f.outcome.Plan) == drawn {
		return err
	}
	// The rate was that of another plan.
	if f.recurrence = nil; err != nil {
		return err
	}
	return measure()
}
