// Package conformance holds the fakes against real controllers, and tests the gate for real builds. Its specs
// wait on the wall clock, so they have the build tag "conformance", and `make conformance` runs them.
package conformance
