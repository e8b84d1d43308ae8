package steps

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/vrepro/vrepro/internal/config"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/suggest"
)

func componentSteps() Family {
	return Family{"Controllers", []Kind{{"restart", Restart("")}, {"release", Release{}}, {"hold", Hold("")}, {"resume", Resume("")}, {"crash", Crash{}}}}
}

// Restart replaces a component's pod, and waits for the new one. The component loses its memory.
//
//	restart: vm-operator
type Restart string

func (s Restart) check(c *Checker) { c.component("", string(s)) }

func (s Restart) run(ctx context.Context, r *Runner) error { return r.world.Restart(ctx, string(s)) }

// Release restarts components on other releases, in order.
//
//	release: {vm-operator: v1.8.1}
type Release struct{ config.Map[string] }

func (s Release) check(c *Checker) {
	for _, entry := range s.Map {
		c.check(entry.Name, sim.CheckRelease(c.World, entry.Name, entry.Value))
	}
}

func (s Release) run(ctx context.Context, r *Runner) error {
	for _, entry := range s.Map {
		if err := r.takeOverAt(ctx, entry.Name, entry.Value); err != nil {
			return err
		}
		if err := r.world.SetRelease(ctx, entry.Name, entry.Value); err != nil {
			return err
		}
	}
	return nil
}

// Selects returns the release to which the step moves a component, or "".
func (s Step) Selects(component string) string {
	release, _ := s.Action.(Release)
	for _, entry := range release.Map {
		if entry.Name == component {
			return entry.Value
		}
	}
	return ""
}

// Hold suspends a component until it is resumed or restarted. It keeps its memory, its pod stays Ready, and its webhooks answer.
// component/controller suspends only [that controller](#the-controllers-of-a-component).
//
//	hold: capv
//	hold: capi/machineset
type Hold string

func (s Hold) check(c *Checker) { c.target("", string(s)) }

func (s Hold) whyNotReal(component string) string {
	return when(componentOf(string(s)) == component, "a real "+component+" cannot be held while its webhooks answer")
}

func (s Hold) run(_ context.Context, r *Runner) error { return r.world.Hold(string(s)) }

// Resume ends the hold and the paused reconciles of a component or controller, and calls off its pauses and crashes
// still to come. A component's include those of its controllers.
//
//	resume: capv
type Resume string

func (s Resume) check(c *Checker) { c.target("", string(s)) }

func (s Resume) run(_ context.Context, r *Runner) error { return r.world.Resume(string(s)) }

// Crash ends a component's process, now or just after a write, and does not wait. The container stays in
// CrashLoopBackOff, from 10s doubling to 5m, and restarts with no memory.
//
//	crash: {component: capv, times: 5}
//	crash: {component: capv, afterWrite: {resource: vspherevms, verb: update, where: has(self.status.taskRef), nth: 1}}
type Crash struct {
	// Component is the one that crashes. With component/controller the whole process still ends, but after a write of
	// that controller: by default its next.
	Component string `yaml:"component"`
	// AfterWrite waits for a write of the component's, which lands. The default is to crash now.
	AfterWrite *Write `yaml:"afterWrite,omitempty"`
	// Times is how many lives in a row end so. The default is 1.
	Times int `yaml:"times,omitempty"`
}

// Write matches writes. Each field narrows the match.
type Write struct {
	// In is management, workload, or a cluster's namespace/name.
	In string `yaml:"in,omitempty"`
	// Resource is a plural name, such as machines.
	Resource string `yaml:"resource,omitempty"`
	// Verb is what became of the object. Deleting one that has finalizers is an update.
	Verb string `yaml:"verb,omitempty" jsonschema:"enum=create,enum=update,enum=remove"`
	// Where is a CEL condition about self, the object as written.
	Where string `yaml:"where,omitempty"`
	// Nth takes the matching write of this number, counted afresh in each life. The default is 1.
	Nth int `yaml:"nth,omitempty"`
}

func (s Crash) check(c *Checker) {
	c.target("component", s.Component)
	c.require("times", s.Times >= 0, "times cannot be negative")
	if write := s.AfterWrite; write != nil {
		c.path += ".afterWrite"
		c.in(write.In)
		c.resource("resource", cmp.Or(write.Resource, "pods"))
		c.condition("where", cmp.Or(write.Where, "true"), write.Resource)
		c.check("verb", suggest.Check("verb", cmp.Or(write.Verb, "update"), []string{"create", "update", "remove"}))
		c.require("nth", write.Nth >= 0, "nth cannot be negative")
	}
}

func (s Crash) canMiss() bool { return s.AfterWrite != nil || componentOf(s.Component) != s.Component }

func (s Crash) whyNotReal(component string) string {
	return when(componentOf(s.Component) == component && s.Component != component, "the controllers of a real "+component+" cannot be told apart")
}

func (s Crash) whyNotOnWallClock(component string) string {
	return when(s.Component == component && s.canMiss(), "a real "+component+" on the wall clock cannot be stopped exactly after one write")
}

func (s Crash) run(_ context.Context, r *Runner) error {
	write := cmp.Or(s.AfterWrite, &Write{})
	if !s.canMiss() {
		return r.world.Crash(s.Component, sim.Crash{Times: s.Times})
	}
	where, err := r.cel.CompileCondition(cmp.Or(write.Where, "true"))
	if err != nil {
		return err
	}
	in, w := r.clusterKey(write.In), r.watch("%s made no such write, or too few", s.Component)
	w.client = componentOf(s.Component)
	return r.world.Crash(s.Component, sim.Crash{Times: s.Times, Nth: write.Nth, Struck: w.strike, After: func(e sim.Event) bool {
		object := &unstructured.Unstructured{Object: e.After}
		if e.After == nil {
			object.Object = e.Before
		}
		return (in == "" || in == e.Where) && (write.Verb == "" || write.Verb == e.Verb) &&
			(write.Resource == "" || r.isOf(e.Where, object, write.Resource)) && where.Selects(e.Where, object.Object)
	}})
}
