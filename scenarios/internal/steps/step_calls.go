package steps

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/suggest"
)

func callSteps() Family {
	return Family{"vCenter calls", []Kind{{"callFault", CallFault{}}, {"clearCallFaults", ClearCallFaults{}}}}
}

// CallFault spoils the vCenter calls that match it: some of them, for a while, or else until it is cleared. Where
// several faults match a call, the oldest applies, and a delay comes on top. `timeline.txt` in the artifacts shows what
// each component calls. The effects are:
//
//   - `fail` answers with the fault, or with the HTTP status. Nothing is done, and no task starts. NotAuthenticated
//     and 401 also end the session.
//   - `fail-task` starts the task, and fails it with the fault. Nothing is done.
//   - `slow-task` starts the task, which runs for `delay`, even if the fault is cleared, and only then does its work and
//     joins the history. Other tasks take no time.
//   - `delay` holds the call, and then carries it out, unless its caller has timed out.
//   - `empty` answers with success and no result. A client that remembers a VM reads it, and does not search again.
//   - `lose-reply` carries the call out, and closes the connection.
//
// For example:
//
//	callFault: {method: PowerOnVM_Task, target: shop-md-*, effect: fail-task, fault: InsufficientFailoverResourcesFault, name: full}
//	callFault: {method: CloneVM_Task, effect: slow-task, delay: 10m}
//	callFault: {method: CloneVM_Task, client: capv, effect: lose-reply, times: 1}
//	callFault: {method: POST /rest/com/vmware/cis/session, effect: fail, status: 503, for: 10m}
//	callFault: {method: "*", client: cloud-provider, effect: delay, delay: 90s}
type CallFault struct {
	// Method is a vSphere method such as PowerOnVM_Task, or a REST verb and path without identifiers. * and ? are wildcards.
	Method string `yaml:"method"`
	// Target is the name of what the call acts on, creates, searches for or reads, or the UUID or address that it
	// searches by, with wildcards. A clone has two: its template and the new VM.
	Target string `yaml:"target,omitempty"`
	// Client is a component, or operator. The default is every component.
	Client string `yaml:"client,omitempty"`
	// Effect is what becomes of the call.
	Effect sim.CallEffect `yaml:"effect" jsonschema:"enum=fail,enum=fail-task,enum=slow-task,enum=delay,enum=empty,enum=lose-reply"`
	// Fault is the vSphere fault of fail and fail-task, such as NoDiskSpace. The default is SystemError.
	Fault string `yaml:"fault,omitempty"`
	// Message replaces the fault's usual text.
	Message string `yaml:"message,omitempty"`
	// Status makes fail answer with this HTTP status, and no vSphere fault.
	Status int `yaml:"status,omitempty"`
	// Delay is how long the effect delay holds each call, or a slow task runs.
	Delay Duration `yaml:"delay,omitempty"`
	// Skip is how many matching calls pass first.
	Skip int `yaml:"skip,omitempty"`
	// Times is how many calls it spoils.
	Times *int `yaml:"times,omitempty"`
	// For is how long it lasts.
	For *Duration `yaml:"for,omitempty"`
	// Name lets clearCallFaults end it alone.
	Name string `yaml:"name,omitempty"`
}

func (f CallFault) check(c *Checker) {
	c.check("method", sim.CheckMethod(f.Method))
	c.vcenterClient(f.Client)
	if f.Fault != "" {
		c.check("fault", sim.CheckFault(f.Fault))
	}
	c.require("times", f.Times == nil || *f.Times > 0, `"times" must be at least 1; leave it out for no limit`)
	c.require("for", f.For == nil || *f.For > 0, `"for" must be longer than 0s; leave it out for no limit`)
	c.require("skip", f.Skip >= 0, `"skip" cannot be negative`)
	if !c.check("effect", suggest.Check("effect", f.Effect, sim.CallEffects())) {
		return
	}
	startsTask, isREST := strings.HasSuffix(f.Method, "_Task"), strings.Contains(f.Method, " ")
	mayStartTask, takesTime := startsTask || !isREST && strings.HasSuffix(f.Method, "*"), f.Effect == sim.CallDelay || f.Effect == sim.CallSlowTask
	c.require("effect", f.Effect != sim.CallFailTask || mayStartTask, f.Method+` starts no task; use the effect "fail"`)
	c.require("effect", f.Effect != sim.CallSlowTask || mayStartTask, f.Method+` starts no task; use the effect "delay"`)
	c.require("effect", f.Effect != sim.CallEmpty || !startsTask, f.Method+` returns a task, which cannot be empty; use the effect "fail-task"`)
	c.require("", f.Fault+f.Message == "" || f.Effect == sim.CallFail || f.Effect == sim.CallFailTask,
		`only the effects "fail" and "fail-task" take a "fault" or a "message"`)
	c.require("", takesTime == (f.Delay > 0), `the effect "delay" or "slow-task" and the field "delay" go together`)
	c.require("client", !takesTime || f.Client != sim.Operator, "the operator's calls take no virtual time, and cannot be delayed")
	if f.Status != 0 {
		c.require("status", f.Effect == sim.CallFail && f.Fault == "", `"status" goes with the effect "fail", and without a "fault"`)
		c.require("status", f.Status >= http.StatusBadRequest && http.StatusText(f.Status) != "", `"status" must be an HTTP error, such as 503`)
	}
}

func (CallFault) canMiss() bool { return true }

func (f CallFault) run(_ context.Context, r *Runner) error {
	if r.isReal(f.Client) {
		met := r.callMeets(f.Client, func(outcome string) bool { return outcome != "ok" })
		r.gate.faults = append(r.gate.faults, realFault{client: f.Client, step: r.step, met: met})
	}
	w := r.watch("")
	w.client, w.miss = f.Client, r.callsLike(f)
	return r.world.VCenter().AddCallFault(sim.CallFault{
		Name: f.Name, Method: f.Method, Target: f.Target, Client: f.Client, Effect: f.Effect, Fault: f.Fault, Message: f.Message, Status: f.Status,
		Delay: time.Duration(f.Delay), Skip: f.Skip, Times: ptr.Deref(f.Times, 0), For: time.Duration(ptr.Deref(f.For, 0)), Struck: w.strike,
	})
}

// callsLike tells of the calls that came closest to a fault.
func (r *Runner) callsLike(f CallFault) func() string {
	since := r.world.Now()
	return func() string {
		var near, others []string
		for _, e := range r.world.Timeline() {
			switch {
			case e.Verb != "call" && e.Verb != "task", e.At.Before(since):
			case e.Kind == f.Method:
				near = append(near, strings.TrimSpace(e.Actor+" "+e.Kind+" "+e.Name))
			case e.Actor == f.Client, f.Client == "" && e.Actor != sim.Operator:
				others = append(others, e.Kind)
			}
		}
		if len(near) == 0 {
			near = others
		}
		slices.Sort(near)
		return fmt.Sprintf("it spoilt no call; the closest since were %.600s", fmt.Sprintf("%q", slices.Compact(near)))
	}
}

// ClearCallFaults ends call faults, and releases the calls that they delay.
//
//	clearCallFaults: {name: full}
type ClearCallFaults struct {
	// Name is the one that callFault gave. The default is all of them.
	Name string `yaml:"name,omitempty"`
}

func (ClearCallFaults) check(*Checker) {}

func (s ClearCallFaults) run(_ context.Context, r *Runner) error {
	return r.world.VCenter().ClearCallFaults(s.Name)
}
