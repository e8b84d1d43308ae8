package capv

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/go-logr/logr"
	"github.com/vmware/govmomi/session"
	"github.com/vmware/govmomi/vapi/rest"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/methods"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/engine"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
)

const keepAliveInterval = 5 * time.Minute

// sessionCache holds the process's logins.
type sessionCache struct {
	env *component.Env
	// endpoint has the manager's own account.
	endpoint vsphere.Endpoint
	// mu is held for all of getOrCreate, calls included. The keep-alive callbacks do not take it.
	mu      *engine.Mutex
	entries map[sessionKey]*cachedSession
	// clients includes those of dropped sessions, which a reconcile or a keep-alive may still be using.
	clients []*vim25.Client
	stopped bool
}

// sessionKey leaves out the thumbprint, so an object with a stale one can use the session of another.
type sessionKey struct{ server, datacenter, username, password string }

// cachedSession is a SOAP login and a REST login. Upstream needs the second for tags.
type cachedSession struct {
	*vsphere.Session
	manager *session.Manager
	tags    *rest.Client
	// tagsClosed ends the REST keep-alive.
	tagsClosed bool
	version    string
}

func newSessionCache(env *component.Env, endpoint vsphere.Endpoint) *sessionCache {
	c := &sessionCache{env: env, endpoint: endpoint, mu: env.NewMutex(), entries: map[sessionKey]*cachedSession{}}
	env.OnStop(func() {
		c.stopped = true
		for _, client := range c.clients {
			client.CloseIdleConnections()
		}
	})
	return c
}

// getOrCreate returns the cached session if vCenter says that it is active, and otherwise logs in afresh.
func (c *sessionCache) getOrCreate(ctx context.Context, server, datacenter string, endpoint vsphere.Endpoint) (*cachedSession, error) {
	c.mu.Lock()
	defer c.mu.Unlock()

	key := sessionKey{server: server, datacenter: datacenter, username: endpoint.Username}
	if c.env.Chooses("session-key", "with-password") {
		key.password = endpoint.Password
	}
	if cached, ok := c.entries[key]; ok {
		active := c.isActive(ctx, key, cached)
		if active {
			c.log(key).Info(worded(c.env, "found active cached vSphere client session", "Found active cached vSphere client session"))
		}
		if active || c.stopped {
			return cached, context.Cause(ctx)
		}
		c.discardInactive(ctx, key, cached)
	}
	created, err := c.login(ctx, key, endpoint)
	if err != nil {
		return nil, err
	}
	c.entries[key] = created
	c.log(key).Info(worded(c.env, "cached vSphere client session", "Created and cached vSphere client session"))
	return created, nil
}

func (c *sessionCache) isActive(ctx context.Context, key sessionKey, s *cachedSession) bool {
	if trusts := c.env.Chooses("session-check", "trust-cache"); trusts || c.env.Chooses("session-check", "always-log-in") {
		return trusts
	}
	active, err := c.isLoggedIn(ctx, s)
	if c.stopped {
		return false
	}
	if err != nil {
		c.log(key).Error(err, worded(c.env, "unable to check if vim session is active", "Failed to check if vim session is active"))
	}
	tags, err := s.tags.Session(ctx)
	if err != nil {
		c.log(key).Error(err, worded(c.env, "unable to check if rest session is active", "Failed to check if REST session is active"))
	}
	return active && tags != nil
}

func (c *sessionCache) isLoggedIn(ctx context.Context, s *cachedSession) (bool, error) {
	if c.env.Chooses("session-check", "session-is-active") {
		return s.manager.SessionIsActive(ctx)
	}
	current, err := s.manager.UserSession(ctx)
	return current != nil, err
}

func (c *sessionCache) login(ctx context.Context, key sessionKey, endpoint vsphere.Endpoint) (*cachedSession, error) {
	client, err := vsphere.Dial(ctx, endpoint)
	if err != nil {
		return nil, sessionError(c.env, "failed to create client", err)
	}
	s := &cachedSession{
		Session: vsphere.NewSession(client), manager: session.NewManager(client), tags: rest.NewClient(client),
		version: client.ServiceContent.About.Version,
	}
	keepsAlive := !c.env.Chooses("keep-alive", "none")
	if keepsAlive {
		client.RoundTripper = c.env.KeepAlive(client.RoundTripper, keepAliveInterval, func() error { return c.keepAlive(client, key, s) })
	}
	user := url.UserPassword(endpoint.Username, endpoint.Password)
	if err := s.manager.Login(ctx, user); err != nil {
		client.CloseIdleConnections()
		return nil, sessionError(c.env, "failed to create client: failed to login", err)
	}
	c.clients = append(c.clients, client)
	if err := s.tags.Login(ctx, user); err != nil {
		// A SOAP session that is abandoned keeps its keep-alive.
		if c.env.Chooses("dropped-session", "end-both") {
			c.log(key).Error(err, worded(c.env, "unable to get new Manager, will logout", "Failed to create tags manager, will logout"))
			c.logout(ctx, key, s, "error logging out of leading client session", "Failed to logout of leading client session")
			client.CloseIdleConnections()
		}
		stage := worded(c.env, "unable to create tags manager", "failed to create tags manager: failed to login REST client")
		return nil, sessionError(c.env, "failed to create tags manager", fmt.Errorf("%s: %w", stage, err))
	}
	if keepsAlive {
		c.env.Go("REST keep-alive", func(ctx context.Context) { c.keepTagsAlive(ctx, key, s) })
	}
	return s, nil
}

