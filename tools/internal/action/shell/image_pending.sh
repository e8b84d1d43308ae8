# image_pending KINDS NAMESPACE NAME: prints a line unless an image has the name.
image_pending() {
  names=$(kubectl --kubeconfig "$MANAGEMENT_KUBECONFIG" get "$1" -n "$2" \
    -o 'jsonpath={range .items[*]}{.metadata.name}{"\n"}{.status.name}{"\n"}{end}') || return
  printf '%s\n' "$names" | grep -Fqx -e "$3" || echo 'the image has not appeared'
}
