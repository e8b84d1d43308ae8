package play

import (
	"context"
	"time"

	"github.com/vrepro/vrepro/scenarios/internal/format"
	"github.com/vrepro/vrepro/sim"
)

func (p *Player) accessStep(_ context.Context, s format.AccessSteps) error {
	vcenter := p.world.VCenter()
	switch {
	case s.CallFault != nil:
		return vcenter.AddCallFault(callFault(*s.CallFault))
	case s.ClearCallFaults != nil:
		return vcenter.ClearCallFaults(s.ClearCallFaults.Name)
	case s.EndSessions != nil:
		vcenter.EndSessions()
		return nil
	}
	return errNoAction
}

func callFault(f format.CallFault) sim.CallFault {
	fault := sim.CallFault{
		Name: f.Name, Method: f.Method, Target: f.Target, Client: f.Client, Effect: f.Effect,
		Fault: f.Fault, Message: f.Message, Status: f.Status, Delay: time.Duration(f.Delay), Skip: f.Skip,
	}
	if f.Times != nil {
		fault.Times = *f.Times
	}
	if f.For != nil {
		fault.For = time.Duration(*f.For)
	}
	return fault
}
