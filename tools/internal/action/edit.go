package action

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Edit changes fields of an object in one write, provided that they are still as the plan saw them.
type Edit struct {
	Target
	Object Object `json:"object"`
	// If holds other values that the object must have. A change within a list needs one, to pin the position.
	If      []Field  `json:"if,omitempty"`
	Changes []Change `json:"changes,omitempty"`
	// Note is written with the changes.
	Note *Note `json:"note,omitempty"`
	// WhileNoted makes the edit do nothing once its Note is gone.
	WhileNoted bool `json:"whileNoted,omitempty"`
	// Tidies means that the edit takes back an earlier one of the same fix, and so leaves nothing to undo.
	Tidies bool `json:"tidies,omitempty"`
}

// Field is a value at a path.
type Field struct {
	Path  Path `json:"path"`
	Value any  `json:"value"`
}

// Change gives a field another value. Each value is anything with a JSON form, and nil for an absent field.
type Change struct {
	Path Path `json:"path"`
	From any  `json:"from"`
	To   any  `json:"to"`
	// EmptyParents counts the objects around the field that hold nothing else, and go when it does.
	EmptyParents int `json:"emptyParents,omitempty"`
}

// withParents is the change of the outermost object that goes with the field.
func (c Change) withParents() Change {
	if c.EmptyParents == 0 {
		return c
	}
	depth, parent := len(c.Path)-c.EmptyParents, map[string]any{}
	c.Path[depth:].set(parent, c.From)
	return Change{Path: c.Path[:depth:depth], From: parent}
}

// Note is an annotation by which a fix marks an object while it is unfinished. An empty Value removes it.
type Note struct {
	Key   string `json:"key"`
	Value string `json:"value,omitempty"`
}

func (n Note) path() Path { return Path{"metadata", "annotations", n.Key} }

// Apply implements Action.
func (e Edit) Apply(ctx context.Context, env *Env) error {
	return env.update(ctx, e.Target, e.Object, func(object *unstructured.Unstructured) error { return e.make(ctx, env, object, nil) })
}

// make changes the object in memory, and records that. If the edit is part of a destructive action, that is justified first.
func (e Edit) make(ctx context.Context, env *Env, object *unstructured.Unstructured, partOf destructive) error {
	before := compact(object.Object)
	if err := e.change(object.Object); err != nil || e.Tidies || compact(object.Object) == before {
		return err
	}
	if partOf != nil {
		if _, err := env.justify(ctx, partOf); err != nil {
			return err
		}
	}
	return env.Record(e.subject(), e.reverse())
}

func (e Edit) subjects() []string { return []string{e.Object.String()} }

// triesDryRun is false for an edit that has nothing to change yet. It is also false for a note, which may go to a
// Kubernetes so old that it would store a dry run.
func (e Edit) triesDryRun() bool { return len(e.Changes) > 0 && !e.Tidies }

func (e Edit) prove(ctx context.Context, env *Env) error {
	if e.triesDryRun() {
		return e.Apply(ctx, env)
	}
	return env.review(ctx, e.Target, "patch", e.Object)
}

func (e Edit) change(object map[string]any) error {
	if e.WhileNoted && e.Note != nil && e.Note.path().in(object) == nil {
		return nil
	}
	for _, field := range e.If {
		if current := field.Path.in(object); !equal(current, field.Value) {
			return e.drifted(field.Path, current, field.Value)
		}
	}
	for _, change := range e.Changes {
		switch current := change.Path.in(object); {
		case equal(current, change.To):
		case !equal(current, change.From):
			return e.drifted(change.Path, current, change.From)
		case change.To == nil:
			change.Path.remove(object, change.EmptyParents)
		default:
			change.Path.set(object, change.To)
		}
	}
	if e.Note != nil && e.Note.Value == "" {
		e.Note.path().remove(object, 0)
	} else if e.Note != nil {
		e.Note.path().set(object, e.Note.Value)
	}
	return nil
}

