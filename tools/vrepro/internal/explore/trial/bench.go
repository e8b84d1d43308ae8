package trial

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/sim/facts"
	"github.com/vrepro/vrepro/internal/sim/real"
	"github.com/vrepro/vrepro/scenarios/compose"
)

// operationTime lets one operation of a baseline end before the next begins.
const operationTime = 10 * time.Minute

// Bench plays the trials of one exploration, one at a time. With real programs it also compares each end state with
// that of the same operations without faults.
type Bench struct {
	Pool *sim.Pool

	programs []sim.Real
	// baselines are by world and operations.
	baselines map[string]Outcome
}

// Play is the package's, for a Request that may have real programs.
func (b *Bench) Play(ctx context.Context, request Request) (Outcome, error) {
	if len(request.Real) == 0 {
		return Play(ctx, b.Pool, request)
	}
	if b.programs == nil {
		programs, err := real.Load(request.Real...)
		if err != nil {
			return Outcome{}, err
		}
		if err := real.Provision(ctx, programs, io.Discard); err != nil {
			return Outcome{}, err
		}
		b.programs = programs
	}
	request.programs = b.programs
	return b.playAndCompare(ctx, request)
}

// playAndCompare plays a baseline only for an end state that none has had yet. That the state suits these very
// operations has been judged already, as the desired state.
func (b *Bench) playAndCompare(ctx context.Context, request Request) (Outcome, error) {
	outcome, err := Play(ctx, b.Pool, request)
	if err != nil || outcome.endState == nil {
		return outcome, err
	}
	baseline, err := b.baseline(ctx, request, outcome.operations)
	if err != nil {
		return outcome, fmt.Errorf("without faults: %w", err)
	}
	if baseline.Signature != "" {
		return baseline, nil
	}
	outcome.Usual = digest(baseline.endState)
	// An operation that was not on offer there, such as the deletion of a surplus Machine, would make it another sequence.
	if len(baseline.operations) != len(outcome.operations) {
		return outcome, nil
	}
	return compared(outcome, baseline), nil
}

func (b *Bench) baseline(ctx context.Context, request Request, operations []Turn) (Outcome, error) {
	request.Run, request.Plan, request.Usual = 0, Plan{}, nil
	for i, turn := range operations {
		if turn.Move = i + 1; i > 0 {
			request.Plan.Turns = append(request.Plan.Turns, Turn{Wait: operationTime})
		}
		request.Plan.Turns = append(request.Plan.Turns, turn)
	}
	key := fmt.Sprint(request.World.Releases, request.Plan)
	if known, ok := b.baselines[key]; ok {
		return known, nil
	}
	outcome, err := Play(ctx, b.Pool, request)
	if err == nil && outcome.Signature == "" {
		if b.baselines == nil {
			b.baselines = map[string]Outcome{}
		}
		b.baselines[key] = outcome
	}
	return outcome, err
}

// endState leaves out the revisions that a Deployment keeps, which count its restarts.
func endState(world *sim.World) facts.Counts {
	state := facts.Of(world)
	maps.DeleteFunc(state, func(fact string, _ int) bool { return strings.Contains(fact, " ReplicaSet") })
	return state
}

func digest(state facts.Counts) string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, state)))
}

// compared makes a failure of an outcome whose end state is not its baseline's. Both Endings then claim their counts.
func compared(outcome, baseline Outcome) Outcome {
	differing := facts.Differing(outcome.endState, baseline.endState)
	if len(differing) == 0 {
		return outcome
	}
	for _, fact := range differing {
		outcome.Differences = append(outcome.Differences, fmt.Sprintf("%s: %d, and %d without faults", fact, outcome.endState[fact], baseline.endState[fact]))
	}
	// An object that is extra or missing brings all its other facts with it.
	fact := differing[max(0, slices.IndexFunc(differing, func(fact string) bool { return strings.HasSuffix(fact, " exists") }))]
	subject, isObject := strings.CutSuffix(fact, " exists")
	switch more := outcome.endState[fact] > baseline.endState[fact]; {
	case isObject && more:
		outcome.Signature = "the end state has an extra " + subject
	case isObject:
		outcome.Signature = "the end state lacks a " + subject
	case more:
		outcome.Signature = "at the end, one more " + fact
	default:
		outcome.Signature = "at the end, one fewer " + fact
	}
	claimCount := func(o *Outcome, words string) {
		claim := fmt.Sprintf("factCounts[?%q].orValue(0) == %d", fact, o.endState[fact])
		o.Ending = append(slices.Clip(o.Ending), compose.Step{Action: expect(0, 0, words, claim)})
	}
	claimCount(&outcome, outcome.Signature)
	claimCount(&baseline, "the end state is the usual one")
	outcome.Baseline = &baseline
	return outcome
}
