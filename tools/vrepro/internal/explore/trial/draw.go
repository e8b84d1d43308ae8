package trial

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/vrepro/vrepro/tools/vrepro/internal/explore/moves"
)

const (
	fewestMoves, mostMoves = 4, 8
	// noveltyFactor favours a family that an earlier move has made possible, which would otherwise seldom get its turn.
	noveltyFactor = 8
	raceTime      = 3 * time.Minute
)

// draw plays random moves, each chosen among those that the world allows at that moment.
func (g *game) draw(ctx context.Context, seed uint64, run int) error {
	// Races have a stream of their own, and numbers above mostMoves, so that they are added to a run and do not redraw it.
	random, racing := rand.New(rand.NewPCG(seed, uint64(run))), rand.New(rand.NewPCG(^seed, uint64(run)))
	g.reorder(uint64(run))
	waits := []time.Duration{0, 0, 0, 10 * time.Second, time.Minute, 3 * time.Minute, 8 * time.Minute, 15 * time.Minute}
	racesAhead := []int{0, 0, 2, 4}
	races := slices.DeleteFunc(g.board.Drawn(), func(f moves.Family) bool { return !f.IsRace() })
	others := slices.DeleteFunc(g.board.Drawn(), moves.Family.IsRace)
	novel := slices.DeleteFunc(slices.Clone(others), func(f moves.Family) bool { return len(g.offers(f)) > 0 })
	for number := range fewestMoves + random.IntN(mostMoves-fewestMoves+1) {
		move, family := g.drawMove(random, number+1, others, novel)
		var turns []Turn
		if family.IsOperation() {
			for i := range racesAhead[racing.IntN(len(racesAhead))] {
				race, _ := g.drawMove(racing, mostMoves*(i+1)+move.Move, races, nil)
				turns = append(turns, race)
			}
		}
		turns = append(turns, move)
		if wait := waits[random.IntN(len(waits))]; wait > 0 {
			undoable := slices.Clone(g.open)
			for _, turn := range turns {
				undoable = append(undoable, openMove{number: turn.Move})
			}
			turns = append(turns, Turn{Wait: wait})
			for _, open := range undoable {
				coin := random
				if open.number > mostMoves {
					coin = racing
				}
				if coin.IntN(2) == 0 {
					turns = append(turns, Turn{Move: open.number, Undo: true})
				}
			}
		}
		for _, turn := range turns {
			if err := g.take(ctx, turn); err != nil {
				return err
			}
		}
	}
	// A race that has just been laid needs the time in which the operation's work is done.
	if slices.ContainsFunc(g.open, func(m openMove) bool { return m.number > mostMoves }) {
		return g.take(ctx, Turn{Wait: raceTime})
	}
	return nil
}

// drawMove gives a turn that does nothing if no family has a move on offer.
func (g *game) drawMove(random *rand.Rand, number int, families, novel []moves.Family) (Turn, moves.Family) {
	var tickets []moves.Family
	for _, family := range families {
		weight := family.Weight
		if slices.ContainsFunc(novel, func(f moves.Family) bool { return f.Name == family.Name }) {
			weight *= noveltyFactor
		}
		tickets = append(tickets, slices.Repeat([]moves.Family{family}, weight)...)
	}
	for slices.ContainsFunc(families, func(f moves.Family) bool { return len(g.offers(f)) > 0 }) {
		family := tickets[random.IntN(len(tickets))]
		if offers := g.offers(family); len(offers) > 0 {
			return Turn{Move: number, Family: family.Name, Choice: offers[random.IntN(len(offers))].Choice}, family
		}
	}
	return Turn{}, moves.Family{}
}
