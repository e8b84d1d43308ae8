// Package kubelet is one node's kubelet. It follows Kubernetes 1.34.
//
// Modelled: registration, once at each start; the heartbeat; the Node's conditions, addresses and volumesInUse;
// mirror pods; starting and stopping pods; waiting for volumes to be attached, with FailedMount events. The Node is NotReady, and
// only pods on the host's network start, until a pod that mounts /etc/cni/net.d has run. What that pod writes stays. A pod
// whose image the [Runtime] cannot pull is in ImagePullBackOff. The static pods of etcd and the API server crash while
// the node's etcd member is not running.
//
// Left out: containers themselves, and so an image cache, probes, other crashes, restart counts and pods that run to
// completion; readiness gates; admission and pressure eviction; file systems; volumes other than claims; Leases, for
// which [component.Heartbeats] stands in. A pod that starts at once gets one status write, where upstream makes
// several. The heartbeat time of a Node's condition moves only with its status.
//
// It stands in for the in-tree plugin and the CSI node plugin, which has no pod: a volume is mounted only if the guest has a disk
// of its UUID. A failed mount is tried again every two minutes, where upstream backs off to that.
//
// Inferred: nothing. The seconds that a pod takes to start and stop are arbitrary.
package kubelet
