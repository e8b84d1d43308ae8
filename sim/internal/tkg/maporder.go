package tkg

import (
	"math/rand/v2"
	"slices"
)

// mapSlots is the size of the one group that holds a small Go map.
const mapSlots = 8

// mapOrder stands in for ranging over a freshly decoded map. Its keys fill the first slots in sorted order, and the
// iteration starts at any slot and wraps around.
type mapOrder struct {
	rand *rand.Rand
	// decks holds each map's starting slots that are yet to be dealt.
	decks map[string][]int
}

func newMapOrder(source *rand.Rand) *mapOrder {
	return &mapOrder{rand: source, decks: map[string][]int{}}
}

// iterate returns the sorted keys of the named map in the order of one iteration.
func (o *mapOrder) iterate(name string, sorted []string) []string {
	if len(o.decks[name]) == 0 {
		o.decks[name] = o.rand.Perm(max(mapSlots, len(sorted)))
	}
	start := min(o.decks[name][0], len(sorted))
	o.decks[name] = o.decks[name][1:]
	return slices.Concat(sorted[start:], sorted[:start])
}
