# govc_field LABEL COMMAND...: prints one field of govc's output.
govc_field() {
  label=$1
  shift
  output=$("$@") || return
  printf '%s\n' "$output" | sed -n "s/^ *$label: *//p"
}
