package kube

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vrepro/vrepro/internal/sim/netfault"
)

// dialTimeout is client-go's. It sets no timeout on a request.
const dialTimeout = 30 * time.Second

// Process is the life of a component that uses a link.
type Process interface {
	Await(ctx context.Context, timeout time.Duration, condition func() bool) bool
	Exit()
	// Step names the running step, and Controller the queue that it works for.
	Step() string
	Controller() string
}

// Link is one component's way to the API server. It outlasts the component's restarts.
type Link struct {
	// afterOutage is the condition to which the link returns when its API server does.
	afterOutage netfault.Condition

	// AfterWrite, if set, is called in the writer's step with what each write has changed.
	AfterWrite func(writer Process, changes []Change)
	// BeforeWrite, if set, is asked before each write of a reconcile. It returns nil to let the write go.
	BeforeWrite func(Attempt) *Pause

	view       *Mirror
	server     *net.TCPAddr
	conditions netfault.Conditions
	watchers   []func() bool
	strikes    int
	informers
}

// Link returns the link of that name. Its errors name the API server by address.
func (m *Mirror) Link(name, address string) *Link {
	if m.links[name] == nil {
		l := &Link{server: &net.TCPAddr{IP: net.ParseIP(address), Port: 6443}, conditions: netfault.Conditions{}}
		l.informers = informers{lags: map[string]time.Duration{}, read: map[schema.GroupKind]bool{}, delayed: map[schema.GroupKind]int{}}
		l.view = &Mirror{follower: m.follower, link: l}
		m.links[name] = l
		l.Set(netfault.Healthy)
	}
	return m.links[name]
}

// Client is Mirror.Client through the link.
func (l *Link) Client(process Process, actor, fieldManager string) *Client {
	c := l.view.Client(actor, fieldManager)
	c.process = process
	return c
}

// Down reports whether the component is cut off.
func (l *Link) Down() bool { return l.Condition().Down() }

// Watched reports whether the component follows the cluster's changes.
func (l *Link) Watched() bool { return len(l.observers) > 0 }

// OnChange calls f after each Set, for as long as it returns true. f must not write or yield.
func (l *Link) OnChange(f func() bool) {
	l.watchers = append(l.watchers, f)
	l.strikeListeners()
}

// Strikes counts the requests that the link has failed, and the times that it has cut off somebody who was listening.
func (l *Link) Strikes() int { return l.strikes }

func (l *Link) strikeListeners() {
	if l.Down() && (l.Watched() || len(l.watchers) > 0) {
		l.strikes++
	}
}

// Set changes the condition. When the link comes back, its observers are told in order of all that they missed.
func (l *Link) Set(condition netfault.Condition) {
	l.conditions.Set("", l.unlessOut(condition))
	l.refresh()
	l.watchers = slices.DeleteFunc(l.watchers, func(f func() bool) bool { return !f() })
	l.strikeListeners()
}

// SetFor changes the condition for one controller's requests. The cache is the whole component's, and stays current.
func (l *Link) SetFor(controller string, condition netfault.Condition) {
	l.conditions.Set(controller, condition)
}

func (l *Link) observe(f func(Change)) (cancel func()) {
	forget := register(&l.observers, f)
	l.strikeListeners()
	stop := register(&l.view.observers, func(change Change) {
		if l.stale == nil {
			f(change)
		}
	})
	return func() { forget(); stop() }
}

// failure returns the error with which a request ends.
func (l *Link) failure(condition netfault.Condition) error {
	if l.view.outage != nil {
		return l.view.outage
	}
	switch condition {
	case netfault.Refuse:
		return &net.OpError{Op: "dial", Net: "tcp", Addr: l.server, Err: os.NewSyscallError("connect", syscall.ECONNREFUSED)}
	case netfault.Reset:
		return &net.OpError{Op: "read", Net: "tcp", Addr: l.server, Err: os.NewSyscallError("read", syscall.ECONNRESET)}
	case netfault.Hang:
		return &net.OpError{Op: "dial", Net: "tcp", Addr: l.server, Err: os.ErrDeadlineExceeded}
	case netfault.Unavailable:
		return apierrors.NewServiceUnavailable("the server is currently unable to handle the request")
	}
	return io.ErrUnexpectedEOF
}

// Unreachable returns why the client is cut off from its API server, or nil.
func (c *Client) Unreachable() error {
	if condition := c.condition(); condition.Down() {
		c.mirror.link.strikes++
		return c.mirror.link.failure(condition)
	}
	return nil
}

// condition is the one that the running step's requests meet.
func (c *Client) condition() netfault.Condition {
	switch l := c.mirror.link; {
	case l == nil:
		return netfault.Healthy
	case l.conditions.Selective():
		return l.conditions.Of(c.process.Controller())
	default:
		return l.Condition()
	}
}

// transmit sends a write over the client's link, and reports whether it was the reply that got lost.
func (c *Client) transmit(ctx context.Context, send func() error) (lost bool, err error) {
	if c.condition() == netfault.Healthy {
		return false, send()
	}
	l, controller := c.mirror.link, c.process.Controller()
	l.strikes++
	if l.conditions.Of(controller) == netfault.Hang {
		c.await(ctx, dialTimeout, func() bool { return l.conditions.Of(controller) != netfault.Hang })
		if ctx.Err() != nil {
			return false, context.Cause(ctx)
		}
	}
	met := l.conditions.Take(controller)
	c.mirror.meeting = met
	err = send()
	c.mirror.meeting = netfault.Healthy
	// The real address has a port that differs between equal runs.
	if failed, ok := errors.AsType[*url.Error](err); ok && errors.Is(err, errLink) {
		address, _ := url.Parse(failed.URL) // It was just printed from a URL.
		address.Host = l.server.String()
		err = &url.Error{Op: failed.Op, URL: address.String(), Err: l.failure(met)}
	}
	return met == netfault.LoseReply, err
}

var errLink = errors.New("the link failed")

// faultyTransport fails requests below client-go, which so words the errors itself.
type faultyTransport struct {
	next    http.RoundTripper
	meeting *netfault.Condition
}

func (t faultyTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	switch *t.meeting {
	case netfault.Refuse, netfault.Reset, netfault.Hang:
		return nil, errLink
	case netfault.Unavailable:
		return &http.Response{StatusCode: http.StatusServiceUnavailable, Header: http.Header{}, Body: http.NoBody, Request: request}, nil
	case netfault.LoseReply:
		if response, err := t.next.RoundTrip(request); err == nil {
			_ = response.Body.Close()
		}
		return nil, errLink
	}
	return t.next.RoundTrip(request)
}

// Condition returns how the link treats requests now.
func (l *Link) Condition() netfault.Condition { return l.conditions.Of("") }