// keepAlive runs on the goroutine of govmomi's handler.
func (c *sessionCache) keepAlive(client *vim25.Client, key sessionKey, s *cachedSession) error {
	ctx := context.Background()
	_, err := methods.GetCurrentTime(ctx, client)
	if err == nil || c.stopped {
		return err
	}
	c.log(key).Error(err, worded(c.env, "failed to keep alive govmomi client", "Failed to keep alive govmomi client, Clearing the session now"))
	if c.env.Chooses("keep-alive", "clear-cache") {
		c.clearCache(ctx, key)
		return err
	}
	if c.env.Before(releaseNewWording) {
		c.log(key).Info("clearing the session")
	}
	if c.env.Chooses("keep-alive", "log-out") {
		c.logout(ctx, key, s, "failed to logout keepalive failed session", "Failed to logout keepalive failed session")
	}
	delete(c.entries, key)
	return err
}

// keepTagsAlive ends only with a REST logout or a failed call, so it outlives a session that the cache has dropped.
func (c *sessionCache) keepTagsAlive(ctx context.Context, key sessionKey, s *cachedSession) {
	for c.env.Sleep(ctx, keepAliveInterval) == nil && !s.tagsClosed {
		current, err := s.tags.Session(ctx)
		if err != nil {
			return
		}
		if current == nil {
			if c.env.Chooses("keep-alive", "clear-cache") {
				c.log(key).Info("rest client session expired, clearing cache")
				c.clearCache(ctx, key)
			} else {
				c.log(key).Info(worded(c.env, "rest client session expired, clearing session", "REST client session expired, clearing session"))
			}
			delete(c.entries, key)
			return
		}
	}
}

func (c *sessionCache) discardInactive(ctx context.Context, key sessionKey, inactive *cachedSession) {
	if c.env.Chooses("dropped-session", "end-both") {
		c.log(key).Info(worded(c.env, "logout the rest session because it is inactive", "Logout the REST session because it is inactive"))
		inactive.tagsClosed = true
		if err := inactive.tags.Logout(ctx); err != nil {
			c.log(key).Error(err, worded(c.env, "unable to logout rest session", "Failed to logout REST session"))
		} else {
			c.log(key).Info(worded(c.env, "logout rest session succeed", "Logout REST session succeed"))
		}
	}
	switch {
	case c.env.Chooses("dropped-session", "abandon"):
	case c.env.Chooses("keep-alive", "clear-cache"):
		c.clearCache(ctx, key)
	default:
		c.log(key).Info(worded(c.env, "logout the session because it is inactive", "Logout the session because it is inactive"))
		if c.logout(ctx, key, inactive, "unable to logout session", "Failed to logout session") {
			c.log(key).Info(worded(c.env, "logout session succeed", "Logout session succeed"))
		}
	}
	delete(c.entries, key)
}

// clearCache logs out, and only then forgets the session. A logout first stops the keep-alive handler, and waits
// for its callback to return.
func (c *sessionCache) clearCache(ctx context.Context, key sessionKey) {
	if cached, ok := c.entries[key]; ok {
		c.log(key).Info("performing session log out and clearing session")
		c.logout(ctx, key, cached, "unable to logout session", "Failed to logout session")
	}
	delete(c.entries, key)
}

// logout ends the SOAP session only. It logs a failure in the release's words.
func (c *sessionCache) logout(ctx context.Context, key sessionKey, s *cachedSession, older, newer string) (ended bool) {
	err := s.manager.Logout(ctx)
	if err != nil {
		c.log(key).Error(err, worded(c.env, older, newer))
	}
	return err == nil
}

func (c *sessionCache) log(key sessionKey) logr.Logger {
	log := c.env.Log.WithValues("server", key.server, "datacenter", key.datacenter)
	if c.env.Before(releaseNewWording) {
		return log.WithName("session")
	}
	return log
}
