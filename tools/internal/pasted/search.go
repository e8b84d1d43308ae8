// Package pasted reads text as people paste it into tickets: log lines, describe output and kubectl's tables.
//
// Terminals, mail and YAML break lines anywhere, even inside a word, and quote and escape what they copy.
// So a search ignores white space, letter case, quotes and backslashes.
package pasted

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

const (
	// keyLength is how many leading characters of a Pattern the first pass over the text looks for.
	keyLength = 8
	// reach is the farthest that a phrase may be from the one before it.
	reach      = 600
	restLength = 300
)

// Pattern is a series of phrases that appear in this order within one log entry or paragraph.
// The first must have eight or more characters that a search does not ignore.
type Pattern []string

// Searchable reports whether the pattern's first phrase is long enough.
func (p Pattern) Searchable() bool { return len(p) > 0 && len(squeeze(nil, p[0])) >= keyLength }

// Match is one appearance of a Pattern.
type Match struct {
	// Line is where it begins. Its Text holds all the lines that the match touches, joined.
	*snapshot.Line
	// Position orders matches: it is the index of that line.
	Position int
	// last is the index of the line on which it ends.
	last int
	// Rest is the text that follows, in lower case and without what a search ignores.
	Rest string
}

// Search returns the matches of each named group of patterns, in the order of the text. It takes one pass.
// A typed command has none: what someone searched for or set is not what happened.
func Search[Name comparable](lines []snapshot.Line, groups map[Name][]Pattern) map[Name][]Match {
	if len(lines) == 0 {
		return map[Name][]Match{}
	}
	s := searcher[Name]{needles: map[uint16][]needle[Name]{}}
	for name, patterns := range groups {
		for _, pattern := range patterns {
			s.add(name, pattern)
		}
	}
	matches := map[Name][]Match{}
	for start, end := 0, 0; start < len(lines); start = end {
		end = start + 1
		for end < len(lines) && continues(lines[end-1], lines[end]) {
			end++
		}
		s.search(lines[start:end], start, matches)
	}
	return matches
}

type needle[Name comparable] struct {
	name    Name
	phrases [][]byte
}

type searcher[Name comparable] struct {
	needles map[uint16][]needle[Name]
	// keys spares nearly every position of a large log a look in needles.
	keys [1 << 16]bool
	// text is the present entry, squeezed, and ends are its lines' ends in it.
	text []byte
	ends []int
}

func (s *searcher[Name]) add(name Name, pattern Pattern) {
	n := needle[Name]{name: name}
	for _, phrase := range pattern {
		n.phrases = append(n.phrases, squeeze(nil, phrase))
	}
	k := key(n.phrases[0])
	s.keys[k], s.needles[k] = true, append(s.needles[k], n)
}

func key(text []byte) uint16 {
	const goldenRatio = 0x9e3779b97f4a7c15
	return uint16(binary.LittleEndian.Uint64(text) * goldenRatio >> 48)
}

func (s *searcher[Name]) search(entry []snapshot.Line, position int, matches map[Name][]Match) {
	s.text, s.ends = s.text[:0], s.ends[:0]
	for _, line := range entry {
		s.text = squeeze(s.text, unquoted(line.Text))
		s.ends = append(s.ends, len(s.text))
	}
	var typed []span
	for start := 0; start+keyLength <= len(s.text); start++ {
		k := key(s.text[start:])
		if !s.keys[k] {
			continue
		}
		for _, n := range s.needles[k] {
			end, ok := n.matchAt(s.text, start)
			if !ok {
				continue
			}
			if typed == nil {
				typed = commands(entry)
			}
			if i := sort.Search(len(typed), func(i int) bool { return typed[i].end > start }); i < len(typed) && typed[i].start < end {
				continue
			}
			first, _ := slices.BinarySearch(s.ends, start+1)
			last, _ := slices.BinarySearch(s.ends, end)
			rest := s.text[end:min(end+restLength, len(s.text))]
			matches[n.name] = append(matches[n.name], Match{Line: join(entry[first : last+1]), Position: position + first, last: position + last, Rest: string(rest)})
		}
	}
}

func (n needle[Name]) matchAt(text []byte, start int) (end int, ok bool) {
	if !bytes.HasPrefix(text[start:], n.phrases[0]) {
		return 0, false
	}
	end = start + len(n.phrases[0])
	for _, phrase := range n.phrases[1:] {
		gap := bytes.Index(text[end:min(end+reach+len(phrase), len(text))], phrase)
		if gap < 0 {
			return 0, false
		}
		end += gap + len(phrase)
	}
	return end, true
}

func join(lines []snapshot.Line) *snapshot.Line {
	// A long log can match on every line.
	if len(lines) == 1 && strings.TrimSpace(unquoted(lines[0].Text)) == lines[0].Text {
		return &lines[0]
	}
	joined := lines[0]
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = strings.TrimSpace(unquoted(line.Text))
	}
	joined.Text = strings.Join(texts, " ")
	return &joined
}

func squeeze(squeezed []byte, text string) []byte {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c <= ' ' || c == '"' || c == '\'' || c == '\\' || c >= 0x80:
			// Outside ASCII lie the no-break spaces and curled quotes that ticket systems put in.
		case 'A' <= c && c <= 'Z':
			squeezed = append(squeezed, c+'a'-'A')
		default:
			squeezed = append(squeezed, c)
		}
	}
	return squeezed
}

// unquoted drops indentation and the marks by which mail and Markdown quote a line.
func unquoted(text string) string { return strings.TrimLeft(text, "> \t\u00a0") }

// logHeader matches the start of a klog, syslog, RFC 3339 or JSON log entry.
var logHeader = regexp.MustCompile(`^([IWEF]\d{4} \d\d:\d\d|[A-Z][a-z]{2} +\d\d? \d\d:\d\d|\d{4}-\d\d-\d\d[T ]\d\d:\d\d|\{"(ts|level|time)")`)

// continues reports whether a line may be the rest of the one before it.
func continues(before, line snapshot.Line) bool {
	text := unquoted(line.Text)
	return text != "" && line.Origin.File == before.Origin.File && line.At.Equal(before.At) && !logHeader.MatchString(text)
}
