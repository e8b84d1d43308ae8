package vcenter

import (
	"context"
	"time"
)

// processPoll is how often a held call of a real process looks whether it may go on.
const processPoll = 20 * time.Millisecond

// AdmitProcess lets a real process use a component's link. Its calls meet the same faults, but wait outside the
// scheduler. It cannot be given the cookie of [Link.Pass], so it shows the returned suffix after its password.
func (l *Link) AdmitProcess() (passwordSuffix string) {
	if !l.admitsProcess.Swap(true) {
		l.vcenter.OnNewCertificate(func() {
			// This closes the idle connections.
			l.server.SetKeepAlivesEnabled(false)
			l.server.SetKeepAlivesEnabled(true)
		})
	}
	return l.passwordSuffix()
}

func (l *Link) passwordSuffix() string { return "." + l.vcenter.pass }

// Busy reports whether vCenter is working on a call from the link. A held call and a long poll do not count.
func (l *Link) Busy() bool { return l.working.Load() > 0 }

// schedulerOf returns what makes a request wait.
func (l *Link) schedulerOf(b *backend, req *request) Scheduler {
	if l.admitsProcess.Load() && !req.hasPass {
		return polling{b.options.Scheduler}
	}
	return b.options.Scheduler
}

// polling holds a call that comes from no step.
type polling struct{ Scheduler }

func (polling) Hold(request context.Context, released func() bool) bool {
	for !released() {
		select {
		case <-time.After(processPoll):
		case <-request.Done():
			return false
		}
	}
	return true
}

// withoutPass takes a real process's suffix off a password, and reports whether the request has shown the pass in
// either way.
func (r *request) withoutPass(password string) (string, bool) {
	if cut := len(password) - len(r.passwordSuffix); r.passwordSuffix != "" && cut >= 0 && equalSecrets(password[cut:], r.passwordSuffix) {
		return password[:cut], true
	}
	return password, r.hasPass
}
