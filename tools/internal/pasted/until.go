package pasted

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

const (
	// mostWrapped is how many lines a terminal may have made of one.
	mostWrapped = 16
	narrowest   = 60
)

var objectName = regexp.MustCompile(`\w(?:[\w.-]*\w)?`)

// Until drops the matches that a later line of their file shows to be over. If the expression that finds that line
// captures a name, it ends only the matches whose entry has the name.
func Until(lines []snapshot.Line, matches []Match, ends []*regexp.Regexp) []Match {
	if len(matches) == 0 || len(ends) == 0 {
		return matches
	}
	type subject struct{ file, name string }
	// apart holds the lines that start something of their own, however much they look like the rest of the one before.
	last, apart := map[subject]int{}, map[int]bool{}
	for i := matches[0].Position + 1; i < len(lines); i++ {
		text := unwrapped(lines, i, min(i+mostWrapped, len(lines)))
		for _, end := range ends {
			at := end.FindStringSubmatchIndex(text)
			if at == nil || at[0] >= len(unquoted(lines[i].Text)) || command.MatchString(text[:at[1]]) {
				continue
			}
			last[subject{lines[i].Origin.File, string(end.ExpandString(nil, "$1", text, at))}], apart[i] = i, true
		}
	}
	if len(last) == 0 {
		return matches
	}
	for _, m := range matches {
		apart[m.Position] = true
	}
	return slices.DeleteFunc(slices.Clone(matches), func(m Match) bool {
		return slices.ContainsFunc(append(objectName.FindAllString(m.Text+" "+entryOf(lines, m, apart), -1), ""), func(name string) bool {
			i := last[subject{m.Origin.File, name}]
			// Some log viewers put the newest line first.
			return i > m.Position && !lines[i].At.Before(m.At)
		})
	})
}

// entryOf returns the line in which the match was written, before anything wrapped it.
func entryOf(lines []snapshot.Line, m Match, apart map[int]bool) string {
	first, end := m.Position, m.last+1
	for first > max(0, m.Position-mostWrapped) {
		if _, wrapped := breakAfter(lines, first-1); !wrapped {
			break
		}
		// With no header to tell, the lines above may be the end of another entry.
		if first--; apart[first] {
			first = m.Position
			break
		}
	}
	for end < min(len(lines), m.last+mostWrapped) && !apart[end] {
		end++
	}
	return unwrapped(lines, first, end)
}

// unwrapped joins a line with those before the end that were broken off it.
func unwrapped(lines []snapshot.Line, i, end int) string {
	text := unquoted(lines[i].Text)
	for ; i+1 < end; i++ {
		lost, wrapped := breakAfter(lines, i)
		if !wrapped {
			break
		}
		text += lost + lines[i+1].Text
	}
	return text
}

// breakAfter reports whether the next line is the rest of this one, and what the break took out. A terminal breaks a
// line at its width, and mail before the word that would pass it. The width is that of the widest line nearby.
func breakAfter(lines []snapshot.Line, i int) (lost string, wrapped bool) {
	line, next := lines[i], lines[i+1]
	if next.Header > 0 || !continues(line, next) {
		return "", false
	}
	widest := 0
	for _, near := range lines[max(0, i-2):min(len(lines), i+3)] {
		if near.Origin.File == line.Origin.File {
			widest = max(widest, width(near))
		}
	}
	if width(line) < widest {
		lost = " "
	}
	word, _, _ := strings.Cut(next.Text, " ")
	return lost, widest >= narrowest && width(line)+len(lost)+len(word) >= widest
}

func width(line snapshot.Line) int { return int(line.Header) + utf8.RuneCountInString(line.Text) }
