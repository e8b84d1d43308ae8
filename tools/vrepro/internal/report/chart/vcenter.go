package chart

import (
	"fmt"
	"strings"

	"github.com/vrepro/vrepro/scenarios/artifact"
)

func (b *builder) vCenterEvent(entry artifact.Entry) Event {
	return Event{
		At: b.seconds(entry.At), Title: strings.TrimSpace(entry.Kind + " " + entry.Name), Subject: entry.Name,
		Source: "a " + entry.Verb + " by " + entry.Actor + ", in vCenter", Text: []string{"Outcome: " + entry.Outcome},
	}
}

func (b *builder) addTask(entry artifact.Entry) {
	mark := Mark{Tone: busy}
	if entry.Outcome != "ok" {
		mark = Mark{Label: entry.Outcome, Tone: bad}
	}
	b.tasks.row(strings.TrimSuffix(entry.Kind, "_Task")).add(withoutNumbers(entry.Outcome), mark, b.action(b.vCenterEvent(entry)))
}

func (b *builder) addCall(entry artifact.Entry) {
	e := b.vCenterEvent(entry)
	if entry.Outcome == "ok" {
		b.calls.row(entry.Actor).add(entry.Kind, Mark{Tone: plain, repeated: entry.Kind}, b.event(e))
		return
	}
	label := fmt.Sprintf("%s %s: %s", entry.Actor, entry.Kind, entry.Outcome)
	b.tasks.row("failed calls").add(label, Mark{Label: label, Tone: warn}, b.action(e))
}
