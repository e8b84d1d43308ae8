stop() {
  printf 'stopped: %s\n' "$1" >&2
  exit 1
}
