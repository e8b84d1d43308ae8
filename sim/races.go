package sim

import internal "github.com/vrepro/vrepro/internal/sim"

// CacheLag says By how much a component's cache lags: In one cluster or all, and for one Resource, such as
// "machinesets" or "widgets.example.com", or all. A By of zero ends the lag.
type CacheLag = internal.CacheLag

// SetCacheLag delays what a component reads from its cache, and the events of its watches. Its writes and live reads
// still meet the API server as it is. The lag outlasts restarts, but each start fills the cache afresh.
func (w *World) SetCacheLag(component string, lag CacheLag) error {
	return w.impl().SetCacheLag(component, lag)
}

// Pause says Before which write a reconcile stops, and For how long. The defaults are its next write, and until Resume.
type Pause = internal.Pause

// Attempt is a write that a reconcile has yet to send: its Controller, Verb, Resource and Object.
type Attempt = internal.Attempt

// PauseReconcile stops the next reconcile of a component, or of a "component/controller", that is about to write. All
// others run on, and its write then meets whatever they have done. PauseReconcile does not wait.
func (w *World) PauseReconcile(component string, pause Pause) error {
	return w.impl().PauseReconcile(component, pause)
}
