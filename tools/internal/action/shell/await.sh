# await SECONDS COMMAND...: waits until the command succeeds and prints nothing.
await() {
  limit=${VERIFY_SECONDS:-$1} began=$(date +%s) pause=2 shown=
  shift
  until pending=$("$@") && [ -z "$pending" ]; do
    [ "$pending" = "$shown" ] || printf 'waiting: %s\n' "$pending" >&2
    shown=$pending
    [ $(($(date +%s) - began)) -lt "$limit" ] || stop "no recovery within $limit seconds"
    sleep "$pause"
    pause=$((pause < 10 ? pause + 1 : 10))
  done
}
