package printed

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vrepro/vrepro/internal/object"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// Object is what was shown of one API object.
type Object struct {
	object.Ref
	Origin object.Origin
	// Age is the least that it can be, going by its AGE or by its Events.
	Age time.Duration

	// fields has a time.Duration for a time that was shown as an age, and nil for what was shown to be empty.
	fields object.Fields
	// whole holds the dotted paths that were shown in full.
	whole map[string]any
}

func newObject(kind object.Kind, namespace, name string, line int) *Object {
	return &Object{Ref: object.Ref{Kind: kind, Namespace: namespace, Name: name}, Origin: object.Origin{Line: line},
		fields: object.Fields{}, whole: map[string]any{}}
}

// Created is zero unless the time itself was shown.
func (o *Object) Created() time.Time { return o.fields.Time("metadata", "creationTimestamp") }

// Manifest returns a new manifest, in which ages are counted back from now.
func (o *Object) Manifest(now time.Time) object.Fields {
	dated := Object{fields: withTimes(map[string]any(o.fields), now).(map[string]any)}
	dated.set("metadata.name", o.Name)
	if o.Namespace != "" {
		dated.set("metadata.namespace", o.Namespace)
		if o.Kind == snapshot.KindEvent && o.fields.Text("involvedObject", "kind") != snapshot.KindNode.Name {
			dated.set("involvedObject.namespace", o.Namespace)
		}
	}
	dated.fields[object.PartialField] = maps.Clone(o.whole)
	return dated.fields
}

func withTimes(value any, now time.Time) any {
	switch value := value.(type) {
	case time.Duration:
		return now.Add(-value).UTC().Format(time.RFC3339)
	case map[string]any:
		fields := make(map[string]any, len(value))
		for name, field := range value {
			fields[name] = withTimes(field, now)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = withTimes(item, now)
		}
		return items
	}
	return value
}

// Update adds what a later output shows of the same object. If its phase has changed, the earlier one is out of date.
func (o *Object) Update(later *Object) {
	if before, after := o.fields.Text("status", "phase"), later.fields.Text("status", "phase"); before != after && before != "" && after != "" {
		*o = *later
		return
	}
	for _, c := range later.fields.Maps("status", "conditions") {
		o.addCondition(c)
	}
	if conditions := o.fields.At("status", "conditions"); conditions != nil {
		later.set("status.conditions", conditions)
	}
	if len(later.whole) > len(o.whole) {
		o.Origin = later.Origin
	}
	o.Version = cmp.Or(later.Version, o.Version)
	merge(o.fields, later.fields)
	// A list that was shown in full may have become shorter.
	for path := range later.whole {
		if items, ok := later.fields.At(strings.Split(path, ".")...).([]any); ok {
			o.set(path, items)
		}
	}
	maps.Copy(o.whole, later.whole)
}

// merge keeps a time rather than an age, and a description's list rather than the one item that a table gives.
func merge(into, from map[string]any) {
	for name, value := range from {
		switch value := value.(type) {
		case map[string]any:
			if inner, ok := into[name].(map[string]any); ok {
				merge(inner, value)
				continue
			}
		case time.Duration, nil:
			if into[name] != nil {
				continue
			}
		case []any:
			if items, _ := into[name].([]any); len(items) > len(value) {
				continue
			}
		}
		into[name] = value
	}
}

// set takes a dotted path. What follows "labels." is one key.
func (o *Object) set(path string, value any) {
	steps := strings.Split(path, ".")
	if key, ok := strings.CutPrefix(path, "metadata.labels."); ok {
		steps = []string{"metadata", "labels", key}
	}
	parent := map[string]any(o.fields)
	for _, name := range steps[:len(steps)-1] {
		if _, ok := parent[name].(map[string]any); !ok {
			parent[name] = map[string]any{}
		}
		parent = parent[name].(map[string]any)
	}
	parent[steps[len(steps)-1]] = value
}

