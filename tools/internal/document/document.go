// Package document finds the API objects, govc output and plain lines in one file's text, whatever its name.
package document

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// ErrLimit refuses a document that would take too much memory.
var ErrLimit = errors.New("over the limit")

// Content is what a file holds.
type Content struct {
	Groups []Group
	// Others counts the objects of kinds that no detector reads. Nothing else of them is kept.
	Others int
	// Text is every stretch of the file that is not a document.
	Text    []Passage
	VCenter Inventory
	// Bundle is the text of a vrepro bundle's manifest, if the file is one.
	Bundle []byte
	// Newest is the latest moment that the objects record.
	Newest time.Time
	// Problems describe what looked like a document but could not be read.
	Problems []string
}

// Passage is a run of lines.
type Passage struct {
	Line int
	Text string
}

// Group is one list, or objects that follow each other outside any list.
type Group struct {
	Objects []Object
	// List is true of a list or array, and Partial if some of it is missing.
	List, Partial bool
	// Size counts its objects of every kind.
	Size int
	// Kind is that of a typed list, and Typed is true even if that kind is not a known one.
	Kind  snapshot.Kind
	Typed bool
	// Command is the kubectl command line above it, if there is one.
	Command *Command
}

// Object is a manifest of a known kind.
type Object struct {
	snapshot.Ref
	Line            int
	UID             string
	ResourceVersion string
	// Links name the nodes and volumes that it shares with other objects of its cluster.
	Links []string
	JSON  []byte
}

type parser struct {
	Content
	text  string
	kinds Kinds
	// implied is the kind of objects that do not state one.
	implied snapshot.Kind
	command *Command
	// effort bounds the text that is scanned in vain, which would otherwise grow with the square of its length.
	effort int
	// notYAML holds, for each indentation, the offset up to which there is no document.
	notYAML [maxIndent + 1]int
	// counted and line are an offset and its line's number.
	counted, line int
	fatal         error
}

// Parse reads clean text. Implied is the kind of any list item that states none, and may be zero.
// It fails only with ErrLimit.
func Parse(text string, kinds Kinds, implied snapshot.Kind) (Content, error) {
	p := &parser{text: text, kinds: kinds, implied: implied, line: 1, effort: 8*len(text) + 1<<20}
	plainFrom := 0
	for at := 0; at < len(text) && p.fatal == nil; {
		current := lineAt(text, at)
		end := p.documentAt(current)
		if end == 0 {
			if command := parseCommand(current.body, kinds); command != nil {
				p.command = command
			}
			at = current.end
			continue
		}
		p.addText(plainFrom, at)
		at, plainFrom = end, end
	}
	p.addText(plainFrom, len(text))
	return p.Content, p.fatal
}

// documentAt reads the document that starts on the line, and returns where it ends, or zero if none does.
func (p *parser) documentAt(first line) int {
	if first.body == "" || first.indent > maxIndent || p.effort < 0 {
		return 0
	}
	if first.body[0] == '{' || first.body[0] == '[' {
		return p.jsonAt(first)
	}
	return p.yamlAt(first)
}

func (p *parser) addText(from, to int) {
	for line := range strings.Lines(p.text[from:to]) {
		if line = strings.TrimSpace(line); line != "" && line != "---" && line != "..." {
			p.Text = append(p.Text, Passage{Line: p.lineOf(from), Text: strings.Clone(p.text[from:to])})
			return
		}
	}
}

// lineOf is quick when offsets come nearly in order.
func (p *parser) lineOf(offset int) int {
	if offset >= p.counted {
		p.line += strings.Count(p.text[p.counted:offset], "\n")
	} else {
		p.line -= strings.Count(p.text[offset:p.counted], "\n")
	}
	p.counted = offset
	return p.line
}

func (p *parser) problem(line int, err error) {
	if errors.Is(err, ErrLimit) {
		p.fatal = fmt.Errorf("the document at line %d is %w", line, err)
		return
	}
	p.Problems = append(p.Problems, fmt.Sprintf("the document at line %d: %v", line, err))
}

// addGroup joins a lone object to those before it, unless a command stands between them.
func (p *parser) addGroup(group Group) {
	group.Command, p.command = p.command, nil
	if n := len(p.Groups); n > 0 && !group.List && !p.Groups[n-1].List && group.Command == nil {
		last := &p.Groups[n-1]
		last.Objects, last.Size = append(last.Objects, group.Objects...), last.Size+group.Size
		return
	}
	p.Groups = append(p.Groups, group)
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
