package capv

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/go-logr/logr"
	"github.com/vmware/govmomi/session"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/methods"

	infrav1 "github.com/vrepro/vrepro/fixtures/api/capv"
	"github.com/vrepro/vrepro/internal/engine"
	"github.com/vrepro/vrepro/sim/internal/component"
	"github.com/vrepro/vrepro/sim/internal/vsphere"
)

const keepAliveInterval = 5 * time.Minute

// sessionCache holds the process's logins, by server.
type sessionCache struct {
	env      *component.Env
	endpoint vsphere.Endpoint
	// mu is held for all of getOrCreate, calls included. The keep-alive callback does not take it.
	mu      *engine.Mutex
	entries map[string]*cachedSession
	// clients includes those of dropped sessions, which a reconcile may still be using.
	clients []*vim25.Client
	stopped bool
}

type cachedSession struct {
	*vsphere.Session
	manager *session.Manager
	version string
}

func newSessionCache(env *component.Env, endpoint vsphere.Endpoint) *sessionCache {
	c := &sessionCache{env: env, endpoint: endpoint, mu: env.NewMutex(), entries: map[string]*cachedSession{}}
	env.OnStop(func() {
		c.stopped = true
		for _, client := range c.clients {
			client.CloseIdleConnections()
		}
	})
	return c
}

// forVM returns the session in which a VSphereVM is reconciled.
func (c *sessionCache) forVM(ctx context.Context, vm *infrav1.VSphereVM) (*cachedSession, error) {
	return c.getOrCreate(ctx, vm.Spec.Server)
}

// getOrCreate returns the cached session if vCenter says that it is active, and otherwise logs in afresh.
func (c *sessionCache) getOrCreate(ctx context.Context, server string) (*cachedSession, error) {
	c.mu.Lock()
	defer c.mu.Unlock()

	if cached, ok := c.entries[server]; ok {
		active, err := cached.manager.SessionIsActive(ctx)
		if active || c.stopped {
			return cached, err
		}
		if err != nil {
			c.log(server).Error(err, "unable to check if vim session is active")
		}
		c.discardInactive(ctx, server, cached)
	}
	created, err := c.login(ctx, server)
	if err != nil {
		return nil, fmt.Errorf("failed to create vCenter session: %w", err)
	}
	c.entries[server] = created
	return created, nil
}

func (c *sessionCache) login(ctx context.Context, server string) (*cachedSession, error) {
	client, err := vsphere.Dial(ctx, c.endpoint)
	if err != nil {
		return nil, err
	}
	client.RoundTripper = c.env.KeepAlive(client.RoundTripper, keepAliveInterval, func() error { return c.keepAlive(client, server) })
	manager := session.NewManager(client)
	if err := manager.Login(ctx, url.UserPassword(c.endpoint.Username, c.endpoint.Password)); err != nil {
		client.CloseIdleConnections()
		return nil, err
	}
	c.clients = append(c.clients, client)
	return &cachedSession{Session: vsphere.NewSession(client), manager: manager, version: client.ServiceContent.About.Version}, nil
}

// keepAlive runs on the goroutine of govmomi's handler.
func (c *sessionCache) keepAlive(client *vim25.Client, server string) error {
	ctx := context.Background()
	_, err := methods.GetCurrentTime(ctx, client)
	if err == nil || c.stopped {
		return err
	}
	c.log(server).Error(err, "failed to keep alive govmomi client")
	if c.env.Before(releaseDropInCallback) {
		c.clearCache(ctx, server)
		return err
	}
	c.log(server).Info("clearing the session")
	delete(c.entries, server)
	return err
}

func (c *sessionCache) discardInactive(ctx context.Context, server string, inactive *cachedSession) {
	if c.env.Before(releaseDropInCallback) {
		c.clearCache(ctx, server)
		return
	}
	c.log(server).Info("logout the session because it is inactive")
	c.logout(ctx, server, inactive)
	delete(c.entries, server)
}

// clearCache logs out, and only then forgets the session. A logout first stops the keep-alive handler, and waits
// for its callback to return.
func (c *sessionCache) clearCache(ctx context.Context, server string) {
	if cached, ok := c.entries[server]; ok {
		c.log(server).Info("performing session log out and clearing session")
		c.logout(ctx, server, cached)
	}
	delete(c.entries, server)
}

func (c *sessionCache) logout(ctx context.Context, server string, s *cachedSession) {
	if err := s.manager.Logout(ctx); err != nil {
		c.log(server).Error(err, "unable to logout session")
	}
}

func (c *sessionCache) log(server string) logr.Logger {
	return c.env.Log.WithName("session").WithValues("server", server)
}
