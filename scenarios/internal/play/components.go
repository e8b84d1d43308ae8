package play

import (
	"context"

	"github.com/vrepro/vrepro/scenarios/internal/format"
)

func (p *Player) componentStep(ctx context.Context, s format.ComponentSteps) error {
	switch {
	case s.Restart != nil:
		return p.world.Restart(ctx, *s.Restart)
	case s.Release != nil:
		return p.release(ctx, s.Release)
	case s.Link != nil:
		return p.world.VCenter().SetLink(s.Link.Client, s.Link.Condition)
	}
	return errNoAction
}

func (p *Player) release(ctx context.Context, releases format.Named) error {
	for _, entry := range releases {
		if err := p.world.SetRelease(ctx, entry.Name, entry.Value); err != nil {
			return err
		}
	}
	return nil
}
