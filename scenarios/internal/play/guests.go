package play

import (
	"context"

	"github.com/vrepro/vrepro/scenarios/internal/format"
)

func (p *Player) guestStep(ctx context.Context, s format.GuestSteps) error {
	return errNoAction
}
