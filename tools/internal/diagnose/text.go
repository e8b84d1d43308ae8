package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/vrepro/vrepro/tools/internal/pasted"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// Text judges what is not objects: pasted log lines, tables and describe output, and controllers' logs.
// It gives at most Suspected, and is read only if a rule could not decide from the objects.
type Text struct {
	site   *snapshot.Snapshot
	signs  func() map[sign][]pasted.Match
	tables func() []pasted.Table
}

// ReadText does no work until it is asked.
func ReadText(s *snapshot.Snapshot) Text {
	return Text{
		site:   s,
		signs:  sync.OnceValue(func() map[sign][]pasted.Match { return SearchText(s, signPatterns()) }),
		tables: sync.OnceValue(func() []pasted.Table { return pasted.Tables(s.Text) }),
	}
}

// SearchText takes pasted text whatever its age, since its times often lack a year, and only the end of a log.
func SearchText[Name comparable](s *snapshot.Snapshot, patterns map[Name][]pasted.Pattern) map[Name][]pasted.Match {
	signs := pasted.Search(s.Text, patterns)
	offset := len(s.Text)
	for _, kube := range append([]*snapshot.Kube{&s.Management}, s.Workloads...) {
		for _, controller := range slices.Sorted(maps.Keys(kube.Logs)) {
			lines, window := kube.Logs[controller].Items, retryWindow
			if controller == snapshot.CAPI {
				window = ChurnWindow
			}
			if start, _ := slices.BinarySearchFunc(lines, s.Now.Add(-window), func(line snapshot.Line, at time.Time) int {
				return line.At.Compare(at)
			}); len(lines) > 0 && !lines[len(lines)-1].At.IsZero() {
				lines = lines[start:]
			}
			for name, matches := range pasted.Search(lines, patterns) {
				for _, match := range matches {
					match.Position += offset
					signs[name] = append(signs[name], match)
				}
			}
			offset += len(lines)
		}
	}
	return signs
}

// Reconsider turns an incident's Unknown finding into a Suspected one if the text shows its symptoms.
func (t Text) Reconsider(incident string, finding Finding) Finding {
	if finding.Verdict != Unknown {
		return finding
	}
	suspicion := map[string]func() Finding{
		VCenterDisconnectName:  t.disconnect,
		ImageDeletionName:      t.imageDeletion,
		LabelReorderName:       t.labelReorder,
		DualMountsName:         t.dualMounts,
		ShutdownNodeDetachName: t.shutdownNode,
	}[incident]()
	if len(suspicion.Quotes) == 0 {
		return finding
	}
	suspicion.Verdict = Suspected
	suspicion.Quotes = distinct(suspicion.Quotes)
	suspicion.Missing = distinct(slices.Concat(finding.Missing, suspicion.Missing))
	return suspicion
}

func (t Text) shows(name sign) bool { return len(t.signs()[name]) > 0 }

// last returns the sign's last match, if there is one.
func (t Text) last(name sign) []snapshot.Line { return lastLine(t.signs()[name]) }

func lastLine(matches []pasted.Match) []snapshot.Line {
	if len(matches) == 0 {
		return nil
	}
	return []snapshot.Line{matches[len(matches)-1].Line}
}

// after returns the matches of a sign that follow every match of the other.
func (t Text) after(name, other sign) []pasted.Match {
	matches, others := t.signs()[name], t.signs()[other]
	if len(others) == 0 {
		return matches
	}
	start, _ := slices.BinarySearchFunc(matches, others[len(others)-1].Position+1, func(match pasted.Match, position int) int {
		return cmp.Compare(match.Position, position)
	})
	return matches[start:]
}

// machineIn returns the first row of a table of Machines that is in one of the phases, if there is one.
func (t Text) machineIn(phases ...string) []snapshot.Line {
	for _, table := range t.tables() {
		if !table.Has("PHASE") || !table.Has("PROVIDERID") && !table.Has("NODE") {
			continue
		}
		for _, row := range table.Rows {
			if slices.ContainsFunc(row.Cells, func(cell string) bool { return slices.Contains(phases, cell) }) {
				return []snapshot.Line{row.Line}
			}
		}
	}
	return nil
}

func suspicion(summary string, missing []Gap, lines ...[]snapshot.Line) Finding {
	finding := Finding{Summary: summary, Missing: missing}
	for _, line := range slices.Concat(lines...) {
		finding.Quotes = append(finding.Quotes, quoteLine(line))
	}
	return finding
}
