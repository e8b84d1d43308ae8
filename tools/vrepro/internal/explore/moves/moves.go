// Package moves is what an exploration may do to a world: ordinary operations, and faults. Each is made of scenario
// steps. A move is on offer only while its preconditions hold, and none knows of any incident.
package moves

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

// Move is one operation or fault, aimed at the world as it is now.
type Move struct {
	// Choice tells it from its family's others. It has no generated name, so it can be looked up in another run.
	Choice string
	Steps  []string
	// Undo makes it a transient fault. It gives the step that ends it, or "" if nothing is left to end.
	Undo func() string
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
	return slices.Concat(operations(), componentFaults(), vcenterFaults(), nodeFaults())
}

// Offers lists the family's moves whose preconditions hold, in a fixed order.
func (f Family) Offers(b *Board, held []string) []Move {
	return slices.DeleteFunc(f.offers(b), func(m Move) bool {
		return slices.ContainsFunc(m.Holds, func(thing string) bool { return slices.Contains(held, thing) })
	})
}

func once(choice, step string) Move { return Move{Choice: choice, Steps: []string{step}} }

func transient(choice, step, undo string, holds ...string) Move {
	return Move{Choice: choice, Steps: []string{step}, Undo: func() string { return undo }, Holds: holds}
}

var (
	bareWord    = regexp.MustCompile(`^[a-zA-Z][\w./+-]*( [\w./+()-]+)*$`)
	specialWord = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
)

// Step formats one step as YAML, and quotes the strings that need it.
func Step(format string, values ...any) string {
	for i, value := range values {
		if text, ok := value.(string); ok && (!bareWord.MatchString(text) || specialWord.MatchString(text)) {
			values[i] = strconv.Quote(text)
		}
	}
	return fmt.Sprintf(format, values...)
}
