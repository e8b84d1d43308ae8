package play

import (
	"context"

	"github.com/vrepro/vrepro/scenarios/internal/format"
)

func (p *Player) accessStep(ctx context.Context, s format.AccessSteps) error {
	switch {
	case s.EndSessions != nil:
		p.world.VCenter().EndSessions()
		return nil
	}
	return errNoAction
}
