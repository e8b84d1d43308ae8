// Package kube is a world's view of one control plane.
//
// Every write goes to the API server, unless it has answered the same in a world with the same past: see package
// recording. Reads come from a [Mirror], which follows etcd itself: that gives one order
// for all kinds, and an exact answer to "have I seen everything?". A [Client] returns from a write only when the
// mirror shows it.
//
// The mirror shows virtual time. A stored time is the virtual time plus an offset, which [Mirror.Publish] changes
// by rewriting every object. The API server's own stamps are wall time, so the mirror replaces them with the
// virtual time at which it saw them.
//
// On a host cluster, whose etcd is out of reach, the mirror follows watches and holds only what the world has made.
// Stored times then stay as they are, and outsiders read through a proxy that shifts them.
//
// A component reads and writes through a [Link]. While that is down its writes fail, and its view stays as it was.
// A link can also lag: the component's view, and its observers, then get each change a set time late. A view is a
// copy only for as long as either lasts.
//
// A mirror and its clients belong to the scheduler, and are not safe for concurrent use.
package kube
