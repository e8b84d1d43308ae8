package sim

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/internal/loopback"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

// Event is one entry of a world's timeline.
type Event struct {
	At time.Time `json:"at"`
	// Where is a cluster's name, "vcenter", or empty for a note.
	Where string `json:"where"`
	// Actor is the component or link that acted. It is "outsider" for a write by anyone who is neither a
	// component nor the world's own client.
	Actor string `json:"actor"`
	// Verb is create, update or remove for an object; call or task in vCenter; or note.
	Verb string `json:"verb"`
	// Kind is the object's kind, or the vSphere method.
	Kind string `json:"kind"`
	// Name is the object's "namespace/name", or the target's name.
	Name string `json:"name"`
	// Outcome is how a call or task ended, or a note's text.
	Outcome string `json:"outcome,omitempty"`
	// Before and After are the object's states, where it has them. They must not be changed.
	Before map[string]any `json:"-"`
	After  map[string]any `json:"-"`
}

// String describes the event in one line, without its time. For an update it names the fields that changed, with
// their new values unless they are a Secret's.
func (e Event) String() string {
	if e.Verb == "note" {
		return "# " + e.Outcome
	}
	detail := e.Outcome
	if e.Verb == "update" {
		fields := changedFields("", e.Before, e.After)
		for i, field := range fields {
			if e.Kind == "Secret" {
				fields[i], _, _ = strings.Cut(field, "=")
			}
		}
		detail = strings.Join(fields, " ")
	}
	return strings.TrimSuffix(strings.Join(strings.Fields(fmt.Sprintf("[%s] %s: %s %s %s", e.Where, e.Actor, e.Verb, e.Kind, e.Name)), " ")+": "+detail, ": ")
}

func changedFields(prefix string, before, after map[string]any) (paths []string) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		if key == "managedFields" || key == "generation" || reflect.DeepEqual(before[key], after[key]) {
			continue
		}
		switch value := after[key].(type) {
		case map[string]any:
			if prefix == "" {
				old, _ := before[key].(map[string]any)
				paths = append(paths, changedFields(key+".", old, value)...)
				continue
			}
		case string, bool, int64:
			paths = append(paths, fmt.Sprintf("%s%s=%.60v", prefix, key, fmt.Sprint(value)))
			continue
		}
		paths = append(paths, prefix+key)
	}
	return paths
}

type timeline struct {
	events []Event
	calls  []Call
	digest hash.Hash
	// watch is told when vCenter's inventory may have changed.
	watch func()
}

func newTimeline(earlierHash string) *timeline {
	t := &timeline{digest: sha256.New(), watch: func() {}}
	fmt.Fprintln(t.digest, earlierHash)
	return t
}

func (t *timeline) add(e Event) {
	t.events = append(t.events, e)
	fmt.Fprintln(t.digest, e.At.UnixNano(), e.Where, e.Actor, e.Verb, e.Kind, e.Name, e.Outcome)
	encoded, _ := json.Marshal(normalised(e.After)) // It was decoded from JSON.
	fmt.Fprintln(t.digest, loopback.MaskThumbprints(string(encoded)))
}

// normalised leaves out what the API server draws at random or numbers as it goes, and thumbprint fields.
func normalised(value any) any {
	switch value := value.(type) {
	case map[string]any:
		kept := make(map[string]any, len(value))
		for key, item := range value {
			if key != "uid" && key != "resourceVersion" && key != "managedFields" && key != component.ThumbprintKey {
				kept[key] = normalised(item)
			}
		}
		return kept
	case []any:
		kept := make([]any, len(value))
		for i, item := range value {
			kept[i] = normalised(item)
		}
		return kept
	}
	return value
}

func (t *timeline) addWrite(now time.Time, cluster string, change kube.Change) {
	latest := change.Latest()
	// The renewals that keep a real process's Leases alive would crowd out the rest.
	if change.Actor == "" && change.Old != nil && change.New != nil && latest.Kind().Kind == "Lease" {
		return
	}
	e := Event{
		At: now, Where: cluster, Actor: cmp.Or(change.Actor, "outsider"), Verb: "update", Kind: latest.Kind().Kind,
		Name: strings.TrimPrefix(latest.Object.GetNamespace()+"/"+latest.Object.GetName(), "/"),
	}
	if change.Old == nil {
		e.Verb = "create"
	} else {
		e.Before = change.Old.Fields
	}
	if change.New == nil {
		e.Verb = "remove"
	} else {
		e.After = change.New.Fields
	}
	t.add(e)
}

func (t *timeline) addCall(call Call) {
	t.calls = append(t.calls, call)
	t.add(Event{At: call.At, Where: "vcenter", Actor: call.Client, Verb: "call", Kind: call.Method, Name: call.Target, Outcome: call.Outcome})
	t.watch()
}

func (t *timeline) addTask(task Task) {
	t.add(Event{At: task.At, Where: "vcenter", Actor: task.Client, Verb: "task", Kind: task.Method, Name: task.Target, Outcome: cmp.Or(task.Message, "ok")})
}

// Timeline returns every write, vCenter call and task since the world was handed out. It must not be changed.
func (w *World) Timeline() []Event { return slices.Clip(w.timeline.events) }

// Note adds a remark to the timeline. It does not count towards the TraceHash.
func (w *World) Note(text string) {
	w.timeline.watch()
	w.timeline.events = append(w.timeline.events, Event{At: w.Now(), Actor: Operator, Verb: "note", Outcome: text})
}

// WatchInventory shows the VMs and the sorted paths of the disks to see: now, after each vCenter call, and at each Note.
// It replaces any earlier watcher. see must change nothing.
func (w *World) WatchInventory(see func(vms []VM, disks []string)) {
	w.timeline.watch = func() { see(w.bed.VCenter.VMs(), w.bed.VCenter.Disks()) }
	w.timeline.watch()
}

// WatchGuests shows each VM's cloud-init output to see: now, and whenever cloud-init has run. It replaces any earlier watcher.
func (w *World) WatchGuests(see func(vm, output string)) { w.guests.WatchOutput(see) }

// TraceHash digests the time and content of all that has happened, the healthy start included.
func (w *World) TraceHash() string { return hex.EncodeToString(w.timeline.digest.Sum(nil)[:8]) }

// Objects returns every object in a cluster, in a fixed order, as the components see them. They must not be changed.
func (w *World) Objects(cluster string) ([]map[string]any, error) {
	found, err := w.cluster(cluster)
	if err != nil {
		return nil, err
	}
	var objects []map[string]any
	for _, record := range found.Mirror.Snapshot() {
		objects = append(objects, record.Fields)
	}
	return objects, nil
}
