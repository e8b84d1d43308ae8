// Package sim runs worlds: real API servers, a simulated vCenter, and fakes of the controllers between them, all on a
// virtual clock. Use it to test your own reconciler, or a failure that is easier to write in Go than as a scenario.
//
// # Pools and worlds
//
// A [Pool] owns etcd and kube-apiserver processes, which take seconds to start, so make one for a whole suite.
// [Pool.NewWorld] returns a healthy [World] of the shape that a [fixtures.World] describes. The first world of a shape and
// seed is provisioned by the fakes, and later ones are copied from it. Open one for each test, and close it.
//
// A method that takes a cluster accepts [Management], [Workload] or a cluster's "namespace/name". One that takes a
// component accepts the names in docs/components.md, such as "capv", and those of your own controllers.
//
// # Time
//
// Nothing happens in a world until its clock is advanced, so a test makes a change and then calls [World.Advance] or
// [World.AdvanceUntil]. Hours pass in milliseconds, because the clock jumps to the next timer whenever nothing can run.
// Never poll a world on the wall clock. One seed always gives one timeline.
//
// The matchers of [github.com/vrepro/vrepro/suites/match] advance a world until a CEL condition holds, and explain why
// it does not.
//
// # Faults
//
// Each component has its own links, to vCenter and to each API server. [VCenter.SetLink] and [World.SetAPILink] break
// them. [World.Restart] costs a component its memory, and [World.Hold] freezes it. [World.SetCacheLag] makes its reads
// stale, and [World.PauseReconcile] stops a reconcile before its write. Every other fault is a step in a
// scenario file, which [github.com/vrepro/vrepro/scenarios] runs.
//
// # Your own code
//
// [World.AddController] runs a reconcile.Reconciler, or whatever a SetupWithManager builds, beside the fakes or in place of
// one of their controllers.
// [LoadReal] and [World.TakeOver] run a whole program, such as a build of CAPV, in place of a fake.
package sim
