package rules

import (
	"slices"
	"sync"

	"github.com/vrepro/vrepro/tools/internal/diagnose"
	"github.com/vrepro/vrepro/tools/internal/pasted"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// Text judges pasted text for several files, in one pass that it makes only if it is asked.
type Text struct {
	matches func() map[phrase][]pasted.Match
}

// phrase stands for a symptom's own pattern, or for those that rule it out.
type phrase struct {
	symptom *symptom
	unless  bool
}

// ReadText prepares the search.
func ReadText(s *snapshot.Snapshot, files []*File) Text {
	return Text{sync.OnceValue(func() map[phrase][]pasted.Match {
		patterns := map[phrase][]pasted.Pattern{}
		for _, f := range files {
			for i := range f.pasted {
				symptom := &f.pasted[i]
				patterns[phrase{symptom, false}], patterns[phrase{symptom, true}] = []pasted.Pattern{symptom.pattern}, symptom.unless
			}
		}
		return diagnose.SearchText(s, patterns)
	})}
}

// Reconsider turns a finding that is unknown for want of evidence into a suspected one, if the text shows a symptom.
func (t Text) Reconsider(f *File, finding diagnose.Finding) diagnose.Finding {
	if finding.Verdict != diagnose.Unknown || len(finding.Missing) == 0 {
		return finding
	}
	for i := range f.pasted {
		symptom := &f.pasted[i]
		matches := slices.CompactFunc(slices.Clone(t.matches()[phrase{symptom, false}]), func(a, b pasted.Match) bool { return a.Position == b.Position })
		if len(matches) < symptom.atLeast || len(t.matches()[phrase{symptom, true}]) > 0 {
			continue
		}
		finding.Verdict, finding.Summary, finding.Workaround = diagnose.Suspected, symptom.summary, f.Workaround
		for _, match := range matches[max(0, len(matches)-mostQuoted):] {
			finding.Quotes = append(finding.Quotes, quoteLine(match.Line))
		}
		break
	}
	return finding
}
