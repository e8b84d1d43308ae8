# capv_pending NAMESPACE OBJECT...: prints those that are neither ready nor gone.
capv_pending() {
  while [ $# -gt 0 ]; do
    state=$(kubectl --kubeconfig "$MANAGEMENT_KUBECONFIG" get "$2" -n "$1" --ignore-not-found \
      -o 'jsonpath=[{.metadata.deletionTimestamp}]{.status.ready}{.status.initialization.provisioned}') || return
    case $state in
      '' | '[]'*true*) ;;
      *) printf '%s is neither ready nor gone\n' "$2" ;;
    esac
    shift 2
  done
}
