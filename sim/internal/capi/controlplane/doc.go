// Package controlplane is the KubeadmControlPlane controller. It follows Cluster API v1.14.2.
//
// It models initialization, scaling one Machine at a time, the rollout of Machines whose version, infrastructure
// template or KubeadmConfig is outdated, the preflight checks, remediation with its annotations, retry limits and
// quorum rule, the pre-terminate hook (from v1.9.0), and deletion. Before v1.14.2 a Machine counts as ready and
// available if its Node is ready, and a version that the topology has yet to hand over holds nothing up.
//
// There is no etcd and there are no static Pods to inspect. The etcd members are taken to be the Machines that
// have Nodes, and a Machine's member and components to be healthy while its Node is ready. The control plane is
// initialized when the first has a Node. Where upstream retries a preflight check every 15 s, this waits for a change.
//
// It leaves out certificates and the kubeconfig, CoreDNS and kube-proxy upgrades, the kubeadm-config ConfigMap,
// the NodeKubeadmLabelsAndTaintsSet gate, external etcd, failure domains, machineNaming, in-place updates, the
// adoption of Machines, and events. Nothing is inferred.
package controlplane
