package component

import (
	"context"

	"github.com/vrepro/vrepro/internal/sim/vsphere"
)

// ExpiredSession is the decision of a component that calls vCenter through [Env.Session].
func ExpiredSession() Decision {
	return Decision{Name: "expired-session", Doc: "What does it do when vCenter has ended its session?", Choices: []Choice{
		{Name: "login", Doc: "It logs in again, and repeats the call."},
		{Name: "keep", Doc: "It goes on with that session, so every call fails until it is restarted."},
	}}
}

// Session returns the connection's session, which renews its login as the component decides.
func (e *Env) Session(ctx context.Context, connection *vsphere.Connection) (*vsphere.Session, error) {
	session, err := connection.Session(ctx)
	if err == nil && e.Chooses("expired-session", "keep") {
		session = session.WithoutRenewal()
	}
	return session, err
}
