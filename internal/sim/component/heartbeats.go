package component

import "time"

// Heartbeats stands in for a cluster's node Leases, which would cost a write for each node every ten seconds.
type Heartbeats struct {
	beating   map[string]bool
	stopped   map[string]time.Time
	observers []*func(node string)
}

// NewHeartbeats returns a record with no nodes.
func NewHeartbeats() *Heartbeats {
	return &Heartbeats{beating: map[string]bool{}, stopped: map[string]time.Time{}}
}

// Beat keeps the node's heartbeat fresh for as long as the process lives and reaches its API server.
func (e *Env) Beat(node string) {
	h := e.Cluster.Heartbeats
	link, alive := e.Link(e.Cluster), true
	report := func() bool {
		if alive {
			h.set(node, !link.Down(), e.Now())
		}
		return alive
	}
	report()
	link.OnChange(report)
	e.OnStop(func() {
		alive = false
		h.set(node, false, e.Now())
	})
}

// LastHeartbeat returns when the node last reported, which is now if it is beating. It is zero if the node has not
// reported since the world started or was forked.
func (e *Env) LastHeartbeat(node string) time.Time {
	if e.Cluster.Heartbeats.beating[node] {
		return e.Now()
	}
	return e.Cluster.Heartbeats.stopped[node]
}

// OnHeartbeat calls f when a node starts or stops beating. f must not write or yield.
func (e *Env) OnHeartbeat(f func(node string)) {
	e.OnStop(observe(&e.Cluster.Heartbeats.observers, f))
}

func (h *Heartbeats) set(node string, beating bool, now time.Time) {
	if h.beating[node] == beating {
		return
	}
	h.beating[node], h.stopped[node] = beating, now
	for _, observer := range h.observers {
		(*observer)(node)
	}
}

// Beating reports whether the node's kubelet is running and reaches the API server.
func (h *Heartbeats) Beating(node string) bool { return h.beating[node] }
