# Each function does what its namesake does in text.go, fields.go or object.go of the redactor. A test compares them.
# Parameters after a wide gap are local variables.

function add_rule(words, label, clue, value, ends,    list, n, i) {
  n = split(words, list, "|")
  for (i = 1; i <= n; i++) { WORD[++RULES] = list[i]; LABEL[RULES] = label; CLUE[RULES] = clue; VALUE[RULES] = value; ENDS[RULES] = ends }
}

function add_fields(shape, entries) { FIELDS[shape] = FIELDS[shape] " " entries }

function lead(text, from) { return substr(text, from, LONGEST_LEAD) }

# Free text

function scrub_text(text,    lines, n, i, result) {
  if (text ~ "^[a-z0-9./-]*$") return text
  if (text in SCRUBBED) return SCRUBBED[text]
  OPEN = IN_KEY = 0
  n = split(text, lines, "\n")
  for (i = 1; i <= n; i++) result = result (i > 1 ? "\n" : "") scrub_stamped(lines[i])
  return SCRUBBED[text] = result
}

function scrub_stamped(line,    n) {
  n = match(lead(line, 1), STAMP) ? RLENGTH : 0
  return substr(line, 1, n) scrub_line(substr(line, n + 1))
}

function scrub_line(line,    depth, indent, r) {
  depth = match(line, "^([ \t+-]|\302\240)+") ? RLENGTH : 0
  if (depth == length(line)) return line
  indent = substr(line, 1, depth)
  line = private_keys(line)
  if (OPEN && depth > DEPTH) return indent MARK
  OPEN = 0; DEPTH = depth
  LOWER = tolower(line)
  for (r = 1; r <= RULES; r++)
    if (index(LOWER, WORD[r]) && (CLUE[r] == "" || index(LOWER, CLUE[r]))) line = apply(r, line)
  return without_blobs(line)
}

function private_keys(line,    at, rest, head, i) {
  at = index(line, KEY_OPENING)
  if (IN_KEY && !at) {
    if (match(line, KEY_LINE)) { line = substr(line, 1, RSTART - 1) " " MARK; sub(/^ +/, "", line); return line }
    IN_KEY = line ~ /Proc-Type:|DEK-Info:/
    return line
  }
  IN_KEY = 0
  if (!at || !index(substr(line, 1, at - 1), "-BEGIN ")) return line
  head = substr(line, 1, at - 1) KEY_OPENING "-----" MARK
  rest = substr(line, at + length(KEY_OPENING))
  for (at = 0; (i = index(substr(rest, at + 1), "-----END ")) > 0; ) at += i
  if (at && !index(substr(rest, at), "-BEGIN ")) return head substr(rest, at)
  IN_KEY = 1
  return head
}

function apply(r, line,    result, done, from, i, at, start, matched) {
  done = from = 1
  while ((i = index(substr(LOWER, from), WORD[r])) > 0) {
    at = from + i - 1
    start = from = at + length(WORD[r])
    if (LABEL[r] != "") { if (!match(lead(LOWER, from), LABEL[r])) continue; start += RLENGTH }
    if (VALUE[r] != "") { if (!match(lead(line, start), VALUE[r])) continue; matched = RLENGTH }
    if (lead(LOWER, at) ~ HARMLESS) continue
    FIRST = 0; LAST = length(line) - start + 1
    if (ENDS[r] == "") extent(substr(line, start))
    if (ENDS[r] == "pattern") LAST = matched - 1
    if (FIRST < LAST) { result = result substr(line, done, start + FIRST - done) MARK; done = from = start + LAST }
  }
  if (done > 1) { line = result substr(line, done); LOWER = tolower(line) }
  return line
}

# extent sets FIRST and LAST to the numbers of bytes before the start and the end of the part to redact.
function extent(text) {
  if (text == "") { OPEN = 1; return }
  if (match(lead(text, 1), BLOCK)) { OPEN = 1; FIRST = RLENGTH; return }
  if (match(text, "^\\\\*[\"\047]")) { FIRST = RLENGTH; LAST = closing_quote(text, FIRST, FIRST - 1) - FIRST }
  else if (match(lead(text, 1), BRACKETED)) { FIRST = RLENGTH; LAST = closing_bracket(text, FIRST) - 1 }
  else { if (match(text, WORD_END)) LAST = RSTART - 1; return }
  if (LAST < FIRST) { OPEN = 1; LAST = length(text) }
}

