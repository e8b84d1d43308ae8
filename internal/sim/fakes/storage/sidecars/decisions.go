package sidecars

import "github.com/vrepro/vrepro/internal/sim/component"

func decisions() []component.Decision {
	return []component.Decision{
		{Name: "attach-error", Doc: "What does the attacher make of an attach that fails?", Choices: []component.Choice{
			{Name: "retry", Doc: "It tries again, with a back-off."},
			{Name: "terminal", Doc: "It leaves the VolumeAttachment with its error."},
		}},
		{Name: "detach-error", Doc: "What does the attacher make of a detach that fails?", Choices: []component.Choice{
			{Name: "retry", Doc: "It tries again, with a back-off."},
			{Name: "done", Doc: "It lets the VolumeAttachment go, although the VM may have the disk."},
		}},
		{Name: "finalizer", Doc: "When does the attacher put its finalizer on a VolumeAttachment?", Choices: []component.Choice{
			{Name: "before-attach", Doc: "Before it calls the driver."},
			{Name: "after-attach", Doc: "Once the driver has answered, so that a disk whose attach only seemed to fail is never detached."},
		}},
		{Name: "missing-node", Doc: "How does the attacher detach from a Node that is gone?", Choices: []component.Choice{
			{Name: "annotation", Doc: "By the node ID that it noted on the VolumeAttachment."},
			{Name: "retry", Doc: "It fails without calling the driver, for ever."},
		}},
		{Name: "attached-volume", Doc: "What does the provisioner do with a released volume that still has a VolumeAttachment?", Choices: []component.Choice{
			{Name: "wait", Doc: "It waits for the detach."},
			{Name: "delete", Doc: "It asks the driver to delete the volume."},
		}},
	}
}
