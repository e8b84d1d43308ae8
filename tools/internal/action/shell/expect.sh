# expect WHAT VALUE COMMAND...: stops unless the command prints the value.
expect() {
  what=$1 value=$2
  shift 2
  actual=$("$@") || stop "cannot read $what"
  [ "$actual" = "$value" ] || stop "the site no longer matches the evidence: $what differs"
}
