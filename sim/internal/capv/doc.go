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
// The account comes from the Secret in the VSphereCluster's identityRef, at every reconcile, or else from the
// bootstrap credentials that the manager read at its start. Each object's own thumbprint is pinned by govmomi, and
// an empty one trusts any certificate. A VSphereCluster without a session says VCenterUnreachable; a VSphereVM says nothing.
//
// The two controllers share a cache under one mutex, keyed by server, datacenter and user. An entry is a SOAP and a
// REST session, each with a keep-alive; the SOAP one is govmomi's own handler. No call has a timeout.
//
//   - v1.5.3 logs out from inside the handler's callback when a keep-alive fails. v1.5.6 only forgets the session.
//   - Before v1.8.5 the cache is checked with SessionIsActive, which needs a privilege. A dropped entry's REST
//     session is never ended, nor is the SOAP session when the REST login fails.
//   - v1.8.5 ends both, reads the current session instead, and has the password in its key. Its callback logs out again.
//   - v1.10.1 sends no keep-alives.
//
// Webhooks refuse changes to the specs of VSphereMachineTemplates, VSphereMachines and VSphereVMs, but for network
// devices, the provider ID, the BIOS UUID, the bootstrap reference and, from v1.7.0, a VSphereVM's thumbprint.
//
// In supervisor mode, VSphereClusters and VSphereMachines. Each VSphereMachine owns a vm-operator VirtualMachine
// and a PVC for each of its volumes. This mode never calls vCenter.
//
// Both modes honour a paused Cluster and the paused annotation.
//
// # What it leaves out
//
// VSphereClusterIdentity, the file format of the bootstrap credentials, owning the identity Secret, sizes, NICs, linked
// clones, tags, soft power-off, failure domains, cluster modules, resource policies, load balancers, defaulting
// webhooks, checks of new objects, and the logout in v1.8.5's REST keep-alive. spec.server is only a name: every
// session goes to the world's vCenter.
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
// The session check and the key changed some time before v1.8.5, and the log's wording some time before v1.10.1; each
// change is put at that release. The control plane endpoint, which a user or a load balancer would supply, defaults
// to the address of the world's workload cluster.
package capv
