# upgrade_pending NAMESPACE CLUSTER CONTROL_PLANE VERSION: prints what the cluster's upgrade lacks.
upgrade_pending() {
  plane=$(kubectl --kubeconfig "$MANAGEMENT_KUBECONFIG" get "$3" -n "$1" \
    -o 'jsonpath={.spec.replicas} {.spec.version} {range .status.conditions[*]}{.type}={.status} {end}') || return
  case $plane in *' RollingOut=True'* | *' MachinesSpecUpToDate=False'*) echo 'the control plane has not finished its rollout' ;; esac
  machines=$(columns machines.cluster.x-k8s.io "$1" "cluster.x-k8s.io/cluster-name=$2" \
    'N:.metadata.name,V:.spec.version,J:.status.nodeRef.name,D:.metadata.deletionTimestamp,L:.metadata.labels') || return
  printf '%s\n' "$machines" | PLANE=$plane VERSION=$4 awk '
    BEGIN { split(ENVIRON["PLANE"], plane, " ") }
    NF {
      version = ENVIRON["VERSION"]
      if (index($0, "cluster.x-k8s.io/control-plane:")) { members++; if (version == "") version = plane[2] }
      if ($4 != "<none>" || version != "" && $2 != version) print $1 " has yet to be replaced"
      else if ($3 == "<none>") print $1 " has no Node"
    }
    END { if (members + 0 != plane[1] + 0) print "the control plane has " members + 0 " of " plane[1] " Machines" }'
  workers_pending "$1" "$2" "cluster.x-k8s.io/cluster-name=$2"
}
