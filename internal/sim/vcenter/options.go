package vcenter

import (
	"context"
	"crypto/tls"
	"time"

	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

// Scheduler is what a vCenter needs from the engine.
type Scheduler interface {
	// Now is the virtual time.
	Now() time.Time
	// Hold yields the running step, whose request this is, until released reports true. It returns false if the
	// caller gave up or was stopped first.
	Hold(request context.Context, released func() bool) bool
}

// Options configure a vCenter. The callbacks run before the call that caused them is answered, in a fixed
// order, with no vCenter lock held.
type Options struct {
	Inventory inventory.Inventory
	Scheduler Scheduler
	// Password is the administrator's.
	Password string
	// Certificate is the first of every link. The default is a new one.
	Certificate tls.Certificate
	// Dir is an existing directory for the datastore's files.
	Dir string
	// Publish turns a virtual time into the time that outsiders see.
	Publish func(virtual time.Time) time.Time
	// WakeAt asks for the clock to stop at a time, when a delayed call is due.
	WakeAt func(time.Time)
	// After calls a function on the scheduler once a time has passed. Only slow tasks need it.
	After func(time.Duration, func())
	// Controller names the one whose step is running. Only Link.SetFor needs it.
	Controller func() string

	OnCall func(Call)
	OnTask func(inventory.Task)
	// OnVM is told the BIOS UUID of a VM that was created, changed or destroyed.
	OnVM func(uuid string)
}
