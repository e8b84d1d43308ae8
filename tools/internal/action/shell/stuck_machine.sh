# stuck_machine NAMESPACE CLUSTER CONTROL_PLANE VERB WHEN: prints the one control plane Machine that has no Node and was
# made with machineadm and other mounts, if there is one. It fails if replacing that could cost etcd's quorum or a Node.
# WHEN is now, or later if the mounts have yet to be removed.
stuck_machine() {
  field() { kubectl --kubeconfig "$MANAGEMENT_KUBECONFIG" get "$2" -n "$1" --ignore-not-found -o "jsonpath={$3}"; }
  replicas=$(field "$1" "$3" .spec.replicas) && kept=$(field "$1" "$3" .spec.kubeadmConfigSpec.mounts) || return
  [ "$5" = now ] || kept=
  health='E:.status.conditions[?(@.type=="EtcdMemberHealthy")].status,R:.status.conditions[?(@.type=="NodeReady")].status'
  health=$health',H:.status.conditions[?(@.type=="NodeHealthy")].status,A:.metadata.annotations'
  rows=$(columns machines.cluster.x-k8s.io "$1" "cluster.x-k8s.io/cluster-name=$2,cluster.x-k8s.io/control-plane" \
    "N:.metadata.name,C:.spec.bootstrap.configRef.name,O:.status.nodeRef.name,D:.metadata.deletionTimestamp,P:.spec.providerID,$health") || return
  stuck= id= unfit= joined=0
  while read -r name config node deleted provider etcd ready healthy notes; do
    if [ "$deleted" != '<none>' ]; then
      unfit=$name
    elif [ "$node" != '<none>' ]; then
      joined=$((joined + 1))
      case "$etcd $ready" in *False* | *Unknown*) unfit=$name ;; esac
      case "$healthy $notes" in False* | *cluster.x-k8s.io/remediate-machine:*) unfit=$name ;; esac
    else
      config=kubeadmconfigs.bootstrap.cluster.x-k8s.io/$config
      mounts=$(field "$1" "$config" .spec.mounts) && both=$(mentions machineadm field "$1" "$config" .spec.preKubeadmCommands) || return
      if [ -z "$stuck" ] && [ -n "$both" ] && [ -n "$mounts" ] && [ "$mounts" != "$kept" ]; then stuck=$name id=$provider; else unfit=$name; fi
    fi
  done <<ROWS
$rows
ROWS
  [ $((2 * joined)) -gt "${replicas:-0}" ] || stop "only $joined control plane Machines have a Node: etcd's quorum is not assured"
  [ -n "$stuck" ] || return 0
  [ -z "$unfit" ] || stop "Machine $unfit is not healthy, so replacing $stuck too could cost etcd its quorum"
  paused=$(field "$1" "clusters.cluster.x-k8s.io/$2" .spec.paused) || return
  [ "$paused" != true ] || stop 'the Cluster is paused'
  if [ -n "${WORKLOAD_KUBECONFIG:-}" ]; then
    absent=$(node_pending "${WORKLOAD_KUBECONFIG:-}" "$stuck" "${id#vsphere://}") || return
    [ -n "$absent" ] || stop "Machine $stuck is not stuck: its Node is Ready"
  fi
  if [ "$4" = delete ]; then
    [ "$joined" -ge 2 ] || stop "Machine $stuck may be one of etcd's two members"
    checks=$(columns machinehealthchecks.cluster.x-k8s.io "$1" '' C:.spec.clusterName,T:.status.targets) || return
    case $checks in *[\[\ ]"$stuck"[]\ ]*) stop "a health check now watches Machine $stuck" ;; esac
  fi
  printf '%s\n' "$stuck"
}
