package vcenter

import (
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/simulator/vpx"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

const (
	sessionTimeout    = 30 * time.Minute
	restSessionHeader = "vmware-api-session-id"
)

// sessionTable holds the virtual time at which each of vcsim's sessions was last used.
type sessionTable struct {
	mu       sync.Mutex
	lastUsed map[string]time.Time
}

func expired(lastUsed, now time.Time) bool { return now.Sub(lastUsed) >= sessionTimeout }

func (t *sessionTable) alive(now time.Time) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := 0
	for _, lastUsed := range t.lastUsed {
		if !expired(lastUsed, now) {
			n++
		}
	}
	return n
}

func (t *sessionTable) keys() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.lastUsed))
}

func (t *sessionTable) expiredKeys(now time.Time) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var keys []string
	for key, lastUsed := range t.lastUsed {
		if expired(lastUsed, now) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (t *sessionTable) touch(key string, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, ok := t.lastUsed[key]; ok {
		t.lastUsed[key] = now
	}
}

func (t *sessionTable) forget(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.lastUsed, key)
}

// keepOnly makes keys the table's content. Those that are new were last used now.
func (t *sessionTable) keepOnly(keys []string, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	next := make(map[string]time.Time, len(keys))
	for _, key := range keys {
		next[key] = now
		if lastUsed, ok := t.lastUsed[key]; ok {
			next[key] = lastUsed
		}
	}
	t.lastUsed = next
}

// admit does the session keeping that precedes a call. It turns away a login beyond the limit.
func (b *backend) admit(req *request, now time.Time) bool {
	b.endSessions(b.sessions.expiredKeys(now))
	b.sessions.touch(req.sessionKey(), now)
	return !req.isLogin() || b.sessionLimit <= 0 || b.sessions.alive(now) < b.sessionLimit
}

func (b *backend) endSessions(keys []string) {
	for _, key := range keys {
		b.registry.SessionManager().TerminateSession(b.admin, &types.TerminateSession{SessionId: []string{key}})
		delete(b.rest.sessions, key)
		b.sessions.forget(key)
	}
}

// syncSessions learns of logins and logouts.
func (b *backend) syncSessions(now time.Time) {
	keys := slices.Collect(maps.Keys(b.rest.sessions))
	// Only a session's own view of the manager has the list filled in.
	manager := b.admin.Session.Get(*vpx.ServiceContent.SessionManager).(*simulator.SessionManager)
	for _, session := range manager.SessionList {
		keys = append(keys, session.Key)
	}
	b.sessions.keepOnly(keys, now)
}

func (r *request) isLogin() bool {
	return r.method == "Login" || r.method == "CloneSession" || r.method == http.MethodPost+" "+restSessionPath
}

func (r *request) sessionKey() string {
	name := soap.SessionCookieName
	if !r.isSOAP() {
		name = restSessionHeader
		if key := r.http.Header.Get(name); key != "" {
			return key
		}
	}
	if cookie, err := r.http.Cookie(name); err == nil {
		return cookie.Value
	}
	return ""
}
