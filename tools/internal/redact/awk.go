package redact

import (
	_ "embed" // The program.
	"fmt"
	"maps"
	"slices"
	"strings"
)

//go:embed redact.awk
var awkProgram string

// Awk returns a program that redacts its input as this package does. It has no single quote, so that a shell script
// can hold it, and must run in the C locale. It scrubs text, unless the variable root names the shape of JSON input.
// The variable resource is then that of Object.
func (f Fields) Awk() string {
	var b strings.Builder
	quote := strings.NewReplacer(`\t`, `\t`, `\n`, `\n`, `\`, `\\`, `"`, `\"`, `'`, `\047`)
	call := func(format string, texts ...string) {
		var quoted []any
		for _, text := range texts {
			quoted = append(quoted, `"`+quote.Replace(text)+`"`)
		}
		fmt.Fprintf(&b, "  "+format+"\n", quoted...)
	}
	b.WriteString("BEGIN {\n")
	constants := map[string]string{
		"MARK": Mark, "KEPT_WORD": KeptWord, "OTHER_COMMAND": OtherCommand, "COMMANDS_FIELD": commandsField, "DECLARED": "",
		"CONTENT_FIELD": contentField, "MOUNT_POINT": mountPoint,
		"PLAIN_KEY": plainKey, "SECRET_NAME": secretName, "SECRET_PATH": secretPath, "PLAIN_PATH": plainPath,
		"BRACKETED": anchored(bracketed), "BLOCK": anchored(block), "WORD_END": wordEnd, "STAMP": stamp, "HARMLESS": harmless,
		"KEY_OPENING": keyOpening, "KEY_LINE": keyLine, "INVENTORY_PATH": inventoryPath,
		"BLOB": strings.Repeat("[A-Za-z0-9+/]", shortestBlob) + "+",
	}
	if f.declared != nil {
		constants["DECLARED"] = f.declared.String()
	}
	for _, name := range slices.Sorted(maps.Keys(constants)) {
		call(name+" = %s", constants[name])
	}
	fmt.Fprintf(&b, "  LONGEST_LEAD = %d\n", longestLead)
	patterns := valuePatterns()
	for _, name := range slices.Sorted(maps.Keys(patterns)) {
		call("PATTERN[%s] = %s", name, patterns[name])
	}
	for _, r := range textRules() {
		call("add_rule(%s, %s, %s, %s, %s)", strings.Join(r.words, "|"), anchored(r.label), r.clue, anchored(r.value), string(r.ends))
	}
	names, entries := shapeLines()
	for _, name := range names {
		for some := range slices.Chunk(entries[name], 6) {
			call("add_fields(%s, %s)", name, strings.Join(some, " "))
		}
	}
	return b.String() + "}\n\n" + awkProgram
}
