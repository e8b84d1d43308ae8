package chart

import (
	"regexp"
	"slices"
	"strings"
)

// cloudInitComplaint matches a line in which cloud-init itself reports trouble.
var cloudInitComplaint = regexp.MustCompile(`\[(WARNING|ERROR|CRITICAL)]`)

func (b *builder) addGuestLogs() {
	for _, log := range b.saved.Course.GuestLogs {
		row, output := b.vms.row(log.VM), strings.TrimSpace(log.Output)
		at, first := b.when(log.Moment)
		if first && len(row.Spans) > 0 {
			start := &b.Events[row.Spans[0].Event]
			start.Text = append(start.Text, output)
			continue
		}
		cause := bootFailure(output)
		e := Event{
			At: max(at, 0), Title: "cloud-init ran on " + log.VM, Source: "/var/log/cloud-init-output.log",
			Subject: log.VM, Text: []string{output}, Logger: "cloud-init",
		}
		if cause == "" {
			row.add("", Mark{Tone: plain}, b.event(e))
			continue
		}
		e.Title, e.Error = "cloud-init failed on "+log.VM, true
		event := b.event(e)
		row.add("", Mark{Tone: bad}, event)
		b.errors.row(e.Logger).add(withoutNumbers(cause), Mark{Label: cause, Tone: bad}, event)
	}
}

// bootFailure returns the line that says why cloud-init failed, if it did.
func bootFailure(output string) string {
	lines := strings.Split(output, "\n")
	i := slices.IndexFunc(lines, cloudInitComplaint.MatchString)
	switch {
	case i < 0:
		return ""
	case i > 0 && strings.Contains(lines[i], "Failed to run module"):
		// That says only that a script failed. The script has just said why.
		return lines[i-1]
	}
	return lines[i]
}
