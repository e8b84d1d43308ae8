# count_items LIBRARY NAME: prints how many of the library's items have the name.
count_items() {
  items=$(govc library.ls "$1/") || return
  printf '%s\n' "$items" | NAME="/$2" awk '
    substr($0, length($0) - length(ENVIRON["NAME"]) + 1) == ENVIRON["NAME"] { count++ }
    END { print count + 0 }'
}
