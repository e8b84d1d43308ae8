package pasted

import (
	"regexp"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

const (
	tools = `(?:sudo +)?(?:kubectl|oc|k|clusterctl|tanzu|govc|helm|kubeadm|etcdctl|journalctl|[ez]?grep|rg|jq|yq|awk|sed|findstr|Select-String) `
	// mostNested is how far above a line its headings may be.
	mostNested = 200
)

// command matches what a person typed, as opposed to what a program answered.
var command = regexp.MustCompile(strings.Join([]string{
	`^(?:\$|\S+@\S+ ?\S*[$#]|PS \S+>) .*`,                    // After a prompt that can be nothing else.
	`^\S*[#%❯➜] +` + tools + `.*`,                            // After one that could be a heading.
	`^` + tools + `(?:[^:]|:\S)*$`,                           // Alone on its line. A colon and a space would introduce its output.
	"`(?:\\$ )?" + tools + "[^`]*",                           // In a code span.
	`\b(?:kubectl|oc) (?:-\S+ (?:\S+ )?)*taint (?:\S+ ?){3}`, // In a sentence.
	`\| *[ez]?grep (?:-\S+ )*(?:"[^"]*"|'[^']*'|\S+)`,
}, "|"))

var startsAsCommand = regexp.MustCompile(`^(?:PS |` + tools + `)`)

// commandsIn spares the slow pattern the lines that lack all of its marks, as nearly all of a log's do.
func commandsIn(text string) [][]int {
	if !strings.ContainsAny(text, "$#%❯➜`|") && !strings.Contains(text, "taint ") && !startsAsCommand.MatchString(text) {
		return nil
	}
	return command.FindAllStringIndex(text, -1)
}

// span is a part of an entry's squeezed text.
type span struct{ start, end int }

// commands returns where the entry has typed commands, in order. A backslash carries one on to the next line.
func commands(entry []snapshot.Line) []span {
	spans, offset, carried := []span{}, 0, false
	for _, line := range entry {
		text, done := strings.TrimRight(unquoted(line.Text), " \t\r"), 0
		parts := [][]int{{0, len(text)}}
		if !carried {
			parts = commandsIn(text)
		}
		for _, part := range parts {
			start := offset + len(squeeze(nil, text[done:part[0]]))
			offset, done = start+len(squeeze(nil, text[part[0]:part[1]])), part[1]
			spans = append(spans, span{start, offset})
		}
		offset += len(squeeze(nil, text[done:]))
		carried = done == len(text) && strings.HasSuffix(text, `\`)
	}
	return spans
}

// Except drops the matches that share a line with one of the others, or are indented under one.
func Except(lines []snapshot.Line, matches, others []Match) []Match {
	if len(others) == 0 {
		return matches
	}
	touched := map[int]bool{}
	for _, other := range others {
		for i := other.Position; i <= other.last; i++ {
			touched[i] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(matches), func(m Match) bool {
		for i := m.Position; i <= m.last; i++ {
			if touched[i] {
				return true
			}
		}
		depth := indentation(lines[m.Position].Text)
		for i := m.Position - 1; i >= max(0, m.Position-mostNested) && depth > 0 && lines[i].Origin.File == m.Origin.File; i-- {
			if own := indentation(lines[i].Text); own < depth && unquoted(lines[i].Text) != "" {
				if depth = own; touched[i] {
					return true
				}
			}
		}
		return false
	})
}

// indentation counts a list's dash, since YAML may put that directly under its key.
func indentation(text string) int {
	rest := unquoted(text)
	if strings.HasPrefix(rest, "- ") {
		rest = rest[1:]
	}
	return len(text) - len(rest)
}