function closing_quote(text, opening, escapes,    quote, run, i, n, c) {
  quote = substr(text, opening, 1); n = length(text)
  for (i = opening + 1; i <= n; i++) {
    c = substr(text, i, 1)
    if (c == quote && run % (2 * escapes + 2) == escapes) return i
    run = c == "\\" ? run + 1 : 0
  }
  return 0
}

function closing_bracket(text, opening,    bracket, closing, depth, run, i, n, c) {
  bracket = substr(text, opening, 1); closing = bracket == "{" ? "}" : "]"; n = length(text)
  for (i = opening; i <= n; i++) {
    c = substr(text, i, 1)
    if (c == bracket) depth++
    else if (c == closing && --depth == 0) return i
    else if (c == "\"" && !(i = closing_quote(text, i, run + 0))) return 0
    run = c == "\\" ? run + 1 : 0
  }
  return 0
}

function without_blobs(line,    result, run, rest, n) {
  while (match(line, BLOB)) {
    result = result substr(line, 1, RSTART - 1); n = RLENGTH
    rest = run = substr(line, RSTART, n); line = substr(line, RSTART + n)
    if (4 * gsub(/[A-Z]/, "", rest) >= n && 6 * gsub(/[a-z]/, "", rest) >= n && rest ~ /[0-9+]/ && (run substr(line, 1, 4)) !~ INVENTORY_PATH) run = MARK
    result = result run
  }
  return result line
}

# Fields

function entries_of(shape,    list, n, i, result) {
  n = split(FIELDS[shape], list, " ")
  for (i = 1; i <= n; i++) result = result " " (list[i] ~ /^[+]/ ? entries_of(substr(list[i], 2)) : list[i])
  return result
}

# find returns the name of the shape or the pattern in the entry of a field, "" if that has neither, and "-" if there is no entry.
function find(shape, field, object,    list, n, i, parts, star, wild) {
  if ((shape, field, object) in FOUND) return FOUND[shape, field, object]
  wild = "?"
  n = split(entries_of(shape), list, " ")
  for (i = 1; i <= n; i++) {
    if ((index(list[i], "=") > 0) != object) continue
    split(list[i], parts, /[=~]/)
    if (!(star = index(parts[1], "*"))) { if (parts[1] == field "") return FOUND[shape, field, object] = parts[2] "" }
    else if (wild == "?" && substr(field, 1, star - 1) == substr(parts[1], 1, star - 1) &&
        substr(field, length(field) - length(parts[1]) + star + 1) == substr(parts[1], star + 1))
      wild = object || tolower(field) !~ SECRET_NAME ? parts[2] "" : "-"
  }
  return FOUND[shape, field, object] = wild == "?" ? "-" : wild
}

function lists(value,    entry) {
  entry = find(SHAPE[LEVEL], NAME[LEVEL], 0)
  return entry == "" || entry != "-" && value ~ PATTERN[entry]
}

function declared(    path) {
  if (PATH[LEVEL] == "") return 0
  path = tolower(substr(PATH[LEVEL], index(PATH[LEVEL], " ")))
  return path !~ SECRET_PATH || path ~ PLAIN_PATH
}

function field_text(value,    result) {
  if (value == "" || lists(value) || declared()) return scrub_text(value)
  if (NAME[LEVEL] == CONTENT_FIELD && SHAPE[LEVEL] == "file")
    for (; match(value, MOUNT_POINT); value = substr(value, RSTART + RLENGTH)) result = result " " substr(value, RSTART, RLENGTH)
  if (NAME[LEVEL] != COMMANDS_FIELD) return MARK result
  if (index(value, KEPT_WORD)) return MARK " " KEPT_WORD
  return value == OTHER_COMMAND || !index(value, MARK) ? OTHER_COMMAND : MARK
}

# JSON. For each LEVEL of nesting, SHAPE, NAME and PATH are the place of the next value.

function decode(text,    result, i, c) {
  while ((i = index(text, "\\")) > 0) {
    c = substr(text, i + 1, 1) == "u" ? tolower(substr(text, i + 1, 5)) : substr(text, i + 1, 1)
    result = result substr(text, 1, i - 1) UNESCAPED[c]
    text = substr(text, i + 1 + length(c))
  }
  return result text
}

