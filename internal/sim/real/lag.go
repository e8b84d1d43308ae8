package real

import (
	"time"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/real/apiproxy"
)

// newLag returns one that follows the component's link to a cluster, on the engine's timers.
func (h *host) newLag(cluster *component.Cluster) *apiproxy.Lag {
	engine := h.bed.Engine
	lag := apiproxy.NewLag(engine.Now, func(at time.Time, f func()) {
		engine.Post(func() { engine.After(at.Sub(engine.Now()), f) })
	})
	cluster.Link(h.component.Name, "").FollowLags(lag.Set)
	return lag
}

// LagStrikes counts the changes to a resource in a cluster that have reached a component's real processes late, and
// reports whether it has any.
func (r *Runner) LagStrikes(name string, cluster *component.Cluster, resource string) (count int, isReal bool) {
	for _, h := range r.hosts {
		if h.component.Name == name {
			count, isReal = count+h.proxies[cluster].Lag.Strikes(resource), true
		}
	}
	return count, isReal
}

// WatchedResources lists those that a component's real processes watch in a cluster, and reports whether it has any.
func (r *Runner) WatchedResources(name string, cluster *component.Cluster) (names []string, isReal bool) {
	for _, h := range r.hosts {
		if h.component.Name == name {
			names, isReal = append(names, h.proxies[cluster].Lag.Resources()...), true
		}
	}
	return names, isReal
}
