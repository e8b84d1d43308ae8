package real

import (
	"net/http"
	"slices"
	"sync"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/controlplane/apipath"
	"github.com/vrepro/vrepro/internal/sim/engine"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/real/apiproxy"
)

// writeLog has what outsiders have changed while a host's writes are followed. It is safe for concurrent use.
type writeLog struct {
	mu        sync.Mutex
	following bool
	changes   map[*component.Cluster][]kube.Change
}

// FollowWrites begins or ends showing the writes of a component's processes to their links' AfterWrite. Each reply then
// waits for the engine, so it does nothing for a process on the wall clock.
func (r *Runner) FollowWrites(name string, follow bool) {
	for _, h := range r.hosts {
		if h.component.Name == name && h.program.onWorldClock {
			h.writes.mu.Lock()
			h.writes.following, h.writes.changes = follow, map[*component.Cluster][]kube.Change{}
			h.writes.mu.Unlock()
		}
	}
}

// transport is the process's way from its proxy to a cluster.
func (h *host) transport(cluster *component.Cluster) http.RoundTripper {
	log := &h.writes
	cluster.Mirror.Observe(func(change kube.Change) {
		log.mu.Lock()
		defer log.mu.Unlock()
		if log.following && change.Actor == "" {
			log.changes[cluster] = append(log.changes[cluster], change)
		}
	})
	sending := func(target apipath.Target) func() <-chan struct{} {
		log.mu.Lock()
		defer log.mu.Unlock()
		if !log.following {
			return nil
		}
		earlier := len(log.changes[cluster])
		return func() <-chan struct{} {
			seen := make(chan struct{})
			h.bed.Engine.Post(func() {
				defer close(seen)
				h.afterWrite(cluster, target, earlier)
			})
			return seen
		}
	}
	return apiproxy.Writes{Next: cluster.Mirror.Plane().HTTP.Transport, Requests: h.requests, Sending: sending}
}

// afterWrite takes for the write's own those changes to its target that have come since it was sent.
func (h *host) afterWrite(cluster *component.Cluster, target apipath.Target, earlier int) {
	plane, link := cluster.Mirror.Plane(), cluster.Link(h.component.Name, "")
	kind, err := plane.Mapper.KindFor(target.GroupResource().WithVersion(""))
	// A mirror that cannot catch up fails the engine's next step.
	if err != nil || h.life == nil || link.AfterWrite == nil || cluster.Mirror.Sync(plane.Alive()) != nil {
		return
	}
	h.writes.mu.Lock()
	changes := h.writes.changes[cluster]
	changes = slices.Clone(changes[min(earlier, len(changes)):])
	h.writes.mu.Unlock()
	link.AfterWrite(writer{h.life.env.Process}, slices.DeleteFunc(changes, func(change kube.Change) bool {
		record := change.Latest()
		addressed := target.Name == record.Object.GetName() || target.Name == "" && (change.Old == nil || change.New == nil)
		return record.Kind().GroupKind() != kind.GroupKind() || target.Namespace != record.Object.GetNamespace() || !addressed
	}))
}

// writer is a real process, which has no step to end.
type writer struct{ *engine.Process }

func (w writer) Exit() { w.Stop() }
