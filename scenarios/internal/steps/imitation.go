package steps

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/vrepro/vrepro/internal/object"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/scenarios/internal/expr"
)

// noteImitation records what the running step has done in a controller's place. events are those since it began.
func (r *Runner) noteImitation(events []sim.Event) {
	var actor string
	switch r.step.Action.(type) {
	case Create, Apply, Patch, Delete, Finalizer:
		actor = sim.Operator
	case Script:
		// A real program's writes cannot be told from a script's.
		actor = when(len(r.world.RealReports()) == 0, "outsider")
	}
	deeds := r.step.disguises()
	for _, e := range events {
		if e.Actor == actor && (e.Before != nil || e.After != nil) && !isSideEffect(e) {
			deeds = append(deeds, writeOf(e).forgeries()...)
		}
	}
	for _, line := range r.step.locate(deeds) {
		if !slices.Contains(r.Imitation, line) {
			r.Imitation = append(r.Imitation, line)
		}
	}
}

func (s Step) locate(deeds []string) (lines []string) {
	for _, deed := range deeds {
		lines = append(lines, fmt.Sprintf("%s: %s %s", s.Where(), s.Name(), deed))
	}
	return lines
}

func writeOf(e sim.Event) write {
	w := write{resource: expr.ResourceOf(e.Kind), before: e.Before, after: e.After}
	if at(e.Before, "metadata", "deletionTimestamp") == nil && at(e.After, "metadata", "deletionTimestamp") != nil {
		w.after = nil
	}
	return w
}

// isSideEffect knows what the API server writes by itself for a request: a definition's status, a Service's address,
// and the marks of an eviction.
func isSideEffect(e sim.Event) bool {
	latest := &unstructured.Unstructured{Object: e.After}
	if e.After == nil {
		latest.Object = e.Before
	}
	group := latest.GroupVersionKind().Group
	evicted := slices.Contains(added(keysAt(e.Before, "reason", "status", "conditions"), keysAt(e.After, "reason", "status", "conditions")), "EvictionByEvictionAPI")
	disrupted := len(object.Fields(e.After).Map("status", "disruptedPods")) > len(object.Fields(e.Before).Map("status", "disruptedPods"))
	return group == "apiextensions.k8s.io" || group == "networking.k8s.io" && e.Kind == "IPAddress" || evicted || disrupted
}

var controllersManager = regexp.MustCompile(`^(manager|capi-.*|kubelet|kube-controller-manager)$`)

// disguises lists the forgeries that look like a controller's own writes on the timeline.
func (s Step) disguises() (deeds []string) {
	if s.Fails != "" {
		return nil
	}
	var manager string
	switch a := s.Action.(type) {
	case Create:
		manager = a.As
	case Apply:
		manager = a.As
	case Patch:
		if manager = a.As; strings.Contains(string(a.Merge)+string(a.JSON), "managedFields") {
			deeds = append(deeds, "edits the managedFields of "+a.plural())
		}
	case Admission:
		for _, resource := range a.Resources {
			plural, _, _ := strings.Cut(resource, "/")
			deeds = append(deeds, patchOf(plural, a.Merge, a.JSON).forgeries()...)
		}
	}
	if controllersManager.MatchString(manager) {
		deeds = append(deeds, "writes as the field manager "+manager)
	}
	return deeds
}

// ForeseenImitation is what a run would note of the step, as far as its text shows.
func (s Step) ForeseenImitation() []string {
	if s.Fails != "" {
		return nil
	}
	var writes []write
	switch a := s.Action.(type) {
	case Create:
		writes = a.writes()
	case Apply:
		writes = a.writes()
	case Patch:
		writes = []write{patchOf(a.plural(), a.Merge, a.JSON)}
	case Delete:
		writes = []write{{resource: a.plural()}}
	case Finalizer:
		writes = []write{{resource: a.plural(), before: map[string]any{}, after: map[string]any{"metadata": map[string]any{"finalizers": []any{a.Add}}}}}
	}
	deeds := s.disguises()
	for _, w := range writes {
		deeds = append(deeds, w.forgeries()...)
	}
	return s.locate(deeds)
}

func (m Manifest) writes() []write {
	header, _ := m.header()
	creation := patchOf(expr.ResourceOf(header.Kind), m.Object, nil)
	creation.before = nil
	if !m.Status {
		return []write{creation}
	}
	return []write{creation, {resource: creation.resource, before: map[string]any{}, after: map[string]any{"status": true}}}
}

// patchOf is the patch as a write to an empty object. Its form has been checked.
func patchOf(resource string, merge, operations Value) write {
	w := write{resource: resource, before: map[string]any{}, after: map[string]any{}}
	var list []struct {
		Op, Path string
		Value    any
	}
	_, _ = json.Unmarshal(merge, &w.after), json.Unmarshal(operations, &list)
	for _, operation := range list {
		if operation.Op == "test" {
			continue
		} else if operation.Value == nil {
			operation.Value = "" // A removal is a change too.
		}
		if after, ok := placed(w.after, strings.Split(operation.Path, "/")[1:], operation.Value).(map[string]any); ok {
			w.after = after
		}
	}
	return w
}

// placed returns the tree with a value at a JSON pointer's path. Any index adds an item.
func placed(tree any, path []string, value any) any {
	if len(path) == 0 {
		return value
	}
	if strings.Trim(path[0], "-0123456789") == "" {
		items, _ := tree.([]any)
		return append(items, placed(nil, path[1:], value))
	}
	fields, _ := tree.(map[string]any)
	if fields == nil {
		fields = map[string]any{}
	}
	key := strings.NewReplacer("~1", "/", "~0", "~").Replace(path[0])
	fields[key] = placed(fields[key], path[1:], value)
	return fields
}