// setWhole sets a list or a map of which nothing was left out.
func (o *Object) setWhole(path string, value any) {
	o.set(path, value)
	o.whole[path] = true
}

func (o *Object) add(path string, item map[string]any) {
	items, _ := o.fields.At(strings.Split(path, ".")...).([]any)
	o.set(path, append(items, item))
}

// addCondition replaces one of the same type, unless that has the same status and says more.
func (o *Object) addCondition(c map[string]any) {
	conditions := o.fields.Maps("status", "conditions")
	i := slices.IndexFunc(conditions, func(other object.Fields) bool { return other.Text("type") == c["type"] })
	if i < 0 {
		o.add("status.conditions", c)
		return
	}
	known := conditions[i]
	if status, shown := c["status"]; shown && status != known.Text("status") || !shown && known.Text("status") == "True" || len(c) > len(known) {
		clear(known)
		maps.Copy(known, c)
	}
}

// setDeleting can tell that a deletion has been asked for without telling when, as the grace period does.
func (o *Object) setDeleting(deleting bool) {
	if deleting {
		o.set("metadata.deletionGracePeriodSeconds", int64(0))
	} else {
		o.set("metadata.deletionTimestamp", nil)
	}
}

func (o *Object) setCluster(name string) {
	o.set("metadata.labels.cluster.x-k8s.io/cluster-name", name)
	if o.Kind.Group == snapshot.KindMachine.Group {
		o.set("spec.clusterName", name)
	}
}

// inferNode knows that a Machine leaves these phases when it gets its Node.
func (o *Object) inferNode() {
	if o.Kind == snapshot.KindMachine && o.fields.At("status", "nodeRef") == nil &&
		slices.Contains([]string{"Pending", "Provisioning", "Provisioned"}, o.fields.Text("status", "phase")) {
		o.set("status.nodeRef", nil)
	}
}

// newEvent names the Event after what it says, so that one which is pasted twice is read once.
func newEvent(about object.Ref, line int, eventType, reason, seen, message string) *Object {
	name := fmt.Sprintf("%s.%08x", about.Name, crc32.ChecksumIEEE([]byte(about.Kind.Name+reason+message)))
	event := newObject(snapshot.KindEvent, about.Namespace, name, line)
	event.fields = object.Fields{"type": eventType, "reason": reason, "message": message}
	event.setWhole("involvedObject", map[string]any{"apiGroup": about.Kind.Group, "kind": about.Kind.Name, "name": about.Name})
	if match := interval.FindStringSubmatch(seen); match != nil {
		if last, ok := parseAge(match[1]); ok {
			event.set("lastTimestamp", last)
		}
		if first, ok := parseAge(match[3]); ok {
			count, _ := strconv.ParseInt(match[2], 10, 64) // It is a few digits.
			event.Age = first
			event.set("firstTimestamp", first)
			event.set("count", count)
		}
	}
	return event
}

const (
	ageShape      = `(?:\d+[ydhms])+|<unknown>|<invalid>`
	intervalShape = `(` + ageShape + `)(?: \(x(\d{1,9}) over (` + ageShape + `)\))?`
)

var (
	interval = regexp.MustCompile(`^` + intervalShape)
	ageUnits = regexp.MustCompile(`^(?:(\d{1,2})y)?(?:(\d{1,4})d)?(?:(\d{1,4})h)?(?:(\d{1,4})m)?(?:(\d{1,4})s)?$`)
)

func parseAge(text string) (age time.Duration, ok bool) {
	const day = 24 * time.Hour
	parts := ageUnits.FindStringSubmatch(text)
	if parts == nil || text == "" {
		return 0, false
	}
	for i, unit := range []time.Duration{365 * day, day, time.Hour, time.Minute, time.Second} {
		count, _ := strconv.Atoi(parts[i+1]) // An absent unit counts as zero.
		age += time.Duration(count) * unit
	}
	return age, true
}
