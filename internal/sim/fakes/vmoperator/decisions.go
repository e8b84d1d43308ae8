package vmoperator

import "github.com/vrepro/vrepro/internal/sim/component"

func decisions() []component.Decision {
	return []component.Decision{
		{Name: "reconcile-needs-image", Doc: "For how long does a VirtualMachine's reconcile need its image?", Choices: []component.Choice{
			{Name: "until-boot", Doc: "Until the first boot."},
			{Name: "always", Doc: "In every reconcile but deletion.", Before: "v1.8.1"},
		}},
		{Name: "webhook-needs-image", Doc: "Does the validating webhook fetch a VirtualMachine's image?", Choices: []component.Choice{
			{Name: "never", Doc: "It does not."},
			{Name: "with-volumes", Doc: "It does at each write of one that has a PVC volume, and denies the write if the image is gone.", Before: "v1.8.1"},
		}},
		{Name: "library-error", Doc: "What does the image sync make of a library that it fails to list?", Choices: []component.Choice{
			{Name: "retry", Doc: "It keeps the images, and tries again."},
			{Name: "empty", Doc: "It takes the library for empty, and deletes every image."},
		}},
		{Name: "power-on", Doc: "When is a VM with volumes powered on?", Choices: []component.Choice{
			{Name: "after-volumes", Doc: "Once they are attached."},
			{Name: "at-once", Doc: "As soon as it exists, so the guest can boot without them."},
		}},
		{Name: "missing-vm", Doc: "What follows when a VirtualMachine's VM has vanished from vCenter?", Choices: []component.Choice{
			{Name: "report", Doc: "Its phase becomes Unknown."},
			{Name: "deploy-again", Doc: "A new VM is deployed under the same name."},
		}},
		{Name: "failed-deletion", Doc: "What does a VirtualMachine's deletion make of an error from vCenter?", Choices: []component.Choice{
			{Name: "retry", Doc: "It keeps the finalizer, and tries again."},
			{Name: "gone", Doc: "It takes the VM for gone, and leaves it behind."},
		}},
	}
}
