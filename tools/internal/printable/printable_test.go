package printable_test

import (
	"testing"

	"github.com/vrepro/vrepro/tools/internal/printable"
)

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		`plain "é" 日本 \n`:   `plain "é" 日本 \n`,
		"a\r\nb\tc":         "a  b c",
		"\x1b]0;title\a":    `\x1b]0;title\a`,
		"\u009b2J\x7f":      `\u009b2J\x7f`,
		"\u202egnp\u2066":   `\u202egnp\u2066`,
		"a\u2028b\x9b\xffc": `a\u2028b\x9b\xffc`,
	} {
		if got := printable.Line(text); got != want || printable.Line(got) != got {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestExcerptKeepsBothEnds(t *testing.T) {
	if got, want := printable.Excerpt("début  of a very long\nmessage: cause", 17), "début [...] cause"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
