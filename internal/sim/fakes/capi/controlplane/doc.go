// Package controlplane is the KubeadmControlPlane controller. It follows Cluster API v1.14.2.
//
// It models initialization, scaling one Machine at a time, the rollout of Machines whose version, infrastructure
// template or KubeadmConfig is outdated, the preflight checks, remediation with its annotations, retry limits and
// quorum rule, the pre-terminate hook (from v1.9.0), and deletion. Before v1.14.2 a Machine counts as ready and
// available if its Node is ready, and a version that the topology has yet to hand over holds nothing up.
//
// It owns the kubeconfig Secret, which holds no credentials and leads nowhere.
//
// It compares the etcd member list with the Machines. A Machine's member is removed by the pre-terminate hook, or
// before v1.9.0 just before this controller deletes the Machine, and so not when anyone else does. A member with no
// Machine is removed in every release, but only while all Machines have Nodes. Before v1.14.2 each member is asked for
// its health; since, it is healthy if it is listed. The older wordings are recalled, not checked.
//
// There are no static Pods to inspect: they are healthy while the Node's kubelet answers, but etcd's and the API server's
// crash while the node's member is unreachable or has no quorum. The control plane is initialized when its
// endpoint first answers. Where upstream retries a preflight check every 15 s, this waits for a change.
//
// While the endpoint does not answer, it logs that every 30 s and changes no Machine, and after five minutes its conditions
// say ConnectionDown. From v1.3.0 it records when each Machine's certificates expire, and honours spec.rollout.before.
//
// It leaves out the cluster's CAs, which it reports as available, the kubeconfig's rotation, CoreDNS and kube-proxy upgrades, the kubeadm-config ConfigMap,
// external etcd, etcd's alarms, learners and leader, failure domains, machineNaming, in-place updates, the
// adoption of Machines, and events. Nothing is inferred.
package controlplane
