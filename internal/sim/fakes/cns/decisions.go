package cns

import "github.com/vrepro/vrepro/internal/sim/component"

func decisions() []component.Decision {
	return []component.Decision{
		{Name: "missing-vm", Doc: "What does it make of a detach from a VM that vCenter does not have?", Choices: []component.Choice{
			{Name: "done", Doc: "The volume counts as detached."},
			{Name: "retry", Doc: "The detach fails, and the CnsNodeVmAttachment keeps its finalizer."},
		}},
		{Name: "detach-error", Doc: "What does it make of a detach that fails?", Choices: []component.Choice{
			{Name: "retry", Doc: "It tries again, with a back-off."},
			{Name: "done", Doc: "It lets the CnsNodeVmAttachment go, although the VM may have the disk."},
		}},
		{Name: "repeated-call", Doc: "Does it look at the VM's disks before an attach or a detach?", Choices: []component.Choice{
			{Name: "look-first", Doc: "It does, and succeeds if the work is done."},
			{Name: "act-blindly", Doc: "It does not, so the retry of a call whose reply was lost fails for ever."},
		}},
		{Name: "finalizer", Doc: "When does it put its finalizer on a CnsNodeVmAttachment?", Choices: []component.Choice{
			{Name: "before-attach", Doc: "Before it calls vCenter."},
			{Name: "after-attach", Doc: "Once vCenter has answered, so that a disk whose attach only seemed to fail is never detached."},
		}},
		component.ExpiredSession(),
	}
}
