// Package vanillacsi is the vSphere CSI controller of a cluster that talks to vCenter itself.
//
// # What it models
//
// A volume is a first-class disk with keepAfterDeleteVm, and its handle is the disk's ID. An attach adds a device to
// the node's VM, and a detach removes it. Whatever vCenter refuses comes back in upstream's wording. A call has
// 5 minutes. The releases differ in how they find a node's VM:
//
//	release   a node's ID    Node gone, VM there   VM gone
//	v2.0.0    its name       the detach fails      the detach fails
//	v2.7.0    its VM's UUID  the disk is detached  the volume counts as detached
//
// # Where it differs
//
// The driver calls the first-class disk methods of the vSphere API, where upstream asks vCenter's CNS service to. When it
// cannot log in at its start and exits, the sidecars end with it. Every release heeds a thumbprint, which upstream's
// do from v2.2.0. A fault is shown by its message, not as a dump of its fields.
//
// It leaves out the node plugin and CSINodes, the syncer, sizes, storage policies, topology, file volumes and
// the migration of in-tree volumes.
//
// # What is inferred
//
// That v2.7.0 is the first release with upstream's pull request 1879, which was merged in July 2022. The lookup and
// its errors in v2.0.0 follow the logs in upstream's issues.
package vanillacsi
