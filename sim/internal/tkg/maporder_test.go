package tkg

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestOrdersAreRotationsAsLikelyAsARealMaps(t *testing.T) {
	for keys, want := range map[string]map[string]int{
		"":     {"": 80},
		"a":    {"a": 80},
		"ab":   {"ab": 70, "ba": 10},
		"abcd": {"abcd": 50, "bcda": 10, "cdab": 10, "dabc": 10},
	} {
		order := newMapOrder(rand.New(rand.NewPCG(1, 1)))
		got := map[string]int{}
		for range 80 {
			got[strings.Join(order.iterate("pool", strings.Split(keys, "")), "")]++
			order.iterate("another pool", []string{"x"})
		}
		if !maps.Equal(got, want) {
			t.Errorf("orders of %q: got %v, want %v", keys, got, want)
		}
	}
}

func TestResyncsAloneKeepTwoLabelsChanging(t *testing.T) {
	const resyncsInSixHours = 70
	for seed := range uint64(2000) {
		order := newMapOrder(rand.New(rand.NewPCG(seed, 1)))
		var firsts []string
		for range resyncsInSixHours {
			firsts = append(firsts, order.iterate("pool", []string{"a", "b"})[0])
		}
		if changes := len(slices.Compact(firsts)) - 1; changes < 8 {
			t.Errorf("seed %d: %d changes, want at least 8", seed, changes)
		}
	}
}
