// Package nodelifecycle reacts to Nodes that go quiet. It follows Kubernetes 1.34. The grace period is 50 seconds,
// and 40 in releases before 1.32.
//
// Modelled: conditions that turn Unknown; the not-ready, unreachable and unschedulable taints; marking pods as not
// ready; eviction by NoExecute taints, after tolerationSeconds, with the DisruptionTarget condition.
//
// Left out: zones, eviction rate limits and the pause when every Node is down; the pressure taints.
// Timers take the place of upstream's five-second poll, and a toleration counts from
// the taint's timeAdded, so that it survives a restart.
package nodelifecycle
