package format

import (
	"bytes"
	"regexp"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	colourCode = regexp.MustCompile("\x1b\\[[0-9;]*[mK]")
	// preamble is a blank line, a comment, a shell prompt or a tool's warning.
	preamble = regexp.MustCompile(`^(\s*$|#|\S*\$ |PS .*> |\[[^]]*\][$#] |\S+@\S+.*[$#%] |(?i:warning): |[WE]\d{4} )`)
)

// clean undoes what a terminal adds to a file that was saved from it. Every line keeps its number.
func clean(data []byte) []byte {
	if decoded, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data); err == nil {
		data = decoded
	}
	// YAML ends a line at a lone carriage return too, so a comment at the top must not take the whole file with it.
	if !bytes.Contains(data, []byte("\n")) {
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	lines := bytes.Split(colourCode.ReplaceAll(data, nil), []byte("\n"))
	for i := 0; i < len(lines) && preamble.Match(lines[i]); i++ {
		lines[i] = nil
	}
	return bytes.Join(lines, []byte("\n"))
}
