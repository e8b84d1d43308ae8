package vsphere

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"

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
}

// Dial returns a client that is not logged in, so that the caller can wrap its RoundTripper first.
func Dial(ctx context.Context, endpoint Endpoint) (*vim25.Client, error) {
	if endpoint.URL == nil {
		return nil, errors.New("the vCenter endpoint has no URL")
	}
	transport := soap.NewClient(endpoint.URL, false)
	transport.DefaultTransport().TLSClientConfig.RootCAs = endpoint.RootCAs
	client, err := vim25.NewClient(ctx, transport)
	if err != nil {
		transport.CloseIdleConnections()
		return nil, fmt.Errorf("connect to vCenter: %w", err)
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
