// Package trial plays one sequence of moves in a healthy world, and says whether the world came through.
package trial

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/sim/facts"
	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/scenarios/compose"
	"github.com/vrepro/vrepro/tools/detect"
)

// Request is a trial to play. Its Outcome depends on nothing else.
type Request struct {
	World fixtures.World `json:"world"`
	Seed  uint64         `json:"seed"`
	// Run, if it is not 0, numbers the random plan to draw, in place of Plan.
	Run  int  `json:"run,omitempty"`
	Plan Plan `json:"plan"`
	// Detect runs the detectors even if the world came through.
	Detect bool `json:"detect,omitempty"`
	// Detectors are the paths of the user's own, which run with the built-in ones.
	Detectors []string `json:"detectors,omitempty"`
	// Real are arguments of --real. Only a Bench takes them, and with them an Outcome also depends on chance.
	Real []string `json:"real,omitempty"`
	// Usual are the digests of end states that operations without faults have had. A trial that has one needs no baseline.
	Usual []string `json:"usual,omitempty"`

	programs []sim.Real
}

// Plan is a sequence that can be played again with parts left out, or under other releases.
type Plan struct {
	// Order picks the order of reconciles.
	Order uint64 `json:"order,omitempty"`
	Turns []Turn `json:"turns"`
}

// Turn is a move, the undoing of one, or a wait. Whatever has not been undone by the last turn is undone then.
type Turn struct {
	// Move numbers the move that it makes or undoes, from 1.
	Move   int           `json:"move,omitempty"`
	Family string        `json:"family,omitempty"`
	Choice string        `json:"choice,omitempty"`
	Undo   bool          `json:"undo,omitempty"`
	Wait   time.Duration `json:"wait,omitempty"`
}

// Outcome is what became of a trial.
type Outcome struct {
	// Plan has the turns that were played. One whose preconditions did not hold is left out.
	Plan Plan `json:"plan"`
	// Steps are the moves, as scenario steps. Ending are the steps that then show how the world ended.
	Steps  []compose.Step `json:"steps"`
	Ending []compose.Step `json:"ending"`
	// Signature says what is wrong, with no generated name. It is empty if the world came through.
	Signature string          `json:"signature,omitempty"`
	Breaks    []sim.Invariant `json:"breaks,omitempty"`
	// Found and Suspected name built-in detectors. They have no part in the Signature.
	Found     []string `json:"found,omitempty"`
	Suspected []string `json:"suspected,omitempty"`
	// OwnFound names the user's detectors that say found. A find's file does without them.
	OwnFound []string `json:"ownFound,omitempty"`
	// TraceHash is that of an arm with these steps, if the detectors ran.
	TraceHash string `json:"traceHash"`
	// Baseline is set if the end state differs from that of the same operations without faults. Differences says how.
	Baseline    *Outcome `json:"baseline,omitempty"`
	Differences []string `json:"differences,omitempty"`
	// Usual is the digest of the baseline's end state, if one was needed.
	Usual string `json:"usual,omitempty"`

	// operations are those that succeeded and are never undone. endState is set if it is to be compared.
	operations []Turn
	endState   facts.Counts
}

// Play returns an error only if the harness failed. The Outcome then has the steps up to there.
func Play(ctx context.Context, pool *sim.Pool, request Request) (Outcome, error) {
	own, err := detect.LoadRules(request.Detectors...)
	if err != nil {
		return Outcome{}, err
	}
	session, err := open(ctx, pool, request, own)
	if err != nil {
		return Outcome{}, err
	}
	defer session.World.Close()
	g, err := newGame(session)
	if err != nil {
		return Outcome{}, err
	}
	if request.Run > 0 {
		err = g.draw(ctx, request.Seed, request.Run)
	} else {
		err = g.follow(ctx, request.Plan)
	}
	if err == nil {
		err = g.undoAll(ctx)
	}
	if err == nil {
		err = g.judge(ctx)
	}
	if errors.Is(err, errDecided) {
		err = nil
	}
	if err == nil && g.Signature != "" {
		err = lacking(session.World)
	}
	if err == nil && g.Signature == "" && len(request.programs) > 0 {
		if state := endState(session.World); !slices.Contains(request.Usual, digest(state)) {
			g.endState = state
		}
	}
	if err == nil && (request.Detect || g.Signature != "" || g.endState != nil) {
		err = g.detect(ctx, own)
	}
	g.TraceHash = session.World.TraceHash()
	return g.Outcome, err
}

func open(ctx context.Context, pool *sim.Pool, request Request, own []*detect.Rules) (*scenarios.Session, error) {
	file := File{Name: "trial", World: request.World, Reproduce: Outcome{Ending: []compose.Step{{Action: reachesDesiredState()}}}}
	text, err := file.Text()
	if err != nil {
		return nil, err
	}
	scenario, err := scenarios.Parse("trial.yaml", text, nil)
	if err != nil {
		return nil, err
	}
	return scenario.Open(ctx, pool, scenario.Arms[0].Name, scenarios.RunOptions{Seed: request.Seed, OtherDetectors: own, Real: request.programs})
}

// detect learns the verdicts that an arm with these steps has to declare.
func (g *game) detect(ctx context.Context, own []*detect.Rules) error {
	report, err := g.session.Detect(ctx)
	if err != nil {
		return fmt.Errorf("collecting evidence: %w", err)
	}
	saying := func(verdict detect.Verdict) []string {
		return slices.DeleteFunc(detect.Names(), func(name string) bool { return report.Verdict(name) != verdict })
	}
	g.Found, g.Suspected = saying(detect.Found), saying(detect.Suspected)
	for _, rules := range own {
		if report.Verdict(rules.Name()) == detect.Found {
			g.OwnFound = append(g.OwnFound, rules.Name())
		}
	}
	return g.session.World.Check(ctx)
}
