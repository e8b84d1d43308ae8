package trial

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/scenarios/compose"
	"github.com/vrepro/vrepro/tools/vrepro/internal/explore/moves"
)

// game is a trial under way.
type game struct {
	Outcome
	session *scenarios.Session
	board   *moves.Board
	// open are the faults still to undo and the moves still to repeat, oldest first.
	open []openMove
	// waited is the length of the last step, if that is a wait.
	waited time.Duration
	// made counts the moves, and changes the steps that succeeded.
	made, changes int
}

type openMove struct {
	moves.Move
	number int
	// operation is its turn, if it is an operation.
	operation *Turn
	// refusedAt is the game's changes when it last could not be closed.
	refusedAt int
}

func newGame(session *scenarios.Session) (*game, error) {
	board, err := moves.NewBoard(session.World)
	return &game{session: session, board: board}, err
}

func (g *game) reorder(order uint64) {
	if g.Plan.Order = order; order != 0 {
		g.session.World.Reorder(order)
	}
}

func (g *game) offers(family moves.Family) []moves.Move {
	var held []string
	for _, m := range g.open {
		held = append(held, m.Holds...)
	}
	return family.Offers(g.board, held)
}

func (g *game) follow(ctx context.Context, plan Plan) error {
	g.reorder(plan.Order)
	for _, turn := range plan.Turns {
		if err := g.take(ctx, turn); err != nil {
			return err
		}
	}
	return nil
}

// take plays a turn, unless its preconditions do not hold.
func (g *game) take(ctx context.Context, turn Turn) error {
	if turn.Wait > 0 {
		g.Plan.Turns = append(g.Plan.Turns, turn)
		return g.wait(ctx, turn.Wait)
	}
	if turn.Undo {
		i := slices.IndexFunc(g.open, func(m openMove) bool { return m.number == turn.Move })
		if i < 0 {
			return nil
		}
		g.Plan.Turns = append(g.Plan.Turns, turn)
		return g.close(ctx, i)
	}
	for _, family := range moves.Families() {
		if family.Name != turn.Family {
			continue
		}
		for _, m := range g.offers(family) {
			if m.Choice == turn.Choice {
				g.Plan.Turns = append(g.Plan.Turns, turn)
				open := openMove{Move: m, number: turn.Move, refusedAt: -1}
				if family.IsOperation() {
					open.operation = &turn
				}
				return g.make(ctx, open)
			}
		}
	}
	return nil
}

func (g *game) make(ctx context.Context, m openMove) error {
	g.made++
	succeeded, err := g.play(ctx, m.Steps...)
	if succeeded {
		g.noteSuccess(m)
	}
	if succeeded && m.Undo != nil || !succeeded && m.Insists {
		g.open = append(g.open, m)
	}
	return err
}

// close undoes an open fault, or repeats an open move. If that fails, it stays open.
func (g *game) close(ctx context.Context, i int) error {
	m := g.open[i]
	steps := m.Steps
	if m.Undo != nil {
		steps = slices.DeleteFunc([]compose.Action{m.Undo()}, func(step compose.Action) bool { return step == nil })
	}
	succeeded, err := g.play(ctx, steps...)
	if g.open[i].refusedAt = g.changes; succeeded {
		g.open = slices.Delete(g.open, i, i+1)
		if m.Undo == nil {
			g.noteSuccess(m)
		}
	}
	return err
}

func (g *game) noteSuccess(m openMove) {
	if m.Succeeded(); m.operation != nil && m.Undo == nil {
		g.operations = append(g.operations, *m.operation)
	}
}

// undoAll goes on for as long as it gets anywhere, since one fault can be in the way of another's undo. If there were
// other moves, it tries once more when the faults that end by themselves are over.
func (g *game) undoAll(ctx context.Context) error {
	for mayWait := g.made > 1; len(g.open) > 0; {
		before := g.changes
		for i := len(g.open) - 1; i >= 0; i-- {
			if g.open[i].refusedAt == g.changes {
				continue
			}
			if err := g.close(ctx, i); err != nil {
				return err
			}
		}
		if g.changes > before || len(g.open) == 0 {
			continue
		}
		if !mayWait {
			break
		}
		mayWait = false
		if err := g.wait(ctx, backOff); err != nil {
			return err
		}
	}
	return nil
}

// wait joins waits that follow each other into one step.
func (g *game) wait(ctx context.Context, d time.Duration) error {
	if len(g.session.World.RealReports()) > 0 {
		return g.waitOnReal(ctx, d)
	}
	return g.advance(ctx, d)
}

func (g *game) advance(ctx context.Context, d time.Duration) error {
	if g.waited > 0 {
		g.Steps = g.Steps[:len(g.Steps)-1]
	}
	g.waited, g.changes = g.waited+d, g.changes+1
	g.Steps = append(g.Steps, compose.Step{Action: advance(g.waited)})
	return g.session.World.Advance(ctx, d)
}

// play stops at the first step that the world refuses, and records that step as one that fails.
func (g *game) play(ctx context.Context, steps ...compose.Action) (succeeded bool, err error) {
	for _, step := range steps {
		g.Steps, g.waited = append(g.Steps, compose.Step{Action: step}), 0
		failure, err := g.inject(ctx, step)
		if err != nil {
			return false, err
		}
		if failure != nil {
			g.Steps[len(g.Steps)-1].Fails = gist(failure.Found)
			return false, nil
		}
		g.changes++
	}
	return true, nil
}

func (g *game) inject(ctx context.Context, action compose.Action) (*scenarios.Failure, error) {
	step := compose.Step{Action: action}.String()
	injection, err := g.session.Inject(ctx, "step", []byte(step), false)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", step, err)
	}
	if failure := injection.Failure; failure != nil && failure.Crash {
		g.Signature = crashSignature(failure)
		g.conclude(reachesDesiredState()) // A replay is to run into the same crash.
		return nil, errDecided
	}
	return injection.Failure, nil
}

// gist is the start of an error's last clause. The clauses before it may have a port, which differs in a replay.
func gist(message string) string {
	const most = 60
	clauses := strings.Split(strings.TrimSpace(message), ": ")
	last := clauses[len(clauses)-1]
	if end := strings.LastIndex(last[:min(len(last), most)], " "); len(last) > most && end > 0 {
		return last[:end]
	}
	return last
}

func advance(d time.Duration) compose.Advance { return compose.Advance{Duration: compose.Duration(d)} }
