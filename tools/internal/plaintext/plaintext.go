// Package plaintext turns files, as people save them, into text that is safe to print.
package plaintext

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	encodings "golang.org/x/text/encoding/unicode"
)

// Binary reports whether a file that starts with head is not text.
func Binary(head []byte) bool { return utf16Of(head) == nil && bytes.IndexByte(head, 0) >= 0 }

// Decode returns clean text, with line feeds, from UTF-8, UTF-16 or Windows-1252.
func Decode(data []byte) string {
	source := utf16Of(data)
	if source == nil && !utf8.Valid(data) && !hasMultibyte(data) {
		source = charmap.Windows1252
	}
	if source != nil {
		// These decoders replace what they cannot decode, and do not fail.
		data, _ = source.NewDecoder().Bytes(data)
	}
	if !bytes.Contains(data, []byte("\n")) {
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	return Clean(string(data))
}

// utf16Of goes by the byte-order mark, or else by where the zeros of ASCII characters fall.
func utf16Of(data []byte) encoding.Encoding {
	zeros := func(i int) bool {
		return len(data) >= 8 && data[i]|data[i+2]|data[i+4]|data[i+6] == 0 && min(data[1-i], data[3-i], data[5-i], data[7-i]) >= '\t'
	}
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}) || zeros(1):
		return encodings.UTF16(encodings.LittleEndian, encodings.UseBOM)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}) || zeros(0):
		return encodings.UTF16(encodings.BigEndian, encodings.UseBOM)
	}
	return nil
}

func hasMultibyte(data []byte) bool {
	return bytes.ContainsFunc(data, func(r rune) bool { return r >= utf8.RuneSelf && r != utf8.RuneError })
}

var terminalSequence = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|[()][0-9A-Z])`)

// Clean removes colour codes, invisible characters, and control characters other than tab and line feed.
func Clean(text string) string {
	if printable(text) {
		return text
	}
	if strings.Contains(text, "\x1b") {
		text = terminalSequence.ReplaceAllString(text, "")
	}
	return strings.Map(visible, text)
}

// Line is Clean for what must stay on one line, such as a file's name.
func Line(text string) string { return strings.ReplaceAll(Clean(text), "\n", " ") }

func printable(text string) bool {
	for i := range len(text) {
		if c := text[i]; c > '~' || c < ' ' && c != '\n' && c != '\t' {
			return false
		}
	}
	return true
}

func visible(r rune) rune {
	switch {
	case r == '\n' || r == '\t' || ' ' <= r && r <= '~':
		return r
	case unicode.IsControl(r) || unicode.Is(unicode.Cf, r):
		return -1
	case unicode.IsSpace(r):
		return ' '
	}
	return r
}

var (
	jsonEscape = regexp.MustCompile(`\\(u001[bB]\[[0-9;]*[A-Za-z]|u[0-9a-fA-F]{4}|.)`)
	invisible  = regexp.MustCompile(`(?i)^\\([bfr]|u00(0[0-8b-f]|1|7f|[89])|u20(0[b-f]|2[a-e]|6[6-9]))`)
)

// CleanJSON is Clean for the strings of a JSON document, where a control character may be escaped.
func CleanJSON(data []byte) []byte {
	if bytes.ContainsFunc(data, func(r rune) bool { return r > '~' }) {
		data = bytes.Map(visible, data)
	}
	if !bytes.Contains(data, []byte(`\`)) {
		return data
	}
	return jsonEscape.ReplaceAllFunc(data, func(escape []byte) []byte {
		if escape[1] != '"' && escape[1] != 'n' && invisible.Match(escape) {
			return nil
		}
		return escape
	})
}
