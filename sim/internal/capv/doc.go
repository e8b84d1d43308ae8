// Package capv is Cluster API Provider vSphere. It follows v1.5.3, and v1.5.6 where the session code differs.
//
// # What it models
//
// In govmomi mode (the TKG flavour), VSphereClusters, VSphereMachines and VSphereVMs: cloning a template, powering
// on, waiting for an address, and destroying. The VSphereCluster and VSphereVM controllers share a session cache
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
// The REST session and its keep-alive, credentials, thumbprints, placement, sizes, network devices, failure
// domains, cluster modules, resource policies, load balancers and webhooks. spec.server is only a name: every
// session goes to the world's vCenter. Upstream keys its cache by server, user and datacenter; there is one user
// and one datacenter here, so the key is the server.
//
// Upstream waits for vCenter's tasks and property updates. Here a clone takes 30 seconds of requeueing and then
// happens at once, and a booting VM is polled. Retries start at one second, and a controller does not react to
// its own status.
//
// # What is inferred
//
// Nothing. The control plane endpoint, which a user or a load balancer would supply, defaults to the address
// of the world's workload cluster.
package capv
