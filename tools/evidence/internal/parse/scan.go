package parse

import (
	"errors"
	"fmt"
	"strings"

	"github.com/vrepro/vrepro/tools/evidence/internal/printed"
	"github.com/vrepro/vrepro/tools/internal/bundle"
)

// scanner finds where documents begin and end in a file that may be mostly prose. Libraries parse them.
type scanner struct {
	*Parser
	*File
	text string
	// command is the last kubectl command line whose output has not been met.
	command *Command
	// effort bounds the text that is scanned in vain, which would otherwise grow with the square of its length.
	effort int
	// notYAML holds, for each indentation, the offset up to which there is no document.
	notYAML [maxIndent + 1]int
	// counted and line are an offset and its line's number.
	counted, line int
	fatal         error
}

func (p *Parser) scan(f *File, text string) error {
	s := &scanner{Parser: p, File: f, text: text, line: 1, effort: 8*len(text) + 1<<20}
	plainFrom := 0
	for at := 0; at < len(text) && s.fatal == nil; {
		current := lineAt(text, at)
		end := s.documentAt(current)
		if skip := printed.AfterFence(text[at:current.end]); end == 0 && skip > 0 {
			if end = s.documentAt(lineAt(text, at+skip)); end > 0 {
				at += skip
			}
		}
		if end == 0 {
			if command := parseCommand(current.body, s.kinds); command != nil {
				s.command = command
			}
			at = current.end
			continue
		}
		s.addText(plainFrom, at)
		at, plainFrom = end, end
	}
	s.addText(plainFrom, len(text))
	return s.fatal
}

// documentAt reads the document that starts on the line, and returns where it ends, or zero if none does.
func (s *scanner) documentAt(first line) int {
	if first.body == "" || first.indent > maxIndent || s.effort < 0 {
		return 0
	}
	if first.body[0] == '{' || first.body[0] == '[' {
		return s.jsonAt(first)
	}
	return s.yamlAt(first)
}

func (s *scanner) addText(from, to int) {
	for line := range strings.Lines(s.text[from:to]) {
		if line = strings.TrimSpace(line); line != "" && line != "---" && line != "..." {
			passage := Passage{Line: s.lineOf(from), Text: s.text[from:to]}
			// A small part must not keep the whole file in memory.
			if 2*len(passage.Text) < len(s.text) {
				passage.Text = strings.Clone(passage.Text)
			}
			s.Text = append(s.Text, passage)
			return
		}
	}
}

// lineOf is quick when offsets come nearly in order.
func (s *scanner) lineOf(offset int) int {
	if offset >= s.counted {
		s.line += strings.Count(s.text[s.counted:offset], "\n")
	} else {
		s.line -= strings.Count(s.text[offset:s.counted], "\n")
	}
	s.counted = offset
	return s.line
}

func (s *scanner) problem(line int, err error) {
	switch {
	case errors.Is(err, errLimit):
		s.fatal = fmt.Errorf("the document at line %d is %w", line, err)
	case errors.Is(err, bundle.ErrNewer):
		s.fatal = err
	default:
		s.Problems = append(s.Problems, fmt.Sprintf("the document at line %d: %v", line, err))
	}
}

// addGroup joins a lone object to those before it, unless a command stands between them.
func (s *scanner) addGroup(group Group) {
	group.Command, s.command = s.command, nil
	if n := len(s.Groups); n > 0 && !group.List && !s.Groups[n-1].List && group.Command == nil {
		last := &s.Groups[n-1]
		last.Objects, last.Names, last.Size = append(last.Objects, group.Objects...), append(last.Names, group.Names...), last.Size+group.Size
		return
	}
	s.Groups = append(s.Groups, group)
}

// line is one line of the text.
type line struct {
	// start and end are offsets. End is past the line feed.
	start, end int
	indent     int
	// tabbed means that a tab follows the indentation, which YAML does not allow.
	tabbed bool
	body   string
}

func lineAt(text string, start int) line {
	end := len(text)
	if i := strings.IndexByte(text[start:], '\n'); i >= 0 {
		end = start + i + 1
	}
	indent := 0
	for start+indent < end && text[start+indent] == ' ' {
		indent++
	}
	rest := text[start+indent : end]
	return line{start: start, end: end, indent: indent, tabbed: strings.HasPrefix(rest, "\t"), body: strings.TrimSpace(rest)}
}
