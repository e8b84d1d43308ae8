package play

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/scenarios/internal/format"
)

// describe puts a step in one line, for a person. It looks like flow YAML, but quotes nothing.
func describe(step format.Step) string { return fieldsOf(reflect.ValueOf(step)) }

func fieldsOf(value reflect.Value) string {
	var pairs []string
	for _, field := range reflect.VisibleFields(value.Type()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if item := value.FieldByIndex(field.Index); name != "" && name != "-" && !item.IsZero() {
			pairs = append(pairs, name+": "+inline(item))
		}
	}
	return strings.Join(pairs, ", ")
}

func inline(value reflect.Value) string {
	var items []string
	switch typed := value.Interface().(type) {
	case format.Duration:
		return time.Duration(typed).String()
	case format.Value:
		return string(typed)
	case format.Named:
		for _, entry := range typed {
			items = append(items, entry.Name+": "+entry.Value)
		}
		return "{" + strings.Join(items, ", ") + "}"
	}
	switch value.Kind() {
	case reflect.Pointer:
		if value.IsNil() {
			return "null"
		}
		return inline(value.Elem())
	case reflect.Struct:
		return "{" + fieldsOf(value) + "}"
	case reflect.Slice:
		for _, item := range value.Seq2() {
			items = append(items, inline(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case reflect.Map:
		for key, item := range value.Seq2() {
			items = append(items, inline(key)+": "+inline(item))
		}
		slices.Sort(items)
		return "{" + strings.Join(items, ", ") + "}"
	}
	return fmt.Sprint(value.Interface())
}
