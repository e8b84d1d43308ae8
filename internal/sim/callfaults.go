package sim

import (
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/vcenter/callfault"
	"github.com/vrepro/vrepro/internal/suggest"
)

type (
	// CallFault spoils the vCenter calls that match it.
	CallFault = callfault.Spec
	// CallEffect is what it does to them.
	CallEffect = callfault.Effect
)

// The effects of a CallFault.
const (
	// CallFail answers with a fault, and does not carry the call out.
	CallFail CallEffect = callfault.Fail
	// CallFailTask starts the call's task, which fails and changes nothing.
	CallFailTask CallEffect = callfault.FailTask
	// CallSlowTask starts the call's task, which does its work only after a delay.
	CallSlowTask CallEffect = callfault.SlowTask
	// CallDelay holds a component's call in virtual time.
	CallDelay CallEffect = callfault.Delay
	// CallEmpty answers with success and no result.
	CallEmpty CallEffect = callfault.Empty
	// CallLoseReply carries the call out, and drops its reply.
	CallLoseReply CallEffect = callfault.LoseReply
)

// Operator is the vCenter client that a World's caller, detectors, fixes and a lab's govc all are.
const Operator = component.Operator

// CallEffects lists them all.
func CallEffects() []CallEffect {
	return []CallEffect{CallFail, CallFailTask, CallSlowTask, CallDelay, CallEmpty, CallLoseReply}
}

// CheckMethod returns an error, with a suggestion, unless a CallFault can have this Method.
func CheckMethod(pattern string) error { return callfault.CheckMethod(pattern) }

// CheckFault returns an error, with a suggestion, unless vSphere has a fault of this name.
func CheckFault(name string) error { return callfault.CheckFault(name) }

// AddCallFault starts a fault. Where several match a call, the oldest applies; a delay comes on top of it.
func (v *VCenter) AddCallFault(fault CallFault) error {
	if err := v.checkClient(fault.Client); err != nil {
		return err
	}
	if err := CheckMethod(fault.Method); err != nil {
		return err
	}
	if err := suggest.Check("effect", fault.Effect, CallEffects()); err != nil {
		return err
	}
	return v.VCenter.AddCallFault(fault)
}

func (v *VCenter) checkClient(name string) error {
	if name == "" || name == Operator {
		return nil
	}
	return v.world.checkComponent(name)
}
