// Package vanillacsi is the vSphere CSI controller of a cluster that talks to vCenter itself.
//
// # What it models
//
// A volume is a first-class disk with keepAfterDeleteVm, and its handle is the disk's ID. An attach adds a device to
// the node's VM, and a detach removes it. Whatever vCenter refuses comes back in upstream's wording. A call has
// 5 minutes. The releases differ in how they find a node's VM:
//
//	release   a node's ID    Node gone, VM there   VM gone
//	v1.0.1    its name       the detach fails      the detach fails
//	v2.0.0    its name       the detach fails      the detach fails
//	v2.7.0    its VM's UUID  the disk is detached  the volume counts as detached
//
// The first two keep each Node's providerID in a cache, and find no VM for a Node that has none. They make no volume until
// they know one VM, and v1.0.1 misses a providerID that comes after the Node. As in upstream's manifests, the pod does not
// tolerate the uninitialized taint.
//
// # Where it differs
//
// The driver calls the first-class disk methods of the vSphere API, where upstream asks vCenter's CNS service to. When it
// cannot log in at its start and exits, the sidecars end with it. Every release heeds a thumbprint, which upstream's
// do from v2.2.0. A fault is shown by its message, not as a dump of its fields.
//
// The cache takes a Node with a providerID to have a VM, where upstream asks vCenter at once. A StorageClass's datastoreurl ends
// in a datastore's name, and need not be one that all nodes share. The kubelet stands in for the node plugin.
//
// It leaves out CSINodes, the syncer, sizes, storage policies, topology, file volumes and the migration of in-tree volumes.
package vanillacsi
