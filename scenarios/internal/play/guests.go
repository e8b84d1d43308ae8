package play

import (
	"context"

	"github.com/vrepro/vrepro/scenarios/internal/format"
)

func (p *Player) guestStep(_ context.Context, s format.GuestSteps) error {
	switch {
	case s.Guest != nil:
		fault := s.Guest.Fault()
		fault.Struck = p.trap.spring
		return p.world.InjectGuestFault(fault)
	case s.RerunCloudInit != nil:
		return p.world.RerunCloudInit(*s.RerunCloudInit)
	case s.RemoveEtcdMember != nil:
		return p.world.RemoveEtcdMember(*s.RemoveEtcdMember)
	}
	return errNoAction
}
