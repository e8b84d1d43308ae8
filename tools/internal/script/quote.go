package script

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/vrepro/vrepro/internal/shell"
)

// Join makes one line of words for a POSIX shell. A word with a character that a terminal would act on is spelt
// through printf, so the line is safe to show and to put in a comment.
func Join(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = shell.Join(word)
		if Printable(word) != word {
			quoted[i] = `"$(printf %b '` + octal(word) + `')"`
		}
	}
	return strings.Join(quoted, " ")
}

func octal(word string) string {
	var b strings.Builder
	for _, c := range []byte(word) {
		if c < ' ' || c > '~' || c == '\\' || c == '\'' {
			fmt.Fprintf(&b, `\0%03o`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

// Printable spells out line breaks and every other character that a terminal would act on.
func Printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) && r != utf8.RuneError {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return b.String()
}
