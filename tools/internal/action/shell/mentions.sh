# mentions TEXT COMMAND...: prints a line if the command's output has the text. It does not show the output.
mentions() {
  text=$1
  shift
  output=$("$@") || return
  case $output in *"$text"*) echo yes ;; esac
}
