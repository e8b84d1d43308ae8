package component

import (
	"fmt"
	"time"
)

// Endpoint is the state of a workload cluster's control plane endpoint. The guests keep it. The zero value answers.
type Endpoint struct {
	// Expiries says, by node, when the certificate of its API server expires.
	Expiries map[string]time.Time

	outage    error
	since     time.Time
	observers []*func()
}

// Outage returns the error that every request meets, or nil.
func (e *Endpoint) Outage() error { return e.outage }

// LastAnswer returns when the outage began.
func (e *Endpoint) LastAnswer() time.Time { return e.since }

// Observe calls f when an outage begins, ends or gets another cause. f must not write or yield.
func (e *Endpoint) Observe(f func()) (cancel func()) { return observe(&e.observers, f) }

// SetOutage cuts every component off from the cluster's API server, or with nil lets them back.
func (c *Cluster) SetOutage(outage error, now time.Time) {
	e := &c.Endpoint
	if fmt.Sprint(outage) == fmt.Sprint(e.outage) {
		return
	}
	if e.outage == nil {
		e.since = now
	}
	e.outage = outage
	c.Mirror.SetOutage(outage)
	for _, observer := range e.observers {
		(*observer)()
	}
}

// ExpiredError is the outage of an endpoint whose certificate has expired.
type ExpiredError struct {
	NotAfter time.Time
	Now      func() time.Time
}

// Shown is the expiry for those whose clocks add offset. Until the world is published, its present may lie ahead of theirs.
func (e ExpiredError) Shown(offset time.Duration) time.Time {
	return time.Unix(min(e.NotAfter.Add(offset).Unix(), time.Now().Unix()-1), 0)
}

// Error is in the words of crypto/tls.
func (e ExpiredError) Error() string {
	return fmt.Sprintf("tls: failed to verify certificate: x509: certificate has expired or is not yet valid: current time %s is after %s",
		e.Now().Format(time.RFC3339), e.NotAfter.Format(time.RFC3339))
}
