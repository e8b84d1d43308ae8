# expect_output OTHERWISE COMMAND...: stops unless the command prints something.
expect_output() {
  otherwise=$1
  shift
  actual=$("$@") || stop "cannot tell whether $otherwise"
  [ -n "$actual" ] || stop "the site no longer matches the evidence: $otherwise"
}
