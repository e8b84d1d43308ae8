// Package parse is the second stage of reading: it finds the API objects, govc output, logs and prose in one text
// file, whatever its name. Objects leave it redacted.
package parse

import (
	"bytes"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/vrepro/vrepro/tools/evidence/internal/printed"
	"github.com/vrepro/vrepro/tools/evidence/internal/unpack"
	"github.com/vrepro/vrepro/tools/internal/bundle"
	"github.com/vrepro/vrepro/tools/internal/printable"
	"github.com/vrepro/vrepro/tools/internal/redact"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// File is what one file holds.
type File struct {
	Path string
	Place
	Groups []Group
	// Logs are the stretches of the file that are one controller's log, and Text the others that are no document.
	Logs []Log
	Text []Passage
	// Unplaced are the logs that only their Pods can tell the controller of.
	Unplaced []PodLog
	// Printed holds the objects of each table and description in Text. They are not redacted yet: see Partial.
	Printed [][]*printed.Object
	VCenter Inventory
	// Thinned is set if those are only a part of a long log. Their lines' numbers are then of that part.
	Thinned *unpack.Thinned
	// Manifest is set if the file is that of a vrepro bundle.
	Manifest *bundle.Manifest
	// Failure is the message that the collection script saved in place of a list or a log.
	Failure string
	// Newest is the latest moment that the objects record.
	Newest time.Time
	// Problems describe what could not be read. They make the file's lists incomplete, and Warnings do not.
	Problems []string
	Warnings []string
	// Skipped says why the file gave nothing. It is empty if it gave something.
	Skipped string
}

// Passage is a run of lines.
type Passage struct {
	Line int
	Text string
}

// Group is one list, or objects that follow each other outside any list.
type Group struct {
	Objects []snapshot.Raw
	// Printed is set if its objects are partial.
	Printed []*printed.Object
	// Names are those of the nodes, volumes and disks that its objects are or use, and their UIDs. They show which
	// groups are of one cluster.
	Names []string
	// List is true of a list or array, and Partial if some of it is missing.
	List, Partial bool
	// Size counts its objects of every kind.
	Size int
	// Kinds are those that a list is known to be about, even if it has no object of them.
	Kinds []snapshot.Kind
	// Command is the kubectl command line above it, if there is one.
	Command *Command

	// typed means that the list states its items' kind, which may not be a known one.
	typed bool
}

// Empty reports whether it is a list of nothing.
func (g Group) Empty() bool { return g.List && g.Size == 0 }

// Parser knows what is wanted of files. It is safe for concurrent use.
type Parser struct {
	kinds  kinds
	extras snapshot.Extras
	keep   redact.Fields
}

// New returns a Parser for the usual kinds, logs and fields, and the extra ones.
func New(extras snapshot.Extras) *Parser {
	return &Parser{kinds: extras.AllKinds(), extras: extras, keep: redact.Keeping(extras.Fields)}
}

// Parse fails only for a document that is over a limit, or a bundle of a newer format.
func (p *Parser) Parse(in unpack.File) (File, error) {
	f := File{Path: in.Path, Skipped: in.Skipped, Thinned: in.Thinned}
	if f.Skipped != "" {
		return f, nil
	}
	f.Place = p.locate(in.Path)
	if bytes.IndexByte(in.Text, '\n') < 0 {
		in.Text = bytes.ReplaceAll(in.Text, []byte("\r"), []byte("\n"))
	}
	switch text := printable.Clean(string(in.Text)); {
	case in.Err != nil:
		f.Problems = []string{in.Err.Error()}
	case f.Bundle && strings.HasSuffix(f.Path, ".missing"):
		f.Failure, _, _ = strings.Cut(strings.TrimSpace(text)+" ", "\n")
	case f.pod != "":
		p.addPodLog(&f, text)
	case f.Thinned != nil:
		f.Text = []Passage{{Line: 1, Text: text}}
		p.findLogs(&f)
	default:
		if f.Root == "" {
			text = unquoted(f.fromExport(fromIndentedLog(text)))
		}
		if err := p.scan(&f, text); err != nil {
			return f, fmt.Errorf("%s: %w", f.Path, err)
		}
		// What is left of a broken document or of a collector's own records is not something that a person wrote.
		if len(f.Groups) == 0 && len(f.Problems) > 0 && startsAsData(text) || f.Root != "" || strings.HasSuffix(f.Path, "-log-metadata.json") {
			f.Text = nil
		}
		p.findLogs(&f)
		p.nameKinds(&f)
		p.findPrinted(&f)
	}
	f.Skipped = f.reasonUnused()
	if before, _, found := bytes.Cut(in.Text, []byte(string(utf8.RuneError))); found && (f.Skipped == "" || len(f.Problems) > 0) {
		f.warn(f.lineNumber(1+bytes.Count(before, []byte("\n"))),
			"is not valid UTF-8, so some characters were lost; if the file is in Windows-1252 or another encoding, save it as UTF-8")
	}
	return f, nil
}

// warn keeps only the first few, since one cause can strike every line.
func (f *File) warn(line int, problem string) {
	const most = 3
	if len(f.Warnings) < most {
		f.Warnings = append(f.Warnings, fmt.Sprintf("line %d %s", line, problem))
	}
}

func startsAsData(text string) bool {
	text = strings.TrimLeft(text, "- \n")
	return strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") || strings.HasPrefix(text, "apiVersion:")
}

const otherKinds = "objects of other kinds"

func (f *File) reasonUnused() string {
	for _, group := range f.Groups {
		if len(group.Objects) > 0 || group.Empty() && len(f.Problems) == 0 {
			return ""
		}
	}
	switch {
	case len(f.Text)+len(f.Logs)+len(f.VCenter.Libraries)+len(f.VCenter.Items) > 0 || f.VCenter.HasVMs || f.Manifest != nil:
		return ""
	case len(f.Problems) > 0:
		return "broken"
	case f.Failure != "":
		return "not collected"
	case len(f.Unplaced) > 0:
		return OtherLog
	case len(f.Groups) > 0:
		return otherKinds
	}
	return "nothing of use"
}
