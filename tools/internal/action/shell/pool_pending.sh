# pool_pending NAMESPACE CLUSTER POOL LABEL...: prints what stands between the pool and nodes without the labels.
pool_pending() {
  namespace=$1 cluster=$2 pool="cluster.x-k8s.io/cluster-name=$2,topology.cluster.x-k8s.io/deployment-name=$3"
  shift 3
  name=$(columns machinedeployments.cluster.x-k8s.io "$namespace" "$pool" T:.spec.template.spec.bootstrap.configRef.name) || return
  arguments=$(kubectl --kubeconfig "$MANAGEMENT_KUBECONFIG" get "kubeadmconfigtemplates.bootstrap.cluster.x-k8s.io/$name" -n "$namespace" \
    -o 'jsonpath={.spec.template.spec.joinConfiguration.nodeRegistration.kubeletExtraArgs}') || return
  for label; do
    case $arguments in *[\",]"$label"[\",]*) printf '%s still has a removed label\n' "$name" ;; esac
  done
  workers_pending "$namespace" "$cluster" "$pool"
}
