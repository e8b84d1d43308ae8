# nodes_with KUBECONFIG HANDLE: prints the Nodes that report the volume as attached, however they spell its path.
nodes_with() {
  rows=$(kubectl --kubeconfig "$1" get nodes -o go-template='
    {{- range $node := .items}}{{range .status.volumesAttached}}{{printf "%s %s\n" $node.metadata.name .name}}{{end}}{{end}}') || return
  printf '%s\n' "$rows" | HANDLE=$2 awk '
    function plain(handle) {
      sub(/^[^[]*\^/, "", handle); sub(/^[^[]*\[([^]]*\/)?/, "", handle); sub(/\] */, "]", handle); sub(/\.vmdk$/, "", handle)
      return handle
    }
    plain(substr($0, length($1) + 2)) == plain(ENVIRON["HANDLE"]) { print $1 }'
}
