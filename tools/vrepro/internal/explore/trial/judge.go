package trial

import (
	"context"
	"fmt"
	"time"

	"github.com/vrepro/vrepro/internal/config"
	"github.com/vrepro/vrepro/scenarios/compose"
)

const (
	// backOff is longer than any controller's longest back-off, and than any fault that ends by itself.
	backOff = 20 * time.Minute
	// patience is longer than a health check takes to replace a node that never started.
	patience = 150 * time.Minute
	// stillness is how long a world must stay unchanged.
	stillness = 100 * time.Minute
	// realStillness takes its place for real programs, whose every timer costs. It spans two of their resyncs.
	realStillness = 25 * time.Minute
	// aftermath shows what a restless world goes on doing.
	aftermath = time.Hour
)

// judge checks convergence, then the invariants. It leaves in Ending the steps that pass in this very world, and that
// take it through the same virtual time.
func (g *game) judge(ctx context.Context) (err error) {
	if g.Signature, err = g.converge(ctx); err != nil {
		return err
	}
	for _, violation := range g.session.World.Violations() {
		g.Breaks = append(g.Breaks, violation.Invariant)
	}
	if symptom, found := recoveredPanic(g.session.World); found {
		g.Signature = symptom.words
		g.conclude(expect(0, 0, symptom.words, symptom.claim))
	} else if len(g.Breaks) > 0 {
		g.Signature = fmt.Sprintf("the invariant %s breaks", g.Breaks[0])
	}
	return nil
}

func (g *game) converge(ctx context.Context) (signature string, err error) {
	world := g.session.World
	if _, err := g.ends(ctx, advance(backOff)); err != nil {
		return "", err
	}
	if reached, err := g.ends(ctx, reachesDesiredState()); err != nil {
		return "", err
	} else if !reached {
		symptom, err := stuckSymptom(world)
		g.conclude(expect(0, patience, "it does not reach its desired state", "!healthy"))
		if symptom.claim != "" {
			g.conclude(expect(0, 0, symptom.words, symptom.claim))
		}
		return symptom.words + complainers(world), err
	}
	healthyAt, noteLastChange := world.Now(), compose.Remember{Map: config.Map[string]{{Name: "settled", Value: "lastChange"}}}
	stillFor := stillness
	if len(world.RealReports()) > 0 {
		stillFor = realStillness
	}
	still, err := g.ends(ctx, advance(backOff), noteLastChange, expect(0, stillFor, "it stops changing", "healthy && lastChange == settled"))
	if err != nil || still {
		return "", err
	}
	g.conclude(expect(stillness, 0, "it changes again, unasked", "!healthy || lastChange != settled"))
	_, err = g.ends(ctx, advance(aftermath))
	return restlessSymptom(world, healthyAt), err
}

// ends plays steps of the Ending, up to the first that fails, which it leaves out.
func (g *game) ends(ctx context.Context, steps ...compose.Action) (held bool, err error) {
	for _, step := range steps {
		if failure, err := g.inject(ctx, step); failure != nil || err != nil {
			return false, err
		}
		g.conclude(step)
	}
	return true, nil
}

// expect claims one thing, which must hold within a time and then for another.
func expect(within, holdsFor time.Duration, words, claim string) compose.Expect {
	return compose.Expect{Within: compose.Duration(within), HoldsFor: compose.Duration(holdsFor), That: config.Map[string]{{Name: words, Value: claim}}}
}

func reachesDesiredState() compose.Expect {
	return expect(patience, 0, "it reaches its desired state", "healthy")
}

// conclude adds a step to the Ending that is known to hold.
func (g *game) conclude(action compose.Action) {
	g.Ending = append(g.Ending, compose.Step{Action: action})
}
