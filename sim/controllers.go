package sim

import (
	"context"
	"time"

	internal "github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/sim/real"
)

// Controller is a reconciler of your own. It runs as the fakes do: one step at a time, on the virtual clock, in an
// order that the seed decides. It must start no goroutines, and wait only by requeueing or with Runtime.Sleep.
//
// It needs a Name. A kubebuilder project gives its Scheme, its CRDPaths, and a Setup that calls SetupWithManager at each
// start. A bare reconciler gives an object of the kind that it is For, and New, which builds it at each start. Set
// Component to share a fake's pod, log and links, and Replaces to stop some of that fake's controllers.
type Controller = internal.Controller

// Runtime is what New and Setup are handed: a Client, a Clock, a Log and a seeded Rand. Its ClientFor reaches another
// cluster, Login opens a vCenter session, and Sleep waits in virtual time.
type Runtime = internal.Runtime

// AddController starts a reconciler of your own, and returns with the world idle. A component that it joins restarts.
func (w *World) AddController(ctx context.Context, c Controller) error {
	return w.impl().AddController(ctx, c)
}

// Real is a program that runs in place of a component's fake. Set its AnyRelease to let it stand in for an old
// release too, in arms that a correct build would fail.
type Real = internal.Real

// LoadReal reads arguments as --real does: COMPONENT, COMPONENT=DIR, COMPONENT=BINARY or COMPONENT=DESCRIPTOR.yaml. It
// starts and builds nothing. A built-in may bring other components with it.
func LoadReal(arguments ...string) ([]Real, error) { return real.Load(arguments...) }

// TakeOver stops a component's fake for good, and runs a real program in its pods. A release, if one is given, is
// rolled out first, and the program stands in for it. TakeOver returns with the program ready and quiet. From then on
// what happens no longer depends on the seed alone. An error ends the world's use.
func (w *World) TakeOver(ctx context.Context, program Real, release string) error {
	return w.impl().TakeOver(ctx, program, release)
}

// Await is AdvanceUntil for something that is expected to happen. A real program on the wall clock is allowed its
// patience after the limit.
func (w *World) Await(ctx context.Context, limit time.Duration, done func() bool) (bool, error) {
	return w.impl().Await(ctx, limit, done)
}
