# columns KIND NAMESPACE SELECTOR COLUMNS: prints a row for each object, with <none> for an absent field.
columns() {
  kubectl --kubeconfig "$MANAGEMENT_KUBECONFIG" get "$1" -n "$2" -l "$3" --no-headers -o "custom-columns=$4"
}
