# image_users IMAGE: prints the VirtualMachines, in every namespace, that use the image.
image_users() {
  rows=$(kubectl --kubeconfig "$MANAGEMENT_KUBECONFIG" get virtualmachines.vmoperator.vmware.com -A \
    -o 'jsonpath={range .items[*]}{.metadata.namespace}/{.metadata.name} {.spec.imageName}{"\n"}{end}') || return
  printf '%s\n' "$rows" | IMAGE=$1 awk 'substr($0, length($1) + 2) == ENVIRON["IMAGE"] { print $1 }'
}
