// Package printable makes text from evidence safe to show in a terminal.
package printable

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line returns text as one line. Line breaks and tabs become spaces. Control characters, invisible ones such as
// those that change the direction of writing, and invalid bytes become visible escapes.
func Line(text string) string {
	var line strings.Builder
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case r == '\n' || r == '\r' || r == '\t':
			line.WriteByte(' ')
		case r == utf8.RuneError && size == 1, !unicode.IsGraphic(r):
			line.WriteString(strings.Trim(strconv.QuoteToASCII(text[i:i+size]), `"`))
		default:
			line.WriteString(text[i : i+size])
		}
		i += size
	}
	return line.String()
}

// Lines applies Line to each text. The result is never nil.
func Lines(texts []string) []string {
	lines := make([]string, len(texts))
	for i, text := range texts {
		lines[i] = Line(text)
	}
	return lines
}

// Excerpt returns Line(text) with single spaces, and without its middle if it has more than most characters.
// The end stays because that is where a wrapped error names its cause.
func Excerpt(text string, most int) string {
	runes := []rune(strings.Join(strings.Fields(Line(text)), " "))
	if len(runes) <= most {
		return string(runes)
	}
	const gap = " [...] "
	half := max(most-len(gap), 0) / 2
	return string(runes[:half]) + gap + string(runes[len(runes)-half:])
}
