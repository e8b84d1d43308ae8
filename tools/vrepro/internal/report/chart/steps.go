package chart

import (
	"fmt"
	"strings"

	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/scenarios/artifact"
	"github.com/vrepro/vrepro/tools/detect"
)

// addSteps adds those that had begun by the time that the timeline had so many entries.
func (b *builder) addSteps(entries int) {
	for ; len(b.nextSteps) > 0 && b.nextSteps[0].After <= entries; b.nextSteps = b.nextSteps[1:] {
		b.addStep(b.nextSteps[0])
	}
}

func (b *builder) addStep(step artifact.Step) {
	e := Event{At: b.seconds(step.At), Title: step.Text, Source: fmt.Sprintf("line %d of the scenario", step.Line)}
	switch step.Action {
	case "advance", "remember", "awaitCall", "detect":
	case "expect":
		b.addExpectation(step, e)
	case "fix":
		b.faults.row("fix").add("", stepMark(step, "vrepro fix", good), b.action(e))
	default:
		// Unlike in YAML, the braces of a step's arguments only get in the way.
		label := step.Text
		if arguments, ok := strings.CutPrefix(label, step.Action+": {"); ok && strings.HasSuffix(arguments, "}") {
			label = step.Action + " " + strings.TrimSuffix(arguments, "}")
		}
		mark := stepMark(step, label, fault)
		b.faults.row("steps").add(mark.Label, mark, b.action(e))
	}
}

func stepMark(step artifact.Step, label string, tone Tone) Mark {
	if step.Failed {
		return Mark{Label: "failed: " + label, Tone: failed}
	}
	return Mark{Label: label, Tone: tone}
}

func (b *builder) addExpectation(step artifact.Step, e Event) {
	e.Title, e.Text = "This held, as expected", step.Claims
	label, tone := strings.Join(step.Claims, "; "), plain
	if f := b.saved.Result.Failure; step.Failed && f != nil {
		// The failure names only the claims that were false.
		e.Title, e.Text = "This was expected, and did not hold", account(f)
		label, tone = "not met: "+f.Expected, failed
	} else if step.Failed {
		e.Title, label, tone = "This was expected, and could not be tested", "not tested: "+label, warn
	}
	row, event := b.findings.row("expected"), b.event(e)
	switch ended := b.seconds(step.Ended); {
	case ended > e.At:
		row.Spans = append(row.Spans, Span{From: e.At, To: ended, Label: label, Tone: tone, Event: event})
	case step.Failed:
		row.add("", Mark{Label: label, Tone: tone}, event)
	default:
		row.add("", Mark{Tone: tone}, event)
	}
}

func account(f *scenarios.Failure) []string {
	return []string{"Expected: " + f.Expected, "Found: " + f.Found}
}

func (b *builder) addNote(entry artifact.Entry) {
	if text, ok := strings.CutPrefix(entry.Outcome, "fix: "); ok {
		b.faults.row("fix").add("", Mark{Tone: good}, b.event(Event{At: b.seconds(entry.At), Title: text, Source: "vrepro fix"}))
	}
}

func (b *builder) addFindings() {
	for _, v := range b.saved.Result.Violations {
		e := Event{At: b.seconds(v.At), Title: fmt.Sprintf("The invariant %s broke", v.Invariant), Text: []string{v.Detail}}
		b.findings.row("invariants").add(string(v.Invariant), Mark{Label: fmt.Sprint(v.Invariant, " broke"), Tone: bad}, b.event(e))
	}
	tones := map[detect.Verdict]Tone{detect.Found: bad, detect.Suspected: warn, detect.Clear: good, detect.Unknown: plain}
	for _, detection := range b.saved.Course.Detections {
		for _, r := range detection.Results {
			e := Event{At: b.seconds(detection.At), Title: fmt.Sprintf("%s: %s", r.Detector, r.Verdict), Source: "vrepro detect", Text: []string{r.Summary}}
			for _, quote := range r.Evidence {
				e.Text = append(e.Text, quote.Source+": "+quote.Text)
			}
			b.findings.row("detectors").add(e.Title, Mark{Label: e.Title, Tone: tones[r.Verdict]}, b.event(e))
		}
	}
	if f := b.saved.Result.Failure; f != nil {
		e := Event{At: b.Seconds, Title: "The arm failed", Source: f.Where, Text: account(f)}
		b.findings.row("failure").add("", Mark{Label: "FAIL: expected " + f.Expected, Tone: failed}, b.event(e))
	}
}
