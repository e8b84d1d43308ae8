package sim

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/suggest"
)

// CacheLag says how late a component learns of changes.
type CacheLag struct {
	// In names one cluster. The default is all.
	In string
	// Resource is a plural name, such as "machinesets". That of your own kind has its group, as in "widgets.example.com".
	// The default is all, which replaces the lags of single resources.
	Resource string
	// By is the delay of each change. Zero ends the lag, and the cache catches up at once.
	By time.Duration
}

// SetCacheLag delays what a component reads from its cache, and the events of its watches. Its writes and live reads
// still meet the API server as it is. The lag outlasts restarts, but each start fills the cache afresh.
func (w *World) SetCacheLag(name string, lag CacheLag) error {
	clusters, err := w.clustersOr(lag.In)
	if err := errors.Join(err, w.checkComponent(name), w.checkResource(lag.Resource)); err != nil {
		return err
	}
	if lag.By < 0 {
		return errors.New("a lag cannot be negative")
	}
	for _, cluster := range clusters {
		cluster.Link(name, "").SetLag(lag.Resource, lag.By)
	}
	return nil
}

// CacheLagStrikes counts the changes that a lag has kept from a component, among the kinds that it reads.
func (w *World) CacheLagStrikes(name string, lag CacheLag) (count int) {
	clusters, _ := w.clustersOr(lag.In) // An unknown cluster has none.
	for _, cluster := range clusters {
		strikes, isReal := w.reals.LagStrikes(name, cluster, lag.Resource)
		if !isReal {
			strikes = cluster.Link(name, "").LagStrikes(lag.Resource)
		}
		count += strikes
	}
	return count
}

// CachedResources lists those that a component has read or watched in any cluster.
func (w *World) CachedResources(name string) (names []string) {
	for _, cluster := range w.bed.Clusters() {
		watched, isReal := w.reals.WatchedResources(name, cluster)
		if !isReal {
			watched = cluster.Link(name, "").Resources()
		}
		// A real program also watches kinds of its own, which a lag would have to name with their group.
		names = append(names, slices.DeleteFunc(watched, func(name string) bool { return isReal && w.checkResource(name) != nil })...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// clustersOr returns the cluster of a name, or all if that is empty.
func (w *World) clustersOr(name string) ([]*component.Cluster, error) {
	if name == "" {
		return w.bed.Clusters(), nil
	}
	cluster, err := w.cluster(name)
	if err != nil {
		return nil, err
	}
	return []*component.Cluster{cluster}, nil
}

// checkResource accepts any name that has a group, since its definition may not exist yet.
func (w *World) checkResource(name string) error {
	if name == "" || strings.Contains(name, ".") {
		return nil
	}
	var names []string
	for kind := range w.bed.Management.Mirror.Plane().Scheme.AllKnownTypes() {
		plural, _ := meta.UnsafeGuessKindToResource(kind)
		names = append(names, plural.Resource)
	}
	slices.Sort(names)
	return suggest.Check("resource", name, slices.Compact(names))
}

// Attempt is a write that a reconcile has yet to send.
type Attempt = kube.Attempt

// Pause says where a reconcile stops, and for how long.
type Pause struct {
	// Before picks the write, by its cluster's name and its content. The default is any. An Event is never picked.
	Before func(cluster string, write Attempt) bool
	// For is how long it lasts. The default is until Resume.
	For time.Duration
	// Struck, if set, is called when a reconcile stops.
	Struck func()
}

// pause is a Pause that has been asked for.
type pause struct {
	Pause
	component, controller string
	struck, over          bool
}

// PauseReconcile stops the next reconcile of a component, or of one controller, that is about to write. It has done its
// reading by then. All others run on, and its write then meets whatever they have done. PauseReconcile does not wait.
func (w *World) PauseReconcile(target string, wanted Pause) error {
	name, controller, err := w.checkTarget(target)
	if err != nil {
		return err
	}
	if wanted.For < 0 {
		return errors.New("a pause cannot be negative")
	}
	w.pauses = append(w.pauses, &pause{Pause: wanted, component: name, controller: controller})
	for _, cluster := range w.bed.Clusters() {
		cluster.Link(name, "").BeforeWrite = func(write Attempt) *kube.Pause { return w.takePause(name, cluster.Name(), write) }
	}
	return nil
}

func (w *World) takePause(name, cluster string, write Attempt) *kube.Pause {
	const forever = 100 * 365 * 24 * time.Hour
	for _, p := range w.pauses {
		if p.struck || p.component != name || !covers(p.controller, write.Controller) || write.Resource.Resource == "events" ||
			p.Before != nil && !p.Before(cluster, write) {
			continue
		}
		if p.struck = true; p.Struck != nil {
			p.Struck()
		}
		return &kube.Pause{For: cmp.Or(p.For, forever), Over: func() bool { return p.over }}
	}
	return nil
}

// endPauses also calls off those that are still to come.
func (w *World) endPauses(name, controller string) {
	w.pauses = slices.DeleteFunc(w.pauses, func(p *pause) bool {
		p.over = p.component == name && covers(controller, p.controller)
		return p.over
	})
}

// covers reports whether the controller part of a target, which is empty for a whole component, includes a controller.
func covers(target, controller string) bool { return target == "" || target == controller }
