// Package daemonset runs DaemonSets. It follows Kubernetes 1.34.
//
// Modelled: one pod on each Node that its selector, affinity and tolerations allow; the tolerations that every
// daemon gets; rolling updates with maxUnavailable, and OnDelete; minReadySeconds; the status.
//
// Left out: events, the revision history limit, and maxSurge, for which one pod at a time is replaced in place.
// Pods are created on their Node, as before Kubernetes 1.12, which saves the scheduler's write. The status waits five
// seconds for a new pod, which saves another.
package daemonset
