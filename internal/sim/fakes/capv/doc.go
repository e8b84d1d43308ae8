// Package capv is Cluster API Provider vSphere. It follows v1.5.3, and later releases where they differ. The sessions
// were checked against the source of each listed release, and v1.17.0 against that of its last release candidate.
//
// # What it models
//
// This is what the built-in releases do. decisions.go has where they differ, and the other ways that a scenario can
// choose. Logs and errors are in the words of the release, which changed in v1.9.0.
//
// In govmomi mode (the TKG flavour), VSphereClusters, VSphereMachines and VSphereVMs.
//
// A VM is cloned with its bootstrap data, with the VSphereVM's UID as its instance UUID. It is then reconfigured with
// its metadata, and powered on. From v1.13.0 a VSphereVM gets its finalizer and the condition Paused before a session
// is taken, and status.v1beta2 repeats VMProvisioned, with no message for a failed task.
//
// A VSphereVM's template is found by name, path or instance UUID, and its datacenter, folder, resource pool, network
// and datastore by govmomi's finder. Its VM is found by BIOS UUID, and before that is known by instance UUID or name.
// A refused call gives CloningFailed, PoweringOnFailed or DeletionFailed, and is retried with back-off. A failed task
// gives TaskFailure, and stays in taskRef until retryAfter, a minute later. Each retry of a power-on shows PoweringOn.
// A VM that cannot be found is a terminal
// failure before v1.8.0, and from then on only NotFoundByBIOSUUID. Deleting a VSphereVM destroys its VM, deletes the
// Node of that name and releases its claims. A VSphereVM whose VSphereMachine is gone is ignored.
//
// A device's ipAddrs, or else the address bound to its IPAddressClaim, is in that metadata.
//
// A VSphereMachine overwrites its VSphereVM's clone spec. It mirrors that one's Ready condition until status.ready
// is set, and its terminal failure always.
//
// The account comes from the Secret in the VSphereCluster's identityRef, at every reconcile, or else from the
// bootstrap credentials that the manager read at its start. The VSphereCluster owns its Secret, with a finalizer.
// Each object's own thumbprint is pinned by govmomi, and
// an empty one trusts any certificate. A VSphereCluster without a session says VCenterUnreachable; a VSphereVM says nothing.
//
// The two controllers share a cache under one mutex, keyed by server, datacenter and user. An entry is a SOAP and a
// REST session, each with a keep-alive; the SOAP one is govmomi's own handler. No call has a timeout.
// decisions.go says which releases log out from inside the handler's callback when a keep-alive fails, and which check
// the cache with SessionIsActive. The older ones never end a dropped entry's REST session, nor the SOAP session when
// the REST login fails. From v1.10.1 there are no keep-alives.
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
// VSphereClusterIdentity, the file format of the bootstrap credentials, sizes, a NIC's settings, the first NIC's network, linked
// clones, tags, soft power-off, failure domains, cluster modules, resource policies, load balancers, defaulting
// webhooks, checks of new objects, and the logout in the REST keep-alive of the releases that log out. spec.server is only a name: every
// session goes to the world's vCenter.
//
// Upstream waits for vCenter's tasks and property updates. Here a clone happens at once and is looked at 30 seconds
// later, and a booting VM is polled. Other tasks are read as soon as they start, so PoweringOn lasts no time. The
// metadata of a running VM is never rewritten, as upstream does after an upgrade that words it anew. A failed task is retried after a minute, where upstream's back-off makes it about 100 seconds.
// Retries start at one second, and a controller does not react to its own status.
//
// Every release claims addresses, adds its finalizer, retries a failed clone or task and words a failed task as later
// ones do. Upstream's choices were after-clone for finalizer-added before v1.8.0, swallow for clone-error before
// v1.6.0, and no-requeue for failed-task before v1.13.0. v1.17.0 still heeds a terminal failure. A guest gets one static address, which must be in 127.0.0.0/8. A deleted VSphereMachine does not need its Machine.
//
// # What is inferred
//
// The metadata's later form, which came in v1.12.0, is put at v1.13.0. An empty control plane endpoint, which a user or
// a load balancer would fill in, defaults to the address of the world's workload cluster.
package capv
