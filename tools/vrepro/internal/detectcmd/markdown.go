package detectcmd

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/internal/printable"
)

// note is Markdown for a ticket. Whatever may come from evidence goes through code or prose.
type note struct{ strings.Builder }

func (n *note) line(format string, args ...any) { fmt.Fprintf(n, format+"\n", args...) }

func (n *note) report(report detect.Report, l layout) {
	n.line("# Diagnosis\n\n%s", conclusion(report))
	for _, result := range findings(report) {
		n.finding(result)
	}
	if stuck, more := first(report.Unexplained, mostEntries); len(stuck) > 0 {
		n.line("\n## Stuck and unexplained\n")
		for _, s := range stuck {
			n.line("- %s%s %s", code(s.Object), codeInCluster(s.Cluster), prose(stuckState(s)))
			if len(s.Chain) > 1 {
				n.line("  - Path: %s", code(strings.Join(s.Chain, " > ")))
			}
			n.line("  - Deepest: %s", quoted(s.Cause))
		}
		n.rest("", more)
	}
	if risks, more := first(report.Risks, mostEntries); len(risks) > 0 {
		n.line("\n## Risks\n")
		for _, risk := range risks {
			n.line("- **%s**%s: %s %s", prose(risk.Detector), codeInCluster(risk.Cluster), prose(risk.Summary), code(some(risk.Objects, mostObjects)))
		}
		n.rest("", more)
	}
	if others := l.rows(report); len(others) > 0 {
		n.line("\n## Other verdicts\n\n| Incident | Verdict | Why |\n|---|---|---|")
		for _, row := range others {
			n.line("| %s | %s | %s |", prose(strings.Join(row.detectors, ", ")), row.verdict, prose(row.why))
		}
	}
}

func (n *note) finding(result detect.Result) {
	n.line("\n## %s%s: %s\n\n%s\n", prose(result.Detector), codeInCluster(result.Cluster), result.Verdict, prose(result.Summary))
	n.item("About", prose(result.Cause))
	if len(result.Objects) > 0 {
		n.line("- Objects: %s", code(some(result.Objects, mostObjects)))
	}
	n.line("- Evidence:")
	quotes, more := first(result.Evidence, mostQuotes)
	for _, quote := range quotes {
		n.line("  - %s", quoted(quote))
	}
	n.rest("  ", more)
	if versions := result.Versions; versions != nil {
		n.line("- Affected: %s\n- Fixed in: %s\n- Seen: %s", prose(versions.Affected), prose(versions.Fixed), prose(seen(versions)))
	}
	n.item("Source", code(result.Source))
	if len(result.Missing) > 0 {
		n.line("- Missing: %s", prose(some(result.Missing, mostObjects)))
	}
	if nextIsProse(result) {
		n.item("Next", prose(result.Next))
		return
	}
	n.item("Next", strings.TrimSpace(code(result.Next)+" "+prose(result.NextNote)))
	n.item("If found", prose(result.Workaround))
}

// item writes nothing if there is no text.
func (n *note) item(name, markdown string) {
	if markdown != "" {
		n.line("- %s: %s", name, markdown)
	}
}

func (n *note) rest(indent string, more int) {
	if more > 0 {
		n.line("%s- %s", indent, andMore(more))
	}
}

func quoted(quote detect.Quote) string {
	return code(attribution(quote)) + ": " + code(printable.Excerpt(quote.Text, longestQuote))
}

func codeInCluster(cluster string) string {
	if cluster == "" {
		return ""
	}
	return " in " + code(cluster)
}

var backticks = regexp.MustCompile("`+")

// code returns a code span whose fence is longer than any run of backticks in the text.
func code(text string) string {
	if text = printable.Line(text); strings.TrimSpace(text) == "" {
		return ""
	}
	fence := "`"
	for _, run := range backticks.FindAllString(text, -1) {
		if len(run) >= len(fence) {
			fence = run + "`"
		}
	}
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

// active matches a word with markup, or one that a ticket system would turn into a link or a mention.
var active = regexp.MustCompile("(?i)[][\\\\`*_{}<>#|~&@$!]|://|www\\.")

// prose puts each such word in a code span. A backslash would stop markup, but not a mention or a link.
func prose(text string) string {
	words := strings.Fields(printable.Line(text))
	for i, word := range words {
		if active.MatchString(word) {
			// In a table, a bar ends the cell even inside a code span.
			words[i] = code(strings.ReplaceAll(word, "|", `\x7c`))
		}
	}
	return strings.Join(words, " ")
}
