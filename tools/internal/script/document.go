// Package script writes commands and prose, which may hold untrusted names, as a POSIX shell script or as Markdown.
package script

import (
	"fmt"
	"regexp"
	"strings"
)

// Document is a script with its explanation.
type Document struct {
	Title    string
	Sections []Section
}

// Section is a headed part of a Document.
type Section struct {
	Title  string
	Blocks []Block
}

// Block is a paragraph and the commands that it explains. Either may be absent.
type Block struct {
	// Prose may be any text.
	Prose string
	// Code must have its untrusted words quoted by Join.
	Code []string
	// Inert code is for the reader, and does not run with the script.
	Inert bool
}

// Shell returns the document as a script whose prose is comments.
func (d Document) Shell() string {
	var b strings.Builder
	fmt.Fprintf(&b, "#!/bin/sh\n# %s\n", Printable(d.Title))
	for _, section := range d.Sections {
		fmt.Fprintf(&b, "\n### %s\n", Printable(section.Title))
		for _, block := range section.Blocks {
			b.WriteString("\n")
			for _, line := range wrap(Printable(block.Prose)) {
				fmt.Fprintf(&b, "# %s\n", line)
			}
			for line := range strings.Lines(block.code()) {
				if block.Inert {
					b.WriteString("#   ")
				}
				b.WriteString(line)
			}
		}
	}
	return b.String()
}

func (b Block) code() string {
	if len(b.Code) == 0 {
		return ""
	}
	return strings.Join(b.Code, "\n") + "\n"
}

func wrap(text string) []string {
	const width = 100
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

var markup = regexp.MustCompile("[\\\\`*<>\\[\\]&~#$]|\\b_|_\\b")

// Markdown returns the document with its commands in code blocks. Those that the script runs are marked sh.
func (d Document) Markdown() string {
	escape := func(text string) string { return markup.ReplaceAllString(Printable(text), `\$0`) }
	var b strings.Builder
	fmt.Fprintf(&b, "# %s\n", escape(d.Title))
	for _, section := range d.Sections {
		fmt.Fprintf(&b, "\n## %s\n", escape(section.Title))
		for _, block := range section.Blocks {
			if block.Prose != "" {
				fmt.Fprintf(&b, "\n%s\n", escape(block.Prose))
			}
			// No line of code begins with a name, so none can close the fence.
			if code := block.code(); code != "" && block.Inert {
				fmt.Fprintf(&b, "\n```text\n%s```\n", code)
			} else if code != "" {
				fmt.Fprintf(&b, "\n```sh\n%s```\n", code)
			}
		}
	}
	return b.String()
}
