package vcenter

import (
	"github.com/vrepro/vrepro/internal/sim/vcenter/callfault"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

// takeSlowTask reports whether a fault slows the task of the call being served.
func (s *server) takeSlowTask() bool {
	fault := s.faults.Take(s.serving, callfault.SlowTask)
	if fault != nil {
		s.slowFor = fault.Delay
	}
	return fault != nil
}

func (s *server) finishLater(slow *inventory.SlowTask) {
	s.slowTasks++
	s.options.After(s.slowFor, func() {
		var caused inventory.Effects
		now := s.options.Scheduler.Now()
		_ = s.locked(func() error { // A closed vCenter finishes nothing.
			s.slowTasks--
			caused = s.backend.Finish(slow, now)
			return nil
		})
		s.reportEffects(caused)
	})
}
