# workers_pending NAMESPACE CLUSTER SELECTOR: prints what the rollouts of the selected MachineDeployments lack.
workers_pending() {
  template=T:.spec.template.spec.bootstrap.configRef.name
  deployments=$(columns machinedeployments.cluster.x-k8s.io "$1" "$3" "K:.kind,N:.metadata.name,$template,R:.spec.replicas") || return
  sets=$(columns machinesets.cluster.x-k8s.io "$1" "cluster.x-k8s.io/cluster-name=$2" \
    "K:.kind,N:.metadata.name,$template"',O:.metadata.ownerReferences[?(@.kind=="MachineDeployment")].name') || return
  machines=$(columns machines.cluster.x-k8s.io "$1" "cluster.x-k8s.io/cluster-name=$2" \
    'K:.kind,N:.metadata.name,O:.metadata.ownerReferences[?(@.kind=="MachineSet")].name,J:.status.nodeRef.name,D:.metadata.deletionTimestamp') || return
  printf '%s\n' "$deployments" "$sets" "$machines" | awk '
    $1 == "MachineDeployment" { template[$2] = $3; replicas[$2] = $4 }
    $1 == "MachineSet" && ($4 in template) { owner[$2] = $4; current[$2] = ($3 == template[$4]) }
    $1 == "Machine" && ($3 in owner) {
      if (!current[$3] || $5 != "<none>") print $2 " has yet to be replaced"
      else if ($4 == "<none>") print $2 " has no Node"
      else count[owner[$3]]++
    }
    END { for (d in replicas) if (count[d] + 0 != replicas[d] + 0) print d " has " count[d] + 0 " of " replicas[d] " Machines" }'
}
