package scenarios

import (
	"context"
	"slices"

	"github.com/vrepro/vrepro/scenarios/internal/play"
	"github.com/vrepro/vrepro/tools/evidence"
)

// Source returns the file that the scenario was read from.
func (s *Scenario) Source() []byte { return slices.Clone(s.source) }

// Collect reads the session's world as `vrepro collect` would read a customer's site.
func (s *Session) Collect(ctx context.Context) (*evidence.Evidence, error) {
	return play.Collect(ctx, s.World)
}
