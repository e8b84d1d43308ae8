// Package moves is what an exploration may do to a world: ordinary operations, and faults. Each is made of scenario
// steps. A move is on offer only while its preconditions hold, and none knows of any incident.
package moves

import (
	"slices"

	"github.com/vrepro/vrepro/scenarios/compose"
)

// Move is one operation or fault, aimed at the world as it is now.
type Move struct {
	// Choice tells it from its family's others. It has no generated name, so it can be looked up in another run.
	Choice string
	Steps  []compose.Action
	// Undo makes it a transient fault. It gives the step that ends it, or nil if nothing is left to end.
	Undo func() compose.Action
	// Holds names what it occupies until it is undone. No other move that names the same is offered meanwhile.
	Holds []string
	// Insists says that an operator would repeat it after an error, because it may have been half done.
	Insists bool
	// done records its success in the Board.
	done func()
}

// Succeeded tells the board that the move's steps have been played.
func (m Move) Succeeded() {
	if m.done != nil {
		m.done()
	}
}

// Family is the moves of one kind.
type Family struct {
	Name string
	// Weight is its share of the draws.
	Weight int
	offers func(*Board) []Move
}

// Families lists the operations, then the faults.
func Families() []Family {
	return slices.Concat(operations(), lifeCycle(), componentFaults(), vcenterFaults(), nodeFaults(), races(), realRaces())
}

// Drawn lists the families that random sequences on this board draw from.
func (b *Board) Drawn() []Family {
	return slices.DeleteFunc(Families(), func(f Family) bool { return len(b.reals) == 0 && (f.among(lifeCycle()) || f.among(realRaces())) })
}

// Offers lists the family's moves whose preconditions hold, in a fixed order.
func (f Family) Offers(b *Board, held []string) []Move {
	return slices.DeleteFunc(f.offers(b), func(m Move) bool {
		return slices.ContainsFunc(m.Holds, func(thing string) bool { return slices.Contains(held, thing) }) ||
			slices.ContainsFunc(m.Steps, b.refusedByReal)
	})
}

func once(choice string, step compose.Action) Move {
	return Move{Choice: choice, Steps: []compose.Action{step}}
}

func transient(choice string, step, undo compose.Action, holds ...string) Move {
	return Move{Choice: choice, Steps: []compose.Action{step}, Undo: func() compose.Action { return undo }, Holds: holds}
}

// when gives an undo that is needed only sometimes.
func when(needed bool, undo compose.Action) compose.Action {
	if needed {
		return undo
	}
	return nil
}
