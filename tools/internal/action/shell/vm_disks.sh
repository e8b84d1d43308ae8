# vm_disks UUID: prints the VM's disk files, sorted, with | between them.
vm_disks() {
  files=$(govc_field File govc device.info -vm.uuid "$1") || return
  printf '%s\n' "$files" | sed -n '/\.vmdk$/p' | LC_ALL=C sort | paste -s -d '|' -
}
