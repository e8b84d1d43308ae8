package explore

import (
	"fmt"
	"slices"

	"github.com/vrepro/vrepro/tools/vrepro/internal/explore/trial"
)

// shrink leaves out parts of a failing plan for as long as it fails with the same signature. In the result no single
// move or wait can be left out. After an error it returns the best so far.
func shrink(failing trial.Outcome, play func(trial.Plan) (trial.Outcome, error)) (best trial.Outcome, err error) {
	best = failing
	tried := map[string]bool{key(best.Plan): true}
	attempt := func(plan trial.Plan) bool {
		if err != nil || tried[key(plan)] {
			return false
		}
		tried[key(plan)] = true
		var outcome trial.Outcome
		if outcome, err = play(plan); err != nil || outcome.Signature != failing.Signature {
			return false
		}
		best, tried[key(outcome.Plan)] = outcome, true
		return true
	}
	for shrunk := true; shrunk; {
		// A failure that needs no particular order reads better without one.
		shrunk = attempt(trial.Plan{Turns: best.Plan.Turns})
		// From the end, so that what is left to try stays where it was.
		for _, turn := range slices.Backward(best.Plan.Turns) {
			if turn.Family != "" {
				shrunk = attempt(withoutMove(best.Plan, turn.Move)) || shrunk
			}
		}
		for i := len(best.Plan.Turns) - 1; i >= 0; i = min(i, len(best.Plan.Turns)) - 1 {
			if best.Plan.Turns[i].Family == "" {
				shrunk = attempt(withoutTurn(best.Plan, i)) || shrunk
			}
		}
	}
	return best, err
}

func key(plan trial.Plan) string { return fmt.Sprint(plan) }

func withoutMove(plan trial.Plan, move int) trial.Plan {
	plan.Turns = slices.DeleteFunc(slices.Clone(plan.Turns), func(turn trial.Turn) bool { return turn.Move == move })
	return joinWaits(plan)
}

// withoutTurn leaves out a wait, or puts off an undo to the end.
func withoutTurn(plan trial.Plan, i int) trial.Plan {
	plan.Turns = slices.Delete(slices.Clone(plan.Turns), i, i+1)
	return joinWaits(plan)
}

func joinWaits(plan trial.Plan) trial.Plan {
	var turns []trial.Turn
	for _, turn := range plan.Turns {
		if last := len(turns) - 1; last >= 0 && turns[last].Wait > 0 && turn.Wait > 0 {
			turns[last].Wait += turn.Wait
		} else {
			turns = append(turns, turn)
		}
	}
	plan.Turns = turns
	return plan
}
