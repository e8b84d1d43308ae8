package vsphere

import (
	"context"
	"crypto/x509"
	"errors"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/vmware/govmomi/session"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/soap"
)

var errClosed = errors.New("the connection to vCenter is closed")

// Endpoint says where a vCenter is and how to log in.
type Endpoint struct {
	URL                *url.URL
	Username, Password string
	RootCAs            *x509.CertPool
	// Thumbprint is accepted of a certificate that RootCAs do not vouch for. Insecure accepts any.
	Thumbprint string
	Insecure   bool

	// The rest is set for components only.

	// Pass goes with every request.
	Pass *http.Cookie
	// Now is the clock by which certificates expire.
	Now func() time.Time
	// OnDial is given the way to close each new client's connections.
	OnDial func(hangUp func())
}

// Pinned trusts the one certificate with the thumbprint. With none it trusts any, as CAPV does.
func (e Endpoint) Pinned(thumbprint string) Endpoint {
	e.RootCAs, e.Thumbprint, e.Insecure = x509.NewCertPool(), thumbprint, thumbprint == ""
	return e
}

// Dial returns a client that is not logged in, so that the caller can wrap its RoundTripper first. Its errors are
// govmomi's own, which upstream's programs quote.
func Dial(ctx context.Context, endpoint Endpoint) (*vim25.Client, error) {
	if endpoint.URL == nil {
		return nil, errors.New("the vCenter endpoint has no URL")
	}
	transport := soap.NewClient(endpoint.URL, endpoint.Insecure)
	transport.SetThumbprint(endpoint.URL.Host, endpoint.Thumbprint)
	config := transport.DefaultTransport().TLSClientConfig
	config.RootCAs, config.Time = endpoint.RootCAs, endpoint.Now
	if endpoint.Pass != nil {
		transport.Jar.SetCookies(endpoint.URL, []*http.Cookie{endpoint.Pass})
	}
	client, err := vim25.NewClient(ctx, transport)
	if err == nil && client.ServiceContent.SessionManager == nil {
		err = errors.New("its service content is empty")
	}
	if err != nil {
		transport.CloseIdleConnections()
		return nil, err
	}
	if endpoint.OnDial != nil {
		endpoint.OnDial(transport.CloseIdleConnections)
	}
	return client, nil
}

// Connection logs in when it is first needed and whenever vCenter has forgotten it. It sends no keep-alives.
type Connection struct {
	endpoint Endpoint
	session  atomic.Pointer[Session]
	closed   atomic.Bool
}

// NewConnection makes no call.
func NewConnection(endpoint Endpoint) *Connection { return &Connection{endpoint: endpoint} }

// Session makes no call once it has succeeded. If the login has expired, the session's next call renews it.
func (c *Connection) Session(ctx context.Context) (*Session, error) {
	if c.closed.Load() {
		return nil, errClosed
	}
	if s := c.session.Load(); s != nil {
		return s, nil
	}
	client, err := Dial(ctx, c.endpoint)
	if err != nil {
		return nil, err
	}
	s := NewSession(client)
	s.user = url.UserPassword(c.endpoint.Username, c.endpoint.Password)
	if err := s.login(ctx); err != nil {
		client.CloseIdleConnections()
		return nil, err
	}
	if !c.session.CompareAndSwap(nil, s) {
		// Another caller was quicker. If the logout fails, the spare session expires.
		_ = session.NewManager(client).Logout(ctx)
		client.CloseIdleConnections()
	}
	return c.session.Load(), nil
}

// Close releases the sockets. Like a process that is killed it makes no call, and leaves its sessions to expire.
func (c *Connection) Close() {
	c.closed.Store(true)
	if s := c.session.Load(); s != nil {
		s.client.CloseIdleConnections()
	}
}
