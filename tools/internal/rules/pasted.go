package rules

import (
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/vrepro/vrepro/internal/cellib"
	"github.com/vrepro/vrepro/tools/internal/pasted"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// longestExcerpt is the most lines of a log, sent without any object, that are taken for someone's selection.
const longestExcerpt = 100

// pastedText keeps what has been found in the evidence that is not objects. Nothing is searched until a rule asks.
type pastedText struct {
	// waiting are the files whose signs the next search looks for too.
	waiting  []*File
	searched map[*File]bool
	passages []passage
}

// passage is all of the pasted text, or the end of one log.
type passage struct {
	lines []snapshot.Line
	// offset is the number of lines in the passages before it.
	offset int
	// excerpt means that a person chose the lines, and will have left out those that repeat.
	excerpt bool
	matches map[signKey][]pasted.Match
}

type signKey struct {
	file *File
	name string
}

// sign returns the lines that show one of a file's signs.
func (s *Site) sign(f *File, name string) *cellib.List {
	var items []ref.Val
	shared := &cellib.Line{}
	for _, p := range s.search(f) {
		for _, match := range p.matches[signKey{f, name}] {
			items = append(items, s.lineItem(p.offset+match.Position, match.Line, shared, match.Rest))
		}
	}
	return cellib.NewList(items, nil)
}

// search returns the passages, with the file's signs found.
func (s *Site) search(f *File) []passage {
	t := &s.text
	if t.searched[f] {
		return t.passages
	} else if t.passages == nil {
		t.passages, t.searched = s.passages(), map[*File]bool{}
	}
	patterns := map[signKey][]pasted.Pattern{}
	for _, file := range append(slices.Clip(t.waiting), f) {
		for name, alternatives := range file.signs {
			patterns[signKey{file, name}] = alternatives
		}
		t.searched[file] = true
	}
	t.waiting = nil
	for _, p := range t.passages {
		maps.Copy(p.matches, pasted.Search(p.lines, patterns))
	}
	return t.passages
}

// passages takes pasted text whatever its age, since its times often lack a year, and only the end of a log.
func (s *Site) passages() []passage {
	kubes := append([]*snapshot.Kube{&s.Management}, s.Workloads...)
	alone := !slices.ContainsFunc(kubes, func(kube *snapshot.Kube) bool { return len(kube.Raw) > 0 })
	all, offset := []passage{{s.Text, 0, true, map[signKey][]pasted.Match{}}}, len(s.Text)
	for _, kube := range kubes {
		for _, controller := range slices.Sorted(maps.Keys(kube.Logs)) {
			lines := kube.Logs[controller].Items
			excerpt := alone && len(lines) <= longestExcerpt
			lines = s.endOf(controller, lines)
			all, offset = append(all, passage{lines, offset, excerpt, map[signKey][]pasted.Match{}}), offset+len(lines)
		}
	}
	return all
}

// endOf is longer than the longest back-off, 1000 s, so a reconcile that keeps failing shows in it. Cluster API's own
// log also records rollouts, which can be hours apart.
func (s *Site) endOf(controller snapshot.Controller, lines []snapshot.Line) []snapshot.Line {
	if len(lines) == 0 || lines[len(lines)-1].At.IsZero() {
		return lines
	}
	start := s.Now.Add(-20 * time.Minute)
	if controller == snapshot.CAPI {
		start = s.Now.Add(-4 * time.Hour)
	}
	return lines[sort.Search(len(lines), func(i int) bool { return !lines[i].At.Before(start) }):]
}

// reconsider turns a finding that the objects leave unknown into a suspected one, if the text shows a symptom.
func (j *judging) reconsider(finding Finding) Finding {
	e := j.aboutAll(j.site.whole)
	for _, s := range j.symptoms {
		quotes, shows := j.shows(e, s, finding)
		if !shows {
			continue
		}
		suspicion := j.describe(s.rule, e, Suspected, finding.Missing)
		for _, need := range s.needs {
			suspicion.Missing = distinct(slices.Concat(suspicion.Missing, j.site.gapsIn(j.read(e.scope, need))))
		}
		suspicion.Quotes, suspicion.Explains = distinct(append(suspicion.Quotes, quotes...)), nil
		return suspicion
	}
	return finding
}

// shows also returns the quotes of a symptom that has phrases. Those count if evidence is missing. Where the first
// signs are too recent they count only in an excerpt, whose sender would not have troubled with a passing error.
func (j *judging) shows(e *evaluation, s symptom, unknown Finding) (quotes []cellib.Quote, _ bool) {
	if s.when != nil {
		return nil, j.holds(e, s.when) == types.True
	}
	early := len(unknown.Missing) == 0
	if early && !j.site.NowIsLowerBound {
		return nil, false
	}
	var standing []pasted.Match
	for _, p := range j.site.search(j.File) {
		of := func(name string) []pasted.Match { return p.matches[signKey{j.File, name}] }
		if len(of(s.unless)) > 0 {
			return nil, false
		}
		matches := pasted.Until(p.lines, pasted.Except(p.lines, of(s.phrases), of(s.except)), s.until)
		matches = slices.CompactFunc(slices.Clone(matches), func(a, b pasted.Match) bool { return a.Position == b.Position })
		if p.excerpt || !early && len(matches) >= s.repeats {
			standing = append(standing, matches...)
		}
	}
	for _, match := range standing[max(0, len(standing)-mostQuoted):] {
		quotes = append(quotes, quoteOf(match.Line))
	}
	return quotes, len(standing) >= s.atLeast
}
