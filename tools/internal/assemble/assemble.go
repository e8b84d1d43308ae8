// Package assemble reads files into a snapshot. It decides which cluster each belongs to, which kinds are
// complete, and what time it was.
package assemble

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/vrepro/vrepro/tools/internal/bundle"
	"github.com/vrepro/vrepro/tools/internal/document"
	"github.com/vrepro/vrepro/tools/internal/plaintext"
	"github.com/vrepro/vrepro/tools/internal/redact"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
	"github.com/vrepro/vrepro/tools/internal/unpack"
)

const otherKinds = "objects of other kinds"

// file is one text file, parsed.
type file struct {
	path string
	place
	extras snapshot.Extras
	document.Content
	manifest *bundle.Manifest
	// logs are the parts of its text that are one controller's log. The rest stays in Text.
	logs []logPart
	// failure is the message that the collection script saved in place of a list or a log.
	failure string
}

type reader struct {
	kinds   document.Kinds
	extras  snapshot.Extras
	parsers *errgroup.Group
	files   []*file
	site    *snapshot.Snapshot
}

// Read reads the paths. A zero now is taken from the evidence.
func Read(ctx context.Context, paths []string, stdin io.Reader, now time.Time, extras snapshot.Extras) (*snapshot.Snapshot, error) {
	r := &reader{kinds: extras.AllKinds(), extras: extras, site: &snapshot.Snapshot{Reading: snapshot.Reading{Skipped: map[string][]string{}}}}
	r.parsers, ctx = errgroup.WithContext(ctx)
	r.parsers.SetLimit(min(runtime.GOMAXPROCS(0), 4))
	walked := unpack.Walk(ctx, paths, stdin, unpack.DefaultLimits(), r)
	if err := r.parsers.Wait(); err != nil {
		return nil, err
	}
	if walked != nil {
		return nil, walked
	}
	r.account()
	if r.site.Reading.Files == 0 {
		return nil, r.nothingReadable(paths)
	}
	clock := r.newClock(now)
	r.fillClusters(clock)
	r.fillVCenter()
	r.fillText(clock)
	r.site.Now, r.site.NowSource = clock.now()
	r.site.NowIsLowerBound = now.IsZero() && !r.site.Now.Equal(clock.collected.at)
	r.site.Scrub()
	return r.site, nil
}

func (r *reader) Wants(path string) bool {
	reason := r.reasonToSkip(path)
	if reason != "" {
		r.Skipped(path, reason)
	}
	return reason == ""
}

func (r *reader) Skipped(path, reason string) {
	r.site.Reading.Skipped[reason] = append(r.site.Reading.Skipped[reason], path)
}

func (r *reader) Broken(path string, err error) {
	r.files = append(r.files, &file{path: path, place: locate(path), Content: document.Content{Problems: []string{err.Error()}}})
}

func (r *reader) Text(path string, data []byte) error {
	f := &file{path: path, extras: r.extras}
	r.files = append(r.files, f)
	r.parsers.Go(func() error {
		if err := f.parse(plaintext.Decode(data), r.kinds); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	})
	return nil
}

func (r *reader) warn(format string, arguments ...any) {
	r.site.Reading.Warnings = append(r.site.Reading.Warnings, redact.Text(plaintext.Line(fmt.Sprintf(format, arguments...))))
}

func (f *file) parse(text string, kinds document.Kinds) (err error) {
	f.place = locate(f.path)
	if f.own && strings.HasSuffix(f.path, ".missing") {
		f.failure, _, _ = strings.Cut(strings.TrimSpace(text)+" ", "\n")
		return nil
	}
	if f.pod != "" {
		f.addPodLog(text)
		return nil
	}
	implied, _ := kinds.Named(f.kind)
	if f.Content, err = document.Parse(text, kinds, implied); err != nil {
		return err
	}
	if f.Bundle != nil {
		if f.manifest, err = bundle.ReadManifest(f.Bundle); errors.Is(err, bundle.ErrNewer) {
			return err
		} else if err != nil {
			f.Problems = append(f.Problems, err.Error())
		}
	}
	// What is left of a broken document or of a collector's own records is not something that a person wrote.
	if len(f.Groups) == 0 && len(f.Problems) > 0 && startsAsData(text) || f.root != "" || strings.HasSuffix(f.path, "-log-metadata.json") {
		f.Text = nil
	}
	f.findLogs()
	return nil
}

func startsAsData(text string) bool {
	text = strings.TrimLeft(text, "- \n")
	return strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") || strings.HasPrefix(text, "apiVersion:")
}

// account counts each file as read or skipped.
func (r *reader) account() {
	for _, f := range r.files {
		const most = 3
		for _, problem := range f.Problems[:min(len(f.Problems), most)] {
			r.warn("%s: %s", f.path, problem)
		}
		if len(f.Problems) > most {
			r.warn("%s: %d more documents are broken", f.path, len(f.Problems)-most)
		}
		if reason := f.reasonUnused(); reason != "" {
			r.Skipped(f.path, reason)
		} else {
			r.site.Reading.Files++
		}
	}
}

func (f *file) reasonUnused() string {
	for _, group := range f.Groups {
		if len(group.Objects) > 0 || group.List && group.Size == 0 && len(f.Problems) == 0 {
			return ""
		}
	}
	switch {
	case len(f.Text)+len(f.logs)+len(f.VCenter.Libraries)+len(f.VCenter.Items) > 0 || f.VCenter.HasVMs || f.manifest != nil:
		return ""
	case len(f.Problems) > 0:
		return "broken"
	case f.failure != "":
		return "not collected"
	case f.Others > 0:
		return otherKinds
	}
	return "nothing of use"
}

func (r *reader) nothingReadable(paths []string) error {
	cause := "there is no file"
	if reading := r.site.Reading; len(reading.Warnings) > 0 {
		cause = reading.Warnings[0]
	} else if len(reading.Skipped) > 0 {
		cause = "skipped " + describeSkipped(reading.Skipped)
	}
	return fmt.Errorf("nothing readable in %s: %s", plaintext.Line(strings.Join(paths, ", ")), cause)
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
