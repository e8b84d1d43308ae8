// Package diagnose holds one rule for each incident.
//
// A rule decides from the structure of objects and quotes logs in support. It rules an incident out only when
// everything that could have shown it was collected. Beside its verdict it returns what a fix must act on.
package diagnose

import (
	"cmp"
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
	// Repairable is what a fix may change besides Objects.
	Repairable []string
	// Unseen is evidence that was not collected, and could have told against the finding. No fix starts without it.
	Unseen []Gap
	// FixFlags are the choices that the fix will ask for.
	FixFlags string
	// FixNote explains them.
	FixNote string
	// Workaround is the next step of an incident that has no fix.
	Workaround string
	// Error is why a rules file could not be applied.
	Error string
	// Explains are objects that it accounts for, in clusters other than its own too.
	Explains []Located
}

// Located is an object, as "Kind namespace/name", with its cluster.
type Located struct{ Cluster, Object string }

// Quote is a fact, and where it was read.
type Quote struct {
	Source string
	Text   string
	Origin snapshot.Origin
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

	// positions finds a cluster's Case.
	positions map[string]int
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
	i, known := d.positions[finding.Cluster]
	if !known {
		if d.positions == nil {
			d.positions = map[string]int{}
		}
		i = len(d.Cases)
		d.positions[finding.Cluster] = i
		d.Cases = append(d.Cases, Case[T]{Finding: Finding{Cluster: finding.Cluster}})
	}
	c := &d.Cases[i]
	if c.Verdict == "" || c.Verdict != Found && finding.Verdict == Found {
		c.Verdict, c.Summary, c.FixFlags, c.FixNote = finding.Verdict, finding.Summary, finding.FixFlags, finding.FixNote
		c.Workaround = finding.Workaround
		// The quotes that back the summary come first.
		c.Quotes, finding.Quotes = slices.Clone(finding.Quotes), c.Quotes
	}
	c.Objects = append(c.Objects, finding.Objects...)
	c.Explains = append(c.Explains, finding.Explains...)
	c.Quotes = append(c.Quotes, finding.Quotes...)
	c.Missing = append(c.Missing, finding.Missing...)
	if finding.Verdict == Found {
		c.Targets = append(c.Targets, targets...)
		c.Repairable, c.Unseen = append(c.Repairable, finding.Repairable...), append(c.Unseen, finding.Unseen...)
	}
}

// Merge returns one finding for each cluster, in the order of their first appearance.
func Merge(findings []Finding) (merged []Finding) {
	var d Diagnosis[struct{}]
	for _, finding := range findings {
		d.add(finding)
	}
	for _, c := range d.finished().Cases {
		merged = append(merged, c.Finding)
	}
	return merged
}

// finished drops what add has repeated.
func (d *Diagnosis[T]) finished() Diagnosis[T] {
	for i := range d.Cases {
		c := &d.Cases[i]
		c.Objects, c.Quotes, c.Missing = distinct(c.Objects), distinct(c.Quotes), distinct(c.Missing)
	}
	return *d
}

// settle sets Otherwise: clear for the given reason if nothing is missing, and else unknown.
func (d *Diagnosis[T]) settle(missing []Gap, reason string) {
	d.Otherwise = Finding{Verdict: Clear, Summary: reason}
	if len(missing) > 0 {
		d.Otherwise = NotCollected(missing)
	}
}

// DeploymentsOf names a controller's Deployments, as a finding does.
func DeploymentsOf(m *snapshot.Kube, controller snapshot.Controller) (names []string) {
	for _, deployment := range m.DeploymentsOf(controller) {
		names = append(names, deployment.String())
	}
	return names
}

func quoteObject(object snapshot.Meta, format string, args ...any) Quote {
	return Quote{Source: object.String(), Text: fmt.Sprintf(format, args...), Origin: object.Origin}
}

func quoteLine(line snapshot.Line) Quote {
	return Quote{Source: cmp.Or(line.Source, "text"), Text: line.Text, Origin: line.Origin}
}

// tooEarly turns clear into unknown if some clusters show the first signs. A stuck cluster writes nothing, so a dump
// of it can seem to have been taken at the moment that it stuck.
func (d *Diagnosis[T]) tooEarly(s *snapshot.Snapshot, clusters []string, signs string, limit time.Duration) {
	if len(clusters) == 0 || d.Otherwise.Verdict != Clear {
		return
	}
	advice := "Look again in " + span(limit)
	if s.NowIsLowerBound {
		advice += ", or give --now if the evidence was collected later than its newest timestamp"
	}
	d.Otherwise = Finding{Verdict: Unknown, Summary: fmt.Sprintf("%s %s.%s", signs, advice, checked(clusters))}
}

func (f *Finding) quote(object snapshot.Meta, format string, args ...any) {
	f.Quotes = append(f.Quotes, quoteObject(object, format, args...))
}

// quoteLast quotes the newest of the lines, if there are any.
func (f *Finding) quoteLast(lines []snapshot.Line) {
	if len(lines) > 0 {
		f.Quotes = append(f.Quotes, quoteLine(lines[len(lines)-1]))
	}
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
	const most = 10
	if clusters = slices.Compact(clusters); len(clusters) > most {
		return fmt.Sprintf(" Checked: %s and %d more.", strings.Join(clusters[:most], ", "), len(clusters)-most)
	}
	return " Checked: " + strings.Join(clusters, ", ") + "."
}

// Span words a duration as the findings do.
func Span(d time.Duration) string { return span(d) }

// RuledOut is the clear verdict for the clusters.
func RuledOut(reason string, clusters []string) Finding {
	return Finding{Verdict: Clear, Summary: reason + checked(clusters)}
}

// NotCollected is the unknown verdict for want of evidence.
func NotCollected(missing []Gap) Finding {
	return Finding{Verdict: Unknown, Summary: "The evidence that would show it was not collected.", Missing: distinct(missing)}
}
