# save NAME COMMAND...: keeps the command's output in a new private file.
save() {
  file=${BACKUP_DIR:-.}/$(date +%Y%m%dT%H%M%S)-$$-$1
  shift
  (umask 077 && mkdir -p "${BACKUP_DIR:-.}" && "$@" >"$file")
  printf 'saved %s\n' "$file" >&2
}
