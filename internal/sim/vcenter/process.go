package vcenter

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
	"github.com/vmware/govmomi/vim25/xml"

	"github.com/vrepro/vrepro/internal/sim/vcenter/wire"
	"github.com/vrepro/vrepro/internal/worldclock"
)

// processPoll is how often a held call of a real process looks whether it may go on.
const processPoll = 20 * time.Millisecond

// AdmitProcess lets a real process use a component's link. Its calls meet the same faults, but wait outside the
// scheduler. It cannot be given the service account's cookie, so it shows the returned suffix after its password.
// requests is nil unless the process is on the world's clock.
func (l *Link) AdmitProcess(requests *worldclock.Requests) (passwordSuffix string) {
	l.requests.Store(requests)
	if !l.admitsProcess.Swap(true) {
		l.vcenter.OnNewCertificate(func() {
			// This closes the idle connections.
			l.server.SetKeepAlivesEnabled(false)
			l.server.SetKeepAlivesEnabled(true)
		})
	}
	return l.vcenter.PasswordSuffix()
}

// Busy reports whether vCenter is working on a call from the link. A held call and a long poll do not count.
func (l *Link) Busy() bool { return l.working.Load() > 0 }

// Unmodelled lists the methods that were called on the link, and that this vCenter does not have.
func (l *Link) Unmodelled() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.unmodelled)
}

func (l *Link) noteUnmodelled(method string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains(l.unmodelled, method) {
		l.unmodelled = append(l.unmodelled, method)
	}
}

// schedulerOf returns what makes a request wait.
func (l *Link) schedulerOf(s *server, req *wire.Request) Scheduler {
	if l.admitsProcess.Load() && !req.HasPass {
		return polling{s.options.Scheduler, l.requests.Load(), req.HTTP}
	}
	return s.options.Scheduler
}

// polling holds a call that comes from no step.
type polling struct {
	Scheduler
	requests *worldclock.Requests
	call     *http.Request
}

func (p polling) Hold(request context.Context, released func() bool) bool {
	defer p.requests.Hold(p.call, func(int) bool { return !released() })()
	for !released() {
		select {
		case <-time.After(processPoll):
		case <-request.Done():
			return false
		}
	}
	return true
}

// pollOnWorldClock asks vcsim for updates without waiting, and again after each change, so that it is known when the
// call has nothing to tell. Its time limit is in virtual time.
func (s *server) pollOnWorldClock(req *wire.Request, waitsOn Scheduler) (*wire.Reply, error) {
	method, err := simulator.UnmarshalBody(types.TypeFunc(), req.Body)
	if err != nil {
		return nil, err
	}
	call, due := method.Body.(*types.WaitForUpdatesEx), func() bool { return false }
	if call.Options = cmp.Or(call.Options, &types.WaitOptions{}); call.Options.MaxWaitSeconds != nil {
		end := req.At.Add(time.Duration(*call.Options.MaxWaitSeconds) * time.Second)
		due = func() bool { return !waitsOn.Now().Before(end) }
		s.options.WakeAt(end)
	}
	call.Options.MaxWaitSeconds = new(int32(0))
	if req.Body, err = xml.Marshal(soap.Envelope{Body: &methods.WaitForUpdatesExBody{Req: call}}); err != nil {
		return nil, err
	}
	for {
		answer, changed := httptest.NewRecorder(), s.backend.Watch()
		s.backend.ServeLongPoll(answer, req)
		if answer.Code != http.StatusOK || bytes.Contains(answer.Body.Bytes(), []byte("<returnval")) || due() {
			return answer, nil
		}
		if !waitsOn.Hold(req.HTTP.Context(), func() bool { return changed() || due() }) {
			return nil, cmp.Or(context.Cause(req.HTTP.Context()), context.Canceled)
		}
	}
}
