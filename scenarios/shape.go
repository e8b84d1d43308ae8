package scenarios

import (
	"cmp"

	"github.com/vrepro/vrepro/fixtures"
)

// Shape is the healthy world of the arms that set no parameters of their own. It must not be changed.
func (s *Scenario) Shape() fixtures.World { return s.parsed.World }

// Seed is the one that the file names, or else 1. It is for RunOptions.
func (s *Scenario) Seed() uint64 { return cmp.Or(s.parsed.Seed, 1) }
