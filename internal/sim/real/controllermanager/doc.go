// Package controllermanager is what a world adds to a real kube-controller-manager.
//
// On the world's clock that is only the Node Leases, which fake kubelets leave out.
//
// A binary keeps its timers on the wall clock, so a jump of the virtual clock does not move them. Each is handled in
// one of three ways:
//
//   - The grace period of a silent node is mostly spent in virtual time, during which its Lease is still renewed.
//   - A toleration that is too long to sit out is ended by the fake's eviction controller.
//   - For the rest, [Timers] tells the pacer not to jump.
package controllermanager

import "strings"

// ControllersFlag chooses the controllers that have a fake.
func ControllersFlag() string {
	controllers := []string{
		"daemonset", "deployment", "disruption", "garbage-collector", "namespace", "node-lifecycle",
		"persistentvolume-attach-detach", "persistentvolume-binder", "persistentvolume-protection",
		"persistentvolumeclaim-protection", "pod-garbage-collector", "replicaset", "statefulset", "taint-eviction",
	}
	return "--controllers=" + strings.Join(controllers, "-controller,") + "-controller"
}
