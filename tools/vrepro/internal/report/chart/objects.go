package chart

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/internal/object"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/scenarios/artifact"
)

type objectKey struct{ where, kind, name string }

// patched applies a JSON merge patch to a copy.
func patched(o, patch object.Fields) map[string]any {
	result := make(map[string]any, len(o))
	maps.Copy(result, o)
	for key, value := range patch {
		if inner, ok := value.(map[string]any); ok {
			value = patched(o.Map(key), inner)
		}
		if result[key] = value; value == nil {
			delete(result, key)
		}
	}
	return result
}

func (b *builder) addFirstObjects() {
	for _, entry := range b.saved.Timeline {
		if entry.Kind == "Machine" {
			b.machineRows[path.Base(entry.Name)] = entry.Name
		}
	}
	for _, o := range b.saved.Course.Objects {
		if o.Kind == "Machine" {
			b.machineRows[path.Base(o.Name)] = o.Name
		}
	}
	byName := func(a, b artifact.Object) int { return cmp.Compare(a.Name, b.Name) }
	for _, o := range slices.SortedStableFunc(slices.Values(b.saved.Course.Objects), byName) {
		key := objectKey{o.Where, o.Kind, o.Name}
		b.objects[key] = o.Fields
		if row, stateOf := b.machineRow(key); stateOf != nil {
			e := Event{Title: fmt.Sprintf("%s %s at the start", o.Kind, o.Name), Subject: path.Base(o.Name), Change: diff(o.Kind, nil, o.Fields)}
			row.enter(stateOf(o.Fields), -margin, b.event(e))
		}
	}
}

// machineRow returns the row of a Machine or a Node, and how to tell its state if this object decides that.
func (b *builder) machineRow(key objectKey) (*Row, func(object.Fields) state) {
	switch machine := b.machineRows[key.name]; {
	case key.kind == "Machine":
		return b.machines.row(key.name), machineState
	case key.kind != "Node" || key.where == sim.Management:
		return nil, nil
	case machine != "":
		return b.machines.row(machine), nil
	}
	return b.machines.row("Node " + key.name), nodeState
}

func machineState(o object.Fields) state {
	phase := cmp.Or(o.Text("status", "phase"), "Pending")
	machine := object.FromMap(o)
	switch reason := machine.ConditionOf("Deleting").Reason; {
	case o == nil:
		return state{}
	case machine.Deleting() && reason != "" && reason != "NotDeleting":
		return state{"Deleting: " + reason, busy}
	case machine.Deleting():
		return state{"Deleting", busy}
	case phase == "Failed":
		return state{phase, bad}
	case phase == "Provisioned" && o.Text("status", "nodeRef", "name") == "":
		return state{"No Node", busy}
	case phase != "Running":
		return state{phase, busy}
	case cmp.Or(machine.ConditionOf("NodeReady").Status, "True") != "True":
		return state{"Running, Node not ready", warn}
	}
	return state{phase, good}
}

func nodeState(o object.Fields) state {
	switch {
	case o == nil:
		return state{}
	case object.FromMap(o).ConditionOf("Ready").Status == "True":
		return state{"Ready", good}
	}
	return state{"NotReady", warn}
}

func (b *builder) addWrite(entry artifact.Entry) {
	key := objectKey{entry.Where, entry.Kind, entry.Name}
	before := b.objects[key]
	var patch, after object.Fields
	if entry.Verb != "remove" {
		_ = json.Unmarshal(entry.Change, &patch) // Without a patch, the write shows no change.
		after = patched(before, patch)
	}
	b.objects[key] = after
	e := Event{
		At: b.seconds(entry.At), Title: fmt.Sprintf("%s %s %s", entry.Verb, entry.Kind, entry.Name),
		Source: entry.Actor + ", in " + entry.Where, Subject: path.Base(entry.Name), Change: diff(entry.Kind, before, after),
	}
	what := entry.Verb
	if entry.Verb == "update" && len(e.Change) == 0 {
		e.Text = []string{"Only versions, times or the ownership of fields changed."}
	} else if entry.Verb == "update" {
		what += " " + sections(e.Change)
	}
	if entry.Kind == "Event" && after != nil {
		what, e.Subject, e.Text = after.Text("reason"), after.Text("involvedObject", "name"), []string{after.Text("message")}
	}
	event, mark := b.action(e), Mark{Tone: plain, repeated: what}
	// In an object's own row, only a write of the same values is a repeat.
	same := withoutNumbers(fmt.Sprint(entry.Kind, e.Change))
	if row, stateOf := b.machineRow(key); row != nil {
		if row.add(same, mark, event); stateOf != nil {
			row.enter(stateOf(after), e.At, event)
		}
	} else if entry.Kind == "VSphereVM" || entry.Kind == "VirtualMachine" {
		b.inventory.wanted[e.Subject] = after
		b.vms.row(e.Subject).add(same, mark, event)
		b.vms.row(e.Subject).enter(b.inventory.vmState(e.Subject), e.At, event)
	} else {
		b.others.row(entry.Kind).add(what, mark, event)
	}
}

// sections names the changed fields by their first two levels.
func sections(change []Field) string {
	var names []string
	for _, field := range change {
		parts := strings.FieldsFunc(field.Path, func(r rune) bool { return r == '.' || r == '[' })
		names = append(names, strings.Join(parts[:min(2, len(parts))], "."))
	}
	return strings.Join(slices.Compact(names), ", ")
}