function encode(text,    result) {
  while (match(text, /["\\\n\t]/)) {
    result = result substr(text, 1, RSTART - 1) "\\" ESCAPED[substr(text, RSTART, 1)]
    text = substr(text, RSTART + 1)
  }
  return "\"" result text "\""
}

function emit(text) {
  printf "%s\n%s%s%s", (LEVEL && COUNT[LEVEL]++ ? "," : ""), substr(BLANKS, 1, 2 * LEVEL), KEY, text
  KEY = ""
}

function on_key(key,    label) {
  if (DROPPED = key !~ PLAIN_KEY) return
  KEY = encode(key) ": "
  NAME[LEVEL] = root == "vm" || root == "library" ? tolower(key) : key
  PATH[LEVEL] = PARENT[LEVEL] != "" && (PARENT[LEVEL] " " key) ~ DECLARED ? PARENT[LEVEL] " " key : ""
  label = OWN[LEVEL, "name"] != "" ? OWN[LEVEL, "name"] : OWN[LEVEL, "key"]
  if (key == "value" && label != "" && label != "name") {
    NAME[LEVEL] = label
    if ((" " tolower(label)) ~ SECRET_PATH) PATH[LEVEL] = ""
  }
}

function on_scalar(value, is_string) {
  if (SKIPPED) { HELD = 1; return }
  if (is_string && IN_OBJECT[LEVEL] && KEY == "" && !DROPPED) { on_key(value); return }
  if (DROPPED) { DROPPED = 0; return }
  if (!LEVEL && value != "null") fail()
  if (is_string && (KEY == "\"name\": " || KEY == "\"key\": ")) OWN[LEVEL, NAME[LEVEL]] = value
  if (is_string) emit(encode(field_text(value)))
  else if (value !~ /^(true|false|null|-?[0-9][0-9.eE+-]*)$/) fail()
  else emit(value ~ /^[tfn]/ || PATH[LEVEL] != "" || lists(value) ? value : encode(MARK))
}

function on_opening(bracket,    shape, up) {
  shape = !LEVEL || SHAPE[LEVEL] == "" ? root : find(SHAPE[LEVEL], NAME[LEVEL], 1)
  if (SKIPPED || DROPPED || bracket == "{" && shape == "-" && PATH[LEVEL] == "") { HELD = SKIPPED++; return }
  emit(bracket)
  up = LEVEL++
  COUNT[LEVEL] = 0; IN_OBJECT[LEVEL] = bracket == "{"; OWN[LEVEL, "name"] = OWN[LEVEL, "key"] = ""
  SHAPE[LEVEL] = bracket == "[" ? SHAPE[up] : shape == "-" ? "keys" : shape
  NAME[LEVEL] = NAME[up]; PARENT[LEVEL] = PATH[LEVEL] = PATH[up]
  if (SHAPE[up] == "list" && shape == "object" && DECLARED != "") PARENT[LEVEL] = resource
}

function on_closing(bracket) {
  if (SKIPPED) {
    if (--SKIPPED) return
    if (!DROPPED) emit(HELD ? encode(MARK) : "{}")
    DROPPED = 0
  } else if (!LEVEL--) fail()
  else printf "%s%s", (COUNT[LEVEL + 1] ? "\n" substr(BLANKS, 1, 2 * LEVEL) : ""), bracket
}

function on_syntax(text,    tokens, n, i) {
  gsub(/[][{}]/, " & ", text); gsub(/[,:\r]/, " ", text)
  n = split(text, tokens, " ")
  for (i = 1; i <= n; i++)
    if (tokens[i] == "{" || tokens[i] == "[") on_opening(tokens[i])
    else if (tokens[i] == "}" || tokens[i] == "]") on_closing(tokens[i])
    else on_scalar(tokens[i] "", 0)
}

function fail() { FAILED = 1; exit 1 }

BEGIN {
  BLANKS = sprintf("%80s", "")
  UNESCAPED["n"] = "\n"; UNESCAPED["t"] = "\t"; UNESCAPED["\""] = "\""; UNESCAPED["\\"] = "\\"; UNESCAPED["/"] = "/"
  UNESCAPED["u003c"] = "<"; UNESCAPED["u003e"] = ">"; UNESCAPED["u0026"] = "&"; UNESCAPED["u00a0"] = " "
  ESCAPED["\n"] = "n"; ESCAPED["\t"] = "t"; ESCAPED["\""] = "\""; ESCAPED["\\"] = "\\"
  LEVEL = 0
}

# Colour codes could hide a label.
root == "" { gsub("\033\\[[0-9;]*[A-Za-z]|\r", ""); print scrub_stamped($0); next }

{
  pieces = split($0, piece, "\"")
  for (p = 1; p <= pieces; p++) {
    on_syntax(piece[p])
    if (++p > pieces) break
    for (string = piece[p]; p < pieces && match(piece[p], /\\+$/) && RLENGTH % 2; ) string = string "\"" piece[++p]
    if (p == pieces) fail()
    on_scalar(decode(string), 1)
  }
}

END { if (root != "") print ""; if (FAILED || LEVEL || SKIPPED) exit 1 }
