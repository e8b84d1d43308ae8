// Package diagnose holds one rule for each incident.
//
// A rule decides from the structure of objects and quotes logs in support. It rules an incident out only when
// everything that could have shown it was collected. Beside its verdict it returns what a fix must act on.
package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// The incidents' names.
const (
	VCenterDisconnectName  = "vcenter-disconnect"
	ImageDeletionName      = "image-deletion"
	LabelReorderName       = "label-reorder"
	DualMountsName         = "dual-mounts"
	ShutdownNodeDetachName = "shutdown-node-detach"
)

// Verdict has the values of detect.Verdict.
type Verdict string

// The verdicts.
const (
	Found     Verdict = "found"
	Suspected Verdict = "suspected"
	Clear     Verdict = "clear"
	Unknown   Verdict = "unknown"
)

// Finding is a verdict with its grounds.
type Finding struct {
	Verdict Verdict
	Cluster string
	Summary string
	Objects []string
	Quotes  []Quote
	Missing []Gap
	// FixFlags are the choices that the fix will ask for.
	FixFlags string
}

// Quote is a fact, and where it was read.
type Quote struct {
	Source string
	Text   string
}

// Gap is something that was needed and not collected.
type Gap struct {
	What string
	// Command would show it.
	Command string
}

// Risk is a cluster that an incident could strike.
type Risk struct {
	Cluster string
	Summary string
	Objects []string
}

// Case is a cluster in which an incident is found or suspected.
type Case[T any] struct {
	Finding
	// Targets are what a fix acts on.
	Targets []T
}

// Diagnosis is a rule's outcome.
type Diagnosis[T any] struct {
	Cases []Case[T]
	// Otherwise is the clear or unknown verdict that holds if there are no Cases.
	Otherwise Finding
	Risks     []Risk
}

// Findings returns at least one.
func (d Diagnosis[T]) Findings() []Finding {
	if len(d.Cases) == 0 {
		return []Finding{d.Otherwise}
	}
	var findings []Finding
	for _, c := range d.Cases {
		findings = append(findings, c.Finding)
	}
	return findings
}

// add merges a finding into its cluster's Case, which keeps the graver verdict.
func (d *Diagnosis[T]) add(finding Finding, targets ...T) {
	i := slices.IndexFunc(d.Cases, func(c Case[T]) bool { return c.Cluster == finding.Cluster })
	if i < 0 {
		i = len(d.Cases)
		d.Cases = append(d.Cases, Case[T]{Finding: Finding{Cluster: finding.Cluster}})
	}
	c := &d.Cases[i]
	if c.Verdict == "" || c.Verdict != Found && finding.Verdict == Found {
		c.Verdict, c.Summary, c.FixFlags = finding.Verdict, finding.Summary, finding.FixFlags
	}
	c.Objects = union(c.Objects, finding.Objects...)
	c.Quotes = union(c.Quotes, finding.Quotes...)
	c.Missing = union(c.Missing, finding.Missing...)
	if finding.Verdict == Found {
		c.Targets = append(c.Targets, targets...)
	}
}

// settle sets Otherwise: clear for the given reason if nothing is missing, and else unknown.
func (d *Diagnosis[T]) settle(missing []Gap, reason string) {
	d.Otherwise = Finding{Verdict: Clear, Summary: reason}
	if len(missing) > 0 {
		d.Otherwise = Finding{Verdict: Unknown, Summary: "The evidence that would show it was not collected.", Missing: union(nil, missing...)}
	}
}

func (f *Finding) quote(source fmt.Stringer, format string, args ...any) {
	f.Quotes = append(f.Quotes, Quote{Source: source.String(), Text: fmt.Sprintf(format, args...)})
}

// quoteLast quotes the newest of the lines, if there are any.
func (f *Finding) quoteLast(lines []snapshot.Line) {
	if len(lines) > 0 {
		last := lines[len(lines)-1]
		f.Quotes = append(f.Quotes, Quote{Source: last.Source, Text: last.Text})
	}
}

func union[T comparable](list []T, more ...T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// span prints whole minutes, so that the moment of collection does not show in the text.
func span(d time.Duration) string {
	minutes := int(max(d, 0).Round(time.Minute).Minutes())
	if minutes < 60 {
		return fmt.Sprintf("%dm", minutes)
	}
	return fmt.Sprintf("%dh%02dm", minutes/60, minutes%60)
}

// checked names the clusters that a clear verdict speaks for.
func checked(clusters []string) string {
	clusters = slices.DeleteFunc(slices.Sorted(slices.Values(clusters)), func(name string) bool { return name == "" })
	if len(clusters) == 0 {
		return ""
	}
	return " Checked: " + strings.Join(slices.Compact(clusters), ", ") + "."
}
