// Package kubebuilder runs code that was written for controller-runtime's manager inside the engine.
//
// The builder, its sources, predicates and handlers are controller-runtime's own. They are given a manager whose cache
// is the component's view of the mirror. The controllers that they build are never started: the engine's queues call
// their reconcilers, so one step runs at a time, on the virtual clock, in an order drawn from the seed.
//
// Modelled: the cache with its field indexes and its resync, the uncached reader, both event recorders, generateName,
// worker counts, rate limiters, the reconciliation timeout, and watches that a reconcile adds.
//
// Left out: priorities, leader election, metrics and probes. Webhooks, channel sources and other runnables are refused.
// An object that the API server has to convert is read from there, and so is never stale.
package kubebuilder
