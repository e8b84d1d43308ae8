// Package kubeadm gives a world what Cluster API's real kubeadm providers expect of a cluster, and their fakes do without.
//
// It adds, from the first takeover by either:
//   - The Secrets of the cluster's authorities, unless a real KubeadmControlPlane controller is there to make them.
//   - The ConfigMap kubeadm-config, which has only the cluster's name and version until the controller adds to it,
//     and kubeadm's two ClusterRoleBindings.
//   - The static pods of etcd and the API server.
//   - What answers in those pods, through a port-forward. The API server only shows its certificate. etcd has Status,
//     MemberList, MemberRemove, MoveLeader and Alarm, on the member list that the guests keep.
//   - The controller manager's token cleaner.
//
// It leaves out kube-proxy and CoreDNS, whose absence upstream accepts, and etcd's alarms and learners. When etcd's leader
// is lost, the oldest running member follows at once.
package kubeadm
