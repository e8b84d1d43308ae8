package vcenter

import (
	"time"

	"github.com/vrepro/vrepro/internal/sim/vcenter/callfault"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
	"github.com/vrepro/vrepro/internal/sim/vcenter/wire"
)

// AddCallFault starts a fault. Where several match a call, the oldest applies; a delay comes on top of it.
func (v *VCenter) AddCallFault(fault callfault.Spec) error {
	return v.locked(func(s *server) error { return s.faults.Add(fault, s.options.Scheduler.Now()) })
}

// ClearCallFaults ends the faults of that name, or all if it is empty.
func (v *VCenter) ClearCallFaults(name string) error {
	return v.locked(func(s *server) error { return s.faults.Clear(name) })
}

// Locked reports whether the service account is locked.
func (v *VCenter) Locked() bool {
	s := v.server.Load()
	return s != nil && v.LockedAt(s.options.Scheduler.Now())
}

// Sessions counts the live SOAP and REST sessions.
func (v *VCenter) Sessions() int { return v.SessionsOf("") }

// SessionsOf counts those of one client, or of all if it is empty.
func (v *VCenter) SessionsOf(client string) int {
	if s := v.server.Load(); s != nil {
		return v.SessionsAt(s.options.Scheduler.Now(), client)
	}
	return 0
}

// EndSessions logs every client out.
func (v *VCenter) EndSessions() { v.EndSessionsOf("", "") }

// EndSessionsOf ends one client's sessions on one API. An empty client or API stands for all.
func (v *VCenter) EndSessionsOf(client string, api wire.API) {
	_ = v.locked(func(s *server) error { // A closed vCenter has none.
		s.backend.EndSessions(v.DropSessions(client, api))
		return nil
	})
}

// Restart ends every session, and answers the components with 503 for a while.
func (v *VCenter) Restart(downFor time.Duration) {
	_ = v.locked(func(s *server) error {
		s.backend.EndSessions(v.DropSessions("", ""))
		s.downUntil = s.options.Scheduler.Now().Add(downFor)
		return nil
	})
}

// FailHost stops a host and the VMs on it. With failover they are restarted on another host.
func (v *VCenter) FailHost(name string, failover bool) error {
	return v.outage(func(b *inventory.Backend) error { return b.FailHost(name, failover) })
}

// RepairHost boots a failed host, whose VMs are then off.
func (v *VCenter) RepairHost(name string) error {
	return v.outage(func(b *inventory.Backend) error { return b.RepairHost(name) })
}

// SetDatastore puts a datastore in a state.
func (v *VCenter) SetDatastore(name string, state inventory.DatastoreState) error {
	return v.outage(func(b *inventory.Backend) error { return b.SetDatastore(name, state) })
}

// AddDatastore adds an empty datastore, which those hosts mount.
func (v *VCenter) AddDatastore(name string, hosts []string) error {
	return v.outage(func(b *inventory.Backend) error { return b.AddDatastore(name, hosts) })
}

// MountDatastore makes those hosts mount a datastore, and no other.
func (v *VCenter) MountDatastore(name string, hosts []string) error {
	return v.outage(func(b *inventory.Backend) error { return b.MountDatastore(name, hosts) })
}

// UnregisterBeforeDeleting says whether a volume whose disk cannot be deleted is unregistered all the same.
func (v *VCenter) UnregisterBeforeDeleting(does bool) error {
	return v.locked(func(s *server) error {
		s.backend.UnregisterBeforeDeleting(does)
		return nil
	})
}

// outage makes a change that no client asks for, and reports the VMs that it touches.
func (v *VCenter) outage(change func(*inventory.Backend) error) error {
	var changed []string
	var report func(string)
	err := v.locked(func(s *server) (err error) {
		report = s.options.OnVM
		changed, err = s.backend.Track(change)
		return err
	})
	for _, uuid := range changed {
		report(uuid)
	}
	return err
}
