# allowed WHAT COMMAND...: stops unless the command, a dry run or an access review, succeeds.
allowed() {
  what=$1
  shift
  "$@" >/dev/null || stop "nothing was changed, because the site does not let this user $what"
}
