package vcenter

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vmware/govmomi/vim25"

	"github.com/vrepro/vrepro/internal/sim/netfault"
	"github.com/vrepro/vrepro/internal/sim/vcenter/callfault"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
	"github.com/vrepro/vrepro/internal/sim/vcenter/wire"
	"github.com/vrepro/vrepro/internal/worldclock"
)

// Link is the network path between one client and the vCenter.
type Link struct {
	vcenter   *VCenter
	client    string
	scheduled bool
	address   string
	server    *http.Server
	// endCalls cancels the context of every request.
	endCalls      context.CancelFunc
	admitsProcess atomic.Bool
	requests      atomic.Pointer[worldclock.Requests]
	working       atomic.Int32

	mu         sync.Mutex
	conditions netfault.Conditions
	// changed is closed and replaced by every Set.
	changed    chan struct{}
	unmodelled []string
}

func newLink(v *VCenter, client string, scheduled bool) (*Link, error) {
	ctx, cancel := context.WithCancel(context.Background())
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		cancel()
		return nil, err
	}
	l := &Link{
		vcenter: v, client: client, scheduled: scheduled, address: listener.Addr().String(),
		endCalls: cancel, conditions: netfault.Conditions{}, changed: make(chan struct{}),
	}
	l.server = &http.Server{
		Handler:           http.HandlerFunc(l.serve),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          log.New(panicsOnly{}, "", 0),
		ReadHeaderTimeout: time.Minute,
	}
	go func() {
		_ = l.server.Serve(tls.NewListener(listener, &tls.Config{GetCertificate: l.certificate}))
	}()
	return l, nil
}

// URL is the SOAP endpoint, without credentials.
func (l *Link) URL() *url.URL { return &url.URL{Scheme: "https", Host: l.address, Path: vim25.Path} }

// Set changes how the link treats new and held requests.
func (l *Link) Set(condition netfault.Condition) { l.SetFor("", condition) }

// SetFor is Set for the requests of one of the client's controllers, or of all if the name is empty.
func (l *Link) SetFor(controller string, condition netfault.Condition) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conditions.Set(controller, condition)
	close(l.changed)
	l.changed = make(chan struct{})
}

// Condition returns the link's current condition.
func (l *Link) Condition() netfault.Condition {
	condition, _ := l.watch("")
	return condition
}

func (l *Link) watch(controller string) (netfault.Condition, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.conditions.Of(controller), l.changed
}

// caller names the controller whose request has come, if that matters.
func (l *Link) caller(s *server) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.conditions.Selective() {
		return ""
	}
	return s.options.Controller()
}

// take returns the condition that one request meets.
func (l *Link) take(controller string) netfault.Condition {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.conditions.Take(controller)
}

func (l *Link) close() {
	l.endCalls()
	_ = l.server.Close()
}

func (l *Link) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	s := l.vcenter.server.Load()
	if err != nil || s == nil {
		drop(w, r, netfault.Refuse)
		return
	}
	req := wire.Parse(r, body)
	req.Client, req.Target, req.Scheduled = l.client, s.backend.Target(req), l.scheduled
	req.HasPass, req.AdmitsProcess = s.access.ShowsPass(r), l.admitsProcess.Load()
	var waitsOn Scheduler
	if requests := l.requests.Load(); requests != nil && !req.HasPass {
		waitsOn = l.schedulerOf(s, req)
		requests.Note(r)
		defer requests.Note(r)
	}
	if !l.delay(s, req) {
		drop(w, r, netfault.Refuse)
		return
	}
	controller := l.caller(s)
	condition := l.take(controller)
	for ; condition == netfault.Hang; condition = l.take(controller) {
		s.report(req, string(netfault.Hang), inventory.Effects{})
		if !l.hold(r.Context(), l.schedulerOf(s, req), controller) {
			drop(w, r, netfault.Refuse)
			return
		}
	}
	switch condition {
	case netfault.Refuse, netfault.Reset:
		s.report(req, string(condition), inventory.Effects{})
		drop(w, r, condition)
	case netfault.Unavailable:
		s.report(req, string(condition), inventory.Effects{})
		w.WriteHeader(http.StatusServiceUnavailable)
	default:
		if !req.IsLongPoll() {
			l.working.Add(1)
			defer l.working.Add(-1)
		}
		if forward(w, s, req, condition, waitsOn); req.Unmodelled {
			l.noteUnmodelled(req.Method)
		}
	}
}

func forward(w http.ResponseWriter, s *server, req *wire.Request, condition netfault.Condition, waitsOn Scheduler) {
	reply, caused, err := s.serve(req, waitsOn)
	switch {
	case err != nil:
		drop(w, req.HTTP, netfault.Refuse)
	case condition == netfault.LoseReply || req.ReplyLost:
		s.report(req, string(netfault.LoseReply), caused)
		drop(w, req.HTTP, netfault.LoseReply)
	case req.Emptied:
		s.report(req, string(callfault.Empty), caused)
		send(w, reply)
	default:
		s.report(req, wire.Outcome(reply), caused)
		send(w, reply)
	}
}

// delay holds a call that a fault delays. It returns false if the caller left or the vCenter was closed.
func (l *Link) delay(s *server, req *wire.Request) bool {
	if !l.scheduled {
		return true
	}
	clock := l.schedulerOf(s, req)
	req.At = clock.Now()
	var planned *callfault.Active
	if s.locked(func() error { planned = s.faults.Take(req, callfault.Delay); return nil }) != nil || planned == nil {
		return true
	}
	due := req.At.Add(planned.Delay)
	s.report(req, string(callfault.Delay), inventory.Effects{})
	s.options.WakeAt(due)
	released := func() bool {
		return !clock.Now().Before(due) || planned.Cleared() || l.vcenter.server.Load() == nil
	}
	return clock.Hold(req.HTTP.Context(), released) && l.vcenter.server.Load() != nil
}

// hold waits until the link no longer hangs. It returns false if the caller left or the vCenter was closed.
func (l *Link) hold(request context.Context, scheduler Scheduler, controller string) bool {
	if l.scheduled {
		released := func() bool {
			condition, _ := l.watch(controller)
			return condition != netfault.Hang || l.vcenter.server.Load() == nil
		}
		return scheduler.Hold(request, released) && l.vcenter.server.Load() != nil
	}
	for {
		condition, changed := l.watch("")
		if condition != netfault.Hang {
			return true
		}
		select {
		case <-changed:
		case <-request.Done():
			return false
		}
	}
}
