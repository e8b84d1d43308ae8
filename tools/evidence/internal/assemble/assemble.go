// Package assemble is the last stage of reading: it joins parsed files into a snapshot. It decides which cluster
// each belongs to, which kinds are complete, and what time it was.
package assemble

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/tools/evidence/internal/parse"
	"github.com/vrepro/vrepro/tools/internal/printable"
	"github.com/vrepro/vrepro/tools/internal/redact"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

type assembler struct {
	// files are those that gave something, or that show what is missing.
	files  []*parse.File
	extras snapshot.Extras
	clock  *clock
	site   *snapshot.Snapshot
}

// Snapshot fails if no file gave anything. A zero now is taken from the evidence.
func Snapshot(files []*parse.File, now time.Time, extras snapshot.Extras) (*snapshot.Snapshot, error) {
	a := &assembler{extras: extras, site: &snapshot.Snapshot{Reading: snapshot.Reading{Skipped: map[string][]string{}}}}
	placeLogs(files)
	for _, f := range files {
		a.account(f)
	}
	if a.site.Reading.Files == 0 {
		return nil, nothingReadable(a.site.Reading)
	}
	a.clock = newClock(files, now)
	a.groupPrinted()
	clusters := a.fillClusters()
	a.fillVCenter()
	a.fillText()
	a.site.Now, a.site.NowSource = a.clock.now()
	a.site.NowIsLowerBound = now.IsZero() && !a.site.Now.Equal(a.clock.collected.at)
	for _, c := range clusters {
		a.fillPartial(c)
	}
	a.site.Scrub()
	return a.site, nil
}

func (a *assembler) warn(format string, arguments ...any) {
	a.site.Reading.Warnings = append(a.site.Reading.Warnings, printable.Line(redact.Text(fmt.Sprintf(format, arguments...))))
}

// account counts the file as read or skipped.
func (a *assembler) account(f *parse.File) {
	const most = 3
	for _, warning := range f.Warnings {
		a.warn("%s: %s", f.Path, warning)
	}
	if t := f.Thinned; t != nil && t.Dropped > 0 && f.Skipped == "" {
		a.warn("%s is too long to keep whole: before its end, %d entries that repeat a wording and %d others were dropped; "+
			"to rule incidents out, give its end alone, as from tail -c 30000000", f.Path, t.Dropped-t.Lost, t.Lost)
	}
	for _, problem := range f.Problems[:min(len(f.Problems), most)] {
		a.warn("%s: %s", f.Path, problem)
	}
	if len(f.Problems) > most {
		a.warn("%s: %d more documents are broken", f.Path, len(f.Problems)-most)
	}
	if reading := &a.site.Reading; f.Skipped == "" {
		reading.Files++
	} else {
		reading.Skipped[f.Skipped] = append(reading.Skipped[f.Skipped], f.Path)
	}
	if f.Skipped == "" || f.Failure != "" || len(f.Problems)+len(f.Groups) > 0 {
		a.files = append(a.files, f)
	}
}

func nothingReadable(reading snapshot.Reading) error {
	switch {
	case len(reading.Warnings) > 0:
		return errors.New(reading.Warnings[0])
	case len(reading.Skipped) > 0:
		return errors.New("skipped " + describeSkipped(reading.Skipped))
	}
	return errors.New("there is no file")
}

func describeSkipped(skipped map[string][]string) string {
	var parts []string
	for _, reason := range sortedKeys(skipped) {
		name := path.Base(skipped[reason][0])
		if more := len(skipped[reason]) - 1; more > 0 {
			name += fmt.Sprintf(" and %d more", more)
		}
		parts = append(parts, fmt.Sprintf("%s (%s)", name, reason))
	}
	return strings.Join(parts, ", ")
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
