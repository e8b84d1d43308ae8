package moves

import (
	"fmt"
	"slices"
	"time"

	"github.com/vrepro/vrepro/scenarios/compose"
)

// races make no difference to a world at rest, so they are drawn only ahead of an operation.
func races() []Family {
	return []Family{
		{"cache-lag", 4, cacheLag},
		{"cache-lag-of-one-kind", 1, cacheLagOfOneKind},
		{"pause-reconcile", 2, pauseReconcile},
	}
}

// IsRace reports whether the family's moves need the work that an operation causes.
func (f Family) IsRace() bool { return f.among(races()) || f.among(realRaces()) }

// IsOperation reports whether the family's moves are a site owner's ordinary work.
func (f Family) IsOperation() bool { return f.among(operations()) || f.among(lifeCycle()) }

func (f Family) among(families []Family) bool {
	return slices.ContainsFunc(families, func(other Family) bool { return other.Name == f.Name })
}

// lags are on both sides of the few seconds for which controllers tend to wait for their caches.
func lags(component, resource string) (moves []Move) {
	for _, by := range []time.Duration{2 * time.Second, 20 * time.Second, time.Minute} {
		end := compose.CacheLag{Component: component, Resource: resource}
		lag := end
		lag.By = compose.Duration(by)
		moves = append(moves, transient(fmt.Sprint(component, " ", resource, " ", by), lag, end, "cache of "+component))
	}
	return moves
}

// cacheLag offers a component once for each controller that reads its cache, and a real one at least once.
func cacheLag(b *Board) (moves []Move) {
	for _, name := range b.components() {
		moves = append(moves, slices.Repeat(lags(name, ""), max(len(b.world.RunningControllers(name)), min(1, len(b.reals))))...)
	}
	return moves
}

func cacheLagOfOneKind(b *Board) (moves []Move) {
	for _, name := range b.components() {
		for _, resource := range b.world.CachedResources(name) {
			moves = append(moves, lags(name, resource)...)
		}
	}
	return moves
}

func pauseReconcile(b *Board) (moves []Move) {
	for _, name := range b.components() {
		for _, controller := range b.world.RunningControllers(name) {
			target := name + "/" + controller
			for _, verb := range []string{"create", "update"} {
				step := compose.PauseReconcile{Component: target, Before: compose.Attempt{Verb: verb}}
				moves = append(moves, transient(target+" "+verb, step, compose.Resume(target), "process "+name))
			}
		}
	}
	return moves
}
