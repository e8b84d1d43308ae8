package steps

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/suggest"
)

func raceSteps() Family {
	return Family{"Stale caches and races", []Kind{{"cacheLag", CacheLag{}}, {"pauseReconcile", PauseReconcile{}}}}
}

// CacheLag makes a component learn late of each change, its own writes included. Its cached reads and its watches lag
// together. Its writes and live reads do not, so a conflict is the API server's own. The lag outlasts restarts, but each
// start fills the cache afresh. It has struck once it has kept back a change to a kind that the component reads.
//
//	cacheLag: {component: capi, resource: machinesets, by: 30s}
//	cacheLag: {component: capi, by: 0s}
type CacheLag struct {
	// Component is the one whose cache lags. All its controllers share that.
	Component string `yaml:"component"`
	// In is management, workload, or a cluster's namespace/name. The default is all.
	In string `yaml:"in,omitempty"`
	// Resource is a plural name, such as machinesets. The default is all, which replaces the lags of single resources.
	Resource string `yaml:"resource,omitempty"`
	// By is the delay. 0s ends the lag, and the cache catches up at once.
	By Duration `yaml:"by"`
}

func (s CacheLag) check(c *Checker) {
	name, _ := sim.SplitTarget(s.Component)
	c.component("component", name)
	c.require("component", name == s.Component, "the controllers of a component share one cache, so name only "+name)
	c.in(s.In)
	c.resource("resource", cmp.Or(s.Resource, "pods"))
}

func (s CacheLag) canMiss() bool { return s.By > 0 }

func (s CacheLag) whyNotHosted() string { return clustersOwn(s.Component, s.In) }

func (s CacheLag) run(_ context.Context, r *Runner) error {
	lag := sim.CacheLag{In: s.In, Resource: s.Resource, By: time.Duration(s.By)}
	w := r.watch("none of the %s that %s reads changed meanwhile", cmp.Or(s.Resource, "objects"), s.Component)
	slot := fmt.Sprint("lag ", s.Component, " ", r.clusterKey(s.In), " ", s.Resource)
	w.counting(slot, func() int { return r.world.CacheLagStrikes(s.Component, lag) }).client = s.Component
	return r.world.SetCacheLag(s.Component, lag)
}

// PauseReconcile stops one reconcile between its reads and a write, while all others run on. The write then meets
// whatever they have done. The step does not wait: it lies in wait for the next reconcile that is about to make such a
// write. Events and dry runs do not count.
//
//	pauseReconcile: {component: capi/machineset, before: {resource: machines, verb: create}, for: 2m}
//	pauseReconcile: {component: capv/vspherevm}
type PauseReconcile struct {
	// Component is a component, or one of its controllers as component/controller.
	Component string `yaml:"component"`
	// Before picks the write. The default is the next.
	Before Attempt `yaml:"before,omitempty"`
	// For is how long the reconcile stands still. The default is until `resume`.
	For Duration `yaml:"for,omitempty"`
}

// Attempt matches writes that have yet to be sent. Each field narrows the match.
type Attempt struct {
	// In is management, workload, or a cluster's namespace/name.
	In string `yaml:"in,omitempty"`
	// Resource is a plural name, such as machines.
	Resource string `yaml:"resource,omitempty"`
	// Verb is what the controller asks for. A patch or an apply is an update.
	Verb string `yaml:"verb,omitempty" jsonschema:"enum=create,enum=update,enum=delete"`
	// Where is a CEL condition about self, the controller's own copy of the object.
	Where string `yaml:"where,omitempty"`
}

func (s PauseReconcile) check(c *Checker) {
	c.target("component", s.Component)
	c.path += ".before"
	c.in(s.Before.In)
	c.resource("resource", cmp.Or(s.Before.Resource, "pods"))
	c.require("resource", s.Before.Resource != "events", "recording an event does not hold up a reconcile")
	c.condition("where", cmp.Or(s.Before.Where, "true"), s.Before.Resource)
	c.check("verb", suggest.Check("verb", cmp.Or(s.Before.Verb, "update"), []string{"create", "update", "delete"}))
}

func (PauseReconcile) canMiss() bool { return true }

func (s PauseReconcile) whyNotHosted() string { return clustersOwn(s.Component, s.Before.In) }

func (s PauseReconcile) whyNotReal(component string) string {
	return when(componentOf(s.Component) == component, "a reconcile of a real "+component+" cannot be paused")
}

func (s PauseReconcile) run(_ context.Context, r *Runner) error {
	before := s.Before
	where, err := r.cel.CompileCondition(cmp.Or(before.Where, "true"))
	if err != nil {
		return err
	}
	in, w := r.clusterKey(before.In), r.watch("no reconcile of %s came to such a write", s.Component)
	w.client = componentOf(s.Component)
	return r.world.PauseReconcile(s.Component, sim.Pause{For: time.Duration(s.For), Struck: w.strike, Before: func(cluster string, write sim.Attempt) bool {
		return (in == "" || in == cluster) && (before.Verb == "" || before.Verb == write.Verb) &&
			(before.Resource == "" || before.Resource == write.Resource.Resource || before.Resource == write.Resource.String()) &&
			where.Selects(cluster, write.Object)
	}})
}

// target checks a component, or one of its controllers.
func (c *Checker) target(field, name string) { c.check(field, sim.CheckTarget(c.World.Flavour, name)) }

func componentOf(target string) string {
	name, _ := sim.SplitTarget(target)
	return name
}

func clustersOwn(target, in string) string {
	name := componentOf(target)
	return when(in == sim.Management && strings.HasPrefix(name, "kube-"), name+" is the cluster's own")
}
