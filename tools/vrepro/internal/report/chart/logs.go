package chart

import (
	"regexp"
	"slices"
	"strings"
)

// objectFields are the keys and values with which a controller says what it was working on.
var objectFields = regexp.MustCompile(` (controller|server)=".*`)

func (b *builder) addLogs() {
	for _, line := range b.saved.Logs {
		text := shorten(line.Text)
		message := objectFields.ReplaceAllString(text, "")
		if cause, ok := strings.CutPrefix(message, `Reconciler error err="`); ok {
			message = strings.TrimSuffix(cause, `"`)
		}
		lane, tone := b.logs, plain
		if line.Error {
			lane, tone = b.errors, bad
		}
		lane.row(line.Component).add(withoutNumbers(message), Mark{Label: message, Tone: tone}, b.event(Event{
			At: b.seconds(line.At), Title: message, Source: "the log of " + line.Component + ", in " + line.Cluster,
			Text: []string{text}, Logger: line.Component, Error: line.Error,
		}))
	}
	for _, row := range b.errors.Rows {
		keepCommonest(row)
	}
}

// keepCommonest leaves room for the other lanes, by putting a component's rarer errors in one mark.
func keepCommonest(row *Row) {
	const most = 2
	if len(row.Marks) < most+fewestRepeats {
		return
	}
	slices.SortStableFunc(row.Marks, func(a, b *Mark) int { return len(b.Events) - len(a.Events) })
	rest := &Mark{Label: "other errors", Tone: warn}
	for _, mark := range row.Marks[most:] {
		rest.Events = append(rest.Events, mark.Events...)
	}
	slices.Sort(rest.Events)
	row.Marks = append(row.Marks[:most], rest)
}
