// Package callfault spoils chosen calls to a simulated vCenter.
package callfault

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/vmware/govmomi/vim25/types"

	"github.com/vrepro/vrepro/internal/sim/vcenter/wire"
	"github.com/vrepro/vrepro/internal/suggest"
)

// Effect is what a fault does to a call.
type Effect string

// The effects of a fault.
const (
	// Fail answers with a fault, and does not carry the call out.
	Fail Effect = "fail"
	// FailTask starts the call's task, which fails and changes nothing.
	FailTask Effect = "fail-task"
	// SlowTask starts the call's task, which runs for a while and does its work at the end.
	SlowTask Effect = "slow-task"
	// Delay holds the call, and then carries it out if its caller still waits.
	Delay Effect = "delay"
	// Empty answers with success and no result, and does not carry the call out.
	Empty Effect = "empty"
	// LoseReply carries the call out, and closes the connection unanswered.
	LoseReply Effect = "lose-reply"
)

// Spec says which calls to spoil, and how.
type Spec struct {
	// Name lets it be cleared alone.
	Name string
	// Method is as in a wire.Request. In it and in Target, * stands for any text and ? for any character.
	Method string
	// Target is what the call acts on, creates, searches for or reads. Empty matches every call.
	Target string
	// Client names a link. Empty matches every component, and no outsider.
	Client string
	Effect Effect
	// Fault is the type of a vSphere fault, by default SystemError. Message replaces its usual text.
	Fault, Message string
	// Status makes Fail answer with this HTTP status, and no vSphere fault.
	Status int
	// Delay is how long that effect holds each call, or a SlowTask runs.
	Delay time.Duration
	// Skip is how many matching calls pass before it begins.
	Skip int
	// Times and For end it, whichever comes first. With neither, it lasts until it is cleared.
	Times int
	For   time.Duration
	// Struck, if set, is called on another goroutine for each call that it spoils. It must not use the vCenter.
	Struck func()
}

// Active is a Spec that has been started.
type Active struct {
	Spec
	method, target *regexp.Regexp
	since          time.Time
	matched        int
	cleared        atomic.Bool
}

// Cleared is safe for concurrent use, so that a delayed call can ask.
func (f *Active) Cleared() bool { return f.cleared.Load() }

// List has the faults of one vCenter, oldest first. It is not safe for concurrent use.
type List struct {
	// Subjects names what a call acts on, creates, searches for or reads.
	Subjects func(*wire.Request) []string

	faults []*Active
}

// Add starts a fault.
func (l *List) Add(fault Spec, now time.Time) error {
	if fault.Fault != "" {
		if err := CheckFault(fault.Fault); err != nil {
			return err
		}
	}
	l.faults = append(l.faults, &Active{Spec: fault, method: glob(fault.Method), target: glob(fault.Target), since: now})
	return nil
}

// Clear ends the faults of that name, or all if it is empty, and releases the calls that they delay.
func (l *List) Clear(name string) error {
	var names []string
	for _, fault := range l.faults {
		if fault.Name != "" {
			names = append(names, fault.Name)
		}
		fault.cleared.Store(name == "" || fault.Name == name)
	}
	if l.faults = slices.DeleteFunc(l.faults, (*Active).Cleared); name == "" {
		return nil
	}
	return suggest.Check("call fault", name, names)
}

func glob(pattern string) *regexp.Regexp {
	return regexp.MustCompile("^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "?"))) + "$")
}

// Take counts the call against the oldest fault that has one of the effects and applies to it.
func (l *List) Take(req *wire.Request, effects ...Effect) *Active {
	for _, fault := range l.faults {
		if !slices.Contains(effects, fault.Effect) || fault.over(req.At) || !fault.concerns(req) {
			continue
		}
		if fault.Target != "" && !slices.ContainsFunc(l.Subjects(req), fault.target.MatchString) {
			continue
		}
		if fault.matched++; fault.matched > fault.Skip {
			if fault.Struck != nil {
				fault.Struck()
			}
			return fault
		}
	}
	return nil
}

func (f *Active) over(now time.Time) bool {
	return f.Times > 0 && f.matched-f.Skip >= f.Times || f.For > 0 && now.Sub(f.since) >= f.For
}

func (f *Active) concerns(req *wire.Request) bool {
	return f.method.MatchString(req.Method) && (f.Client == req.Client || f.Client == "" && req.Scheduled)
}

// MethodFault returns the vSphere fault that it gives.
func (f *Active) MethodFault() types.BaseMethodFault {
	fault := newFault(f.faultName())
	fault.GetMethodFault().FaultMessage = []types.LocalizableMessage{{Key: "fault." + f.faultName() + ".summary", Message: f.text()}}
	return fault
}

func (f *Active) faultName() string { return cmp.Or(f.Fault, "SystemError") }

func (f *Active) text() string {
	return cmp.Or(f.Message, usualMessages()[f.faultName()], f.faultName())
}

// Answer reports whether a call fault has answered in vcsim's place.
func (l *List) Answer(answer *wire.Reply, req *wire.Request) bool {
	fault := l.Take(req, Fail, Empty, LoseReply)
	switch {
	case fault == nil:
		return false
	case fault.Effect == LoseReply:
		req.ReplyLost = true
		return false
	case fault.Effect == Empty && req.IsSOAP():
		req.Emptied = true
		wire.WriteEnvelope(answer, http.StatusOK, fmt.Sprintf(`<%sResponse xmlns="urn:vim25"/>`, req.Method))
	case fault.Effect == Empty:
		req.Emptied = true
		_, _ = io.WriteString(answer, `{"value":null}`)
	case !req.IsSOAP():
		wire.WriteRESTError(answer, cmp.Or(fault.Status, http.StatusInternalServerError), fault.text())
	case fault.Status != 0:
		http.Error(answer, fault.Message, fault.Status)
	default:
		wire.WriteFault(answer, fault.MethodFault(), fault.text())
	}
	return true
}
