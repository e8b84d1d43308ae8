# doomed_machines NAMESPACE CLUSTER: prints the control plane Machines that have no Node and were made with mounts.
doomed_machines() {
  rows=$(columns machines.cluster.x-k8s.io "$1" "cluster.x-k8s.io/cluster-name=$2,cluster.x-k8s.io/control-plane" \
    N:.metadata.name,C:.spec.bootstrap.configRef.name,O:.status.nodeRef.name,D:.metadata.deletionTimestamp) || return
  printf '%s\n' "$rows" | while read -r name config node deleted; do
    [ "$node$deleted" = '<none><none>' ] || continue
    mounts=$(kubectl --kubeconfig "$MANAGEMENT_KUBECONFIG" get "kubeadmconfigs.bootstrap.cluster.x-k8s.io/$config" -n "$1" \
      --ignore-not-found -o 'jsonpath=mounts={.spec.mounts}') || exit
    [ "$mounts" = mounts= ] || printf '%s\n' "$name"
  done
}
