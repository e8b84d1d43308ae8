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
)

// draw plays random moves, each chosen among those that the world allows at that moment.
func (g *game) draw(ctx context.Context, seed uint64, run int) error {
	random := rand.New(rand.NewPCG(seed, uint64(run)))
	g.reorder(uint64(run))
	waits := []time.Duration{0, 0, 0, 10 * time.Second, time.Minute, 3 * time.Minute, 8 * time.Minute, 15 * time.Minute}
	novel := slices.DeleteFunc(moves.Families(), func(f moves.Family) bool { return len(g.offers(f)) > 0 })
	for number := range fewestMoves + random.IntN(mostMoves-fewestMoves+1) {
		turns := []Turn{g.drawMove(random, number+1, novel)}
		if wait := waits[random.IntN(len(waits))]; wait > 0 {
			turns = append(turns, Turn{Wait: wait})
			for _, open := range append(slices.Clone(g.open), openMove{number: number + 1}) {
				if random.IntN(2) == 0 {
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
	return nil
}

// drawMove always has a choice, since some faults have no preconditions.
func (g *game) drawMove(random *rand.Rand, number int, novel []moves.Family) Turn {
	var tickets []moves.Family
	for _, family := range moves.Families() {
		weight := family.Weight
		if slices.ContainsFunc(novel, func(f moves.Family) bool { return f.Name == family.Name }) {
			weight *= noveltyFactor
		}
		tickets = append(tickets, slices.Repeat([]moves.Family{family}, weight)...)
	}
	for {
		family := tickets[random.IntN(len(tickets))]
		if offers := g.offers(family); len(offers) > 0 {
			return Turn{Move: number, Family: family.Name, Choice: offers[random.IntN(len(offers))].Choice}
		}
	}
}
