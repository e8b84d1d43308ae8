// Package capv is Cluster API Provider vSphere. It follows v1.5.3, and later releases where they differ.
// The VSphereVM and VSphereMachine controllers were checked against source from around v1.6 and v1.8, and main.
//
// # What it models
//
// In govmomi mode (the TKG flavour), VSphereClusters, VSphereMachines and VSphereVMs.
//
// A VSphereVM's template is found by name, path or instance UUID, and its datacenter, folder, resource pool, network
// and datastore by govmomi's finder. Its VM is found by BIOS UUID, and before that is known by instance UUID or name.
// A refused call gives CloningFailed, PoweringOnFailed or DeletionFailed, and is retried with back-off. A failed task
// gives TaskFailure, and stays in taskRef until retryAfter, a minute later. A VM that cannot be found is a terminal
// failure before v1.8.0, and from then on only NotFoundByBIOSUUID. Deleting a VSphereVM destroys its VM, deletes the
// Node of that name and releases its claims. A VSphereVM whose VSphereMachine is gone is ignored.
//
// A device's ipAddrs, or else the address bound to its IPAddressClaim, is handed to the guest before it boots.
//
// A VSphereMachine overwrites its VSphereVM's clone spec. It mirrors that one's Ready condition until status.ready
// is set, and its terminal failure always.
//
// The VSphereCluster and VSphereVM controllers share a session cache
// under one mutex, and each session has govmomi's own keep-alive handler. When a keep-alive fails, v1.5.3 logs
// out from inside the handler's callback; v1.5.6 only forgets the session. No call has a timeout.
//
// In supervisor mode, VSphereClusters and VSphereMachines. Each VSphereMachine owns a vm-operator VirtualMachine
// and a PVC for each of its volumes. This mode never calls vCenter.
//
// Both modes honour a paused Cluster and the paused annotation.
//
// # What it leaves out
//
// The REST session and its keep-alive, credentials, thumbprints, sizes, NICs, linked clones, tags, soft power-off, failure
// domains, cluster modules, resource policies, load balancers and webhooks. spec.server is only a name: every
// session goes to the world's vCenter. Upstream keys its cache by server, user and datacenter; there is one user
// and one datacenter here, so the key is the server.
//
// Upstream waits for vCenter's tasks and property updates. Here a clone happens at once and is looked at 30 seconds
// later, and a booting VM is polled. Other tasks are read as soon as they start, so the conditions do not flicker
// between retries as upstream's do. Retries start at one second, and a controller does not react to its own status.
//
// Every release claims addresses, adds its finalizer, retries a failed clone and words a failed task as later ones
// do. A guest gets one static address, which must be in 127.0.0.0/8. A deleted VSphereMachine does not need its Machine.
//
// # What is inferred
//
// Nothing. The control plane endpoint, which a user or a load balancer would supply, defaults to the address
// of the world's workload cluster.
package capv
