# node_pending KUBECONFIG VM UUID: prints a line unless the VM has a Ready Node.
node_pending() {
  nodes=$(kubectl --kubeconfig "$1" get nodes --no-headers \
    -o 'custom-columns=N:.metadata.name,P:.spec.providerID,R:.status.conditions[?(@.type=="Ready")].status') || return
  printf '%s\n' "$nodes" | VM=$2 ID="vsphere://$3" awk '
    $3 == "True" && ($1 == tolower(ENVIRON["VM"]) || tolower($2) == tolower(ENVIRON["ID"])) { ready = 1 }
    END { if (!ready) print "the VM has no Ready Node" }'
}
