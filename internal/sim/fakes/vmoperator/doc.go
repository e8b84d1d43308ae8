// Package vmoperator is the Supervisor's vm-operator, with the v1alpha1 API. Release 7.0u3 follows upstream as it
// was in December 2021. Release v1.8.1 differs only in when it needs an image.
//
// # What it models
//
//   - The image sync. A ContentSource's library is listed at start, when the source or its provider changes, and
//     every ten minutes. Items and VirtualMachineImages are matched by name, with no regard for the VMs that use them.
//   - VirtualMachines: the checks of class, image and binding, creation, power state, status and deletion. A VM is
//     powered on only when its volumes are attached. 7.0u3 needs the image in every reconcile but deletion, and
//     v1.8.1 only until the first boot.
//   - Volumes: a CnsNodeVmAttachment for each PVC volume, mirrored in status.volumes.
//   - The validating webhook. 7.0u3 fetches the image whenever the new object has a PVC volume; v1.8.1 never does.
//
// # What it leaves out
//
// The contents of images: a VM is created empty after 30 seconds of requeueing, and is told its image's name.
// Every image has hardware version 15, so v1.8.1's check of the VM's version is absent. Also absent are class
// bindings, sizes, networks, services, resource policies, probes, status.uniqueID, the mutating webhook and the
// rest of validation. Every transport hands the Secret's "value" to the guest in the same way. Upstream deploys
// a VM again if it vanishes from vCenter; here that is a choice which no release makes.
//
// # What is inferred
//
// That vSphere 7.0 U3 shipped the source of that date. That a VM's first-class disks outlive it is vSphere's
// behaviour, which the simulated vCenter lacks, so they are detached before the VM is destroyed.
package vmoperator
