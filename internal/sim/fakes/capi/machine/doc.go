// Package machine is Cluster API's Machine controller. It follows v1.14.2.
//
// It models the adoption of a Machine's KubeadmConfig and infrastructure, the Node reference, the Node's labels,
// annotations and taints, phases, conditions, and deletion: pre-drain hooks, cordon and eviction, the wait for
// volumes, pre-terminate hooks, and then infrastructure, bootstrap configuration and Node.
//
// A drain skips mirror Pods, those of a DaemonSet that exists, and those labelled to be skipped, and honours the
// wait-completed label, disruption budgets and the drain timeout.
//
// Releases differ in their Decisions, and in the wording of the drain and the wait for volumes (v1.9.0). Every release
// counts VolumeAttachments in that wait, and looks again every 20 s, which upstream does from v1.9.0.
//
// It leaves out MachineDrainRules, in-place updates, spec.taints, failure domains, certificate expiry, a lost
// connection to the workload cluster, the Node deletion timeout, and events. Nothing is inferred.
package machine
