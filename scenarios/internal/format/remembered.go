package format

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// A reference to a remembered value stays in a step between two private-use characters until the step is played.
const opening, closing = "\ue000", "\ue001"

var (
	pending      = regexp.MustCompile(opening + `(\w+)` + closing)
	pendingWhole = regexp.MustCompile(`([:,\[]|^)"` + pending.String() + `"(:?)`)
)

func asWritten(text string) string {
	return regexp.MustCompile(`(?:`+opening+`|\\ue000)(\w+)(?:`+closing+`|\\ue001)`).ReplaceAllString(text, "$$($1)")
}

func (d *decoder) isRemembered(name string) bool {
	return d.params[name] == nil && slices.Contains(d.remembered, name)
}

func rememberedIn(node *yaml.Node) (names []string) {
	if node.Kind == yaml.MappingNode {
		names = slices.Collect(maps.Keys(entries(child(node, "remember"))))
	}
	for _, item := range node.Content {
		names = append(names, rememberedIn(item)...)
	}
	return names
}

// Filled returns a copy of the step with the remembered values that it refers to. recall gives each as JSON.
func (s Step) Filled(recall func(name string) (json.RawMessage, error)) (Step, error) {
	f := &filler{recall: recall}
	filled := f.copy(reflect.ValueOf(s)).Interface().(Step)
	return filled, f.err
}

type filler struct {
	recall func(name string) (json.RawMessage, error)
	err    error
}

func (f *filler) copy(from reflect.Value) reflect.Value {
	to := reflect.New(from.Type()).Elem()
	to.Set(from)
	switch {
	case from.IsZero():
	case from.Type() == reflect.TypeFor[Value]():
		to.SetBytes([]byte(f.inJSON(string(from.Bytes()))))
	case from.Kind() == reflect.String:
		to.SetString(pending.ReplaceAllStringFunc(from.String(), f.text))
	case from.Kind() == reflect.Pointer:
		to.Set(f.copy(from.Elem()).Addr())
	case from.Kind() == reflect.Struct:
		for i := range from.NumField() {
			if to.Field(i).CanSet() {
				to.Field(i).Set(f.copy(from.Field(i)))
			}
		}
	case from.Kind() == reflect.Slice:
		to.Set(reflect.MakeSlice(from.Type(), from.Len(), from.Len()))
		for i := range from.Len() {
			to.Index(i).Set(f.copy(from.Index(i)))
		}
	case from.Kind() == reflect.Map:
		to.Set(reflect.MakeMap(from.Type()))
		for key, value := range from.Seq2() {
			to.SetMapIndex(f.copy(key), f.copy(value))
		}
	}
	return to
}

func (f *filler) value(name string) string {
	value, err := f.recall(name)
	if f.err == nil {
		f.err = err
	}
	return string(value)
}

func (f *filler) text(reference string) string {
	text := f.value(pending.FindStringSubmatch(reference)[1])
	_ = json.Unmarshal([]byte(text), &text) // Anything but a string stays JSON.
	return text
}

// inJSON lets a value that is one reference and nothing else keep its type.
func (f *filler) inJSON(document string) string {
	document = pendingWhole.ReplaceAllStringFunc(document, func(match string) string {
		parts := pendingWhole.FindStringSubmatch(match)
		if isKey := parts[3] != ""; isKey {
			return match
		}
		return parts[1] + f.value(parts[2])
	})
	return pending.ReplaceAllStringFunc(document, func(reference string) string {
		quoted, _ := json.Marshal(f.text(reference))
		return string(quoted[1 : len(quoted)-1])
	})
}