// drifted quotes no list or map, since the server's own is not redacted.
func (e Edit) drifted(path Path, current, expected any) error {
	switch current.(type) {
	case []any, map[string]any:
		return fmt.Errorf("%s has changed since the plan was made: %s is not what it was", e.Object, path)
	}
	return fmt.Errorf("%s has changed since the plan was made: %s is %s, not %s", e.Object, path, compact(current), compact(expected))
}

func (e Edit) subject() string {
	var fields []string
	for _, change := range e.Changes {
		fields = append(fields, change.Path.String())
	}
	if e.Note != nil {
		fields = append(fields, "annotation "+e.Note.Key)
	}
	return strings.Join(fields, " and ") + " of " + e.Object.String()
}

func (e Edit) reverse() Edit {
	e.Changes = slices.Clone(e.Changes)
	for i, change := range e.Changes {
		e.Changes[i].From, e.Changes[i].To = change.To, change.From
	}
	// A fix that has removed its note has put the noted setting back. What the setting is now is the user's doing.
	if e.Note != nil {
		e.Note, e.WhileNoted = &Note{Key: e.Note.Key}, true
	}
	return e
}

// Command implements Action. Only a merge patch writes the Note, since no planned edit has both a Note and a removal.
func (e Edit) Command() string {
	removes := slices.ContainsFunc(e.Changes, func(c Change) bool { return c.To == nil })
	if len(e.If) > 0 || removes {
		return e.kubectlOn("patch", e.Object, "--type=json", "-p", e.jsonPatch())
	}
	patch := map[string]any{}
	for _, change := range e.Changes {
		change.Path.set(patch, change.To)
	}
	if e.Note != nil && e.Note.Value == "" {
		e.Note.path().set(patch, nil)
	} else if e.Note != nil {
		e.Note.path().set(patch, e.Note.Value)
	}
	return e.kubectlOn("patch", e.Object, "--type=merge", "-p", compact(patch))
}

// operation is one of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

func (e Edit) jsonPatch() string {
	var operations []operation
	for _, field := range e.If {
		operations = append(operations, operation{"test", field.Path.pointer(), field.Value})
	}
	for _, change := range e.Changes {
		if change.To == nil {
			change = change.withParents()
		}
		if change.From != nil {
			operations = append(operations, operation{"test", change.Path.pointer(), change.From})
		}
		if change.To == nil {
			operations = append(operations, operation{"remove", change.Path.pointer(), nil})
		} else {
			operations = append(operations, operation{"add", change.Path.pointer(), change.To})
		}
	}
	return compact(operations)
}

// Script implements Action.
func (e Edit) Script() Script {
	s := Script{Checks: e.expectSame(e.Object), Run: []string{e.Command()}}
	if !e.triesDryRun() {
		s.Checks = append(s.Checks, e.expectAllowed("patch", e.Object))
	}
	if e.Tidies {
		return s
	}
	for _, field := range e.If {
		s.Checks = append(s.Checks, e.expectField(e.Object, field.Path, field.Value))
	}
	for _, change := range e.Changes {
		s.Checks = append(s.Checks, e.expectField(e.Object, change.Path, change.From))
		if change.From == nil && change.EmptyParents > 0 {
			s.Checks = append(s.Checks, e.expectField(e.Object, append(change.withParents().Path, "*"), nil))
		}
	}
	if e.triesDryRun() {
		s.Checks = append(s.Checks, rehearse(e.Object, e.Command()))
	}
	if e.Note != nil {
		s.Caveat = "Only what a later step has not taken back already."
	}
	undo := e.reverse()
	undo.Note = nil
	if len(undo.Changes) > 0 {
		s.Rollback = append(s.Rollback, undo.Command())
	}
	if e.Note != nil {
		s.Rollback = append(s.Rollback, Edit{Target: e.Target, Object: e.Object, Note: &Note{Key: e.Note.Key}}.Command())
	}
	return s
}
