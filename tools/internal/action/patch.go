package action

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// Field is a value at a path in an object.
type Field struct {
	Path []string
	// Value is anything that has a JSON form. In a Merge, nil removes the field.
	Value any
}

// Annotation is the Field of that annotation.
func Annotation(key string, value any) Field {
	return Field{Path: []string{"metadata", "annotations", key}, Value: value}
}

// Nest returns the object that holds only the fields.
func Nest(fields ...Field) map[string]any {
	root := map[string]any{}
	for _, field := range fields {
		parent, last := root, len(field.Path)-1
		for _, name := range field.Path[:last] {
			child, ok := parent[name].(map[string]any)
			if !ok {
				child = map[string]any{}
				parent[name] = child
			}
			parent = child
		}
		parent[field.Path[last]] = field.Value
	}
	return root
}

// Merge sets fields of an object, in one write.
type Merge struct {
	Target
	Object snapshot.Ref
	Fields []Field
}

// Command implements Action.
func (m Merge) Command() string {
	return kubectl("patch", m.Object, "--type=merge", "-p", compact(Nest(m.Fields...)))
}

// Apply implements Action.
func (m Merge) Apply(ctx context.Context, env *Env) error {
	client, err := env.kube(ctx, m.Target)
	if err != nil {
		return err
	}
	return client.Patch(ctx, m.Object, types.MergePatchType, []byte(compact(Nest(m.Fields...))))
}

// Remove takes fields out of an object, provided that the object is still as the plan saw it. The precondition is
// on content, because every status update changes the resource version.
type Remove struct {
	Target
	Object snapshot.Ref
	// If holds the values that the object must have.
	If    []Field
	Paths [][]string
}

// Command implements Action.
func (r Remove) Command() string { return kubectl("patch", r.Object, "--type=json", "-p", r.patch()) }

// Apply implements Action.
func (r Remove) Apply(ctx context.Context, env *Env) error {
	client, err := env.kube(ctx, r.Target)
	if err != nil {
		return err
	}
	err = client.Patch(ctx, r.Object, types.JSONPatchType, []byte(r.patch()))
	if apierrors.IsInvalid(err) {
		return fmt.Errorf("%s refused the patch, or has changed since the plan was made: %w", r.Object, err)
	}
	return err
}

func (r Remove) patch() string {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value,omitempty"`
	}
	var operations []operation
	for _, field := range r.If {
		operations = append(operations, operation{Op: "test", Path: pointer(field.Path), Value: field.Value})
	}
	for _, path := range r.Paths {
		operations = append(operations, operation{Op: "remove", Path: pointer(path)})
	}
	return compact(operations)
}

func pointer(path []string) string {
	escaped := slices.Clone(path)
	for i, name := range escaped {
		escaped[i] = strings.NewReplacer("~", "~0", "/", "~1").Replace(name)
	}
	return "/" + strings.Join(escaped, "/")
}

// compact panics on a value with no JSON form, which only a mistake in a fix's code can supply.
func compact(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}
