package main

import (
	"context"
	"errors"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vmware/govmomi/session"
	"github.com/vmware/govmomi/session/keepalive"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/soap"
	"k8s.io/klog/v2"
)

// login is one vCenter session.
type login struct {
	client  *vim25.Client
	manager *session.Manager
}

// sessionCache keeps one session with one vCenter.
type sessionCache struct {
	account struct {
		Username string `json:"username"`
		Password string `json:"password"`
	}
	keepAlive bool
	interval  time.Duration

	// mu lets one reconcile at a time check or replace the session.
	mu      sync.Mutex
	current atomic.Pointer[login]
	used    atomic.Bool
}

// tried fails until the first attempt to log in has ended.
func (c *sessionCache) tried() error {
	if !c.used.Load() {
		return errors.New("no login has been tried")
	}
	return nil
}

// get returns the cached session if vCenter says that it is active, and otherwise logs in again.
func (c *sessionCache) get(ctx context.Context, server, thumbprint string) (*vim25.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.used.Store(true)
	if cached := c.current.Load(); cached != nil {
		active, err := cached.manager.SessionIsActive(ctx)
		if active {
			return cached.client, nil
		}
		klog.ErrorS(err, "unable to check if vim session is active")
		c.logOut(ctx, cached)
	}
	created, err := c.logIn(ctx, server, thumbprint)
	if err != nil {
		return nil, err
	}
	c.current.Store(created)
	return created.client, nil
}

func (c *sessionCache) logIn(ctx context.Context, server, thumbprint string) (*login, error) {
	address, err := soap.ParseURL(server)
	if err != nil {
		return nil, err
	}
	transport := soap.NewClient(address, false)
	transport.SetThumbprint(address.Host, thumbprint)
	client, err := vim25.NewClient(ctx, transport)
	if err != nil {
		return nil, err
	}
	l := &login{client, session.NewManager(client)}
	if c.keepAlive {
		client.RoundTripper = keepalive.NewHandlerSOAP(transport, c.interval, func() error {
			_, err := methods.GetCurrentTime(context.Background(), transport)
			if err != nil {
				klog.ErrorS(err, "failed to keep alive govmomi client")
				c.keepAliveFailed(l)
			}
			return err
		})
	}
	return l, l.manager.Login(ctx, url.UserPassword(c.account.Username, c.account.Password))
}

// logOut ends a session, and then forgets it. A logout first stops the keep-alive handler, and waits for its
// callback to return.
func (c *sessionCache) logOut(ctx context.Context, l *login) {
	klog.InfoS("performing session log out and clearing session")
	if err := l.manager.Logout(ctx); err != nil {
		klog.ErrorS(err, "unable to logout session")
	}
	c.current.CompareAndSwap(l, nil)
}
