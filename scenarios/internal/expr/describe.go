package expr

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"sigs.k8s.io/yaml"

	"github.com/vrepro/vrepro/internal/cellib"
	"github.com/vrepro/vrepro/internal/object"
	"github.com/vrepro/vrepro/internal/sim"
)

// Print returns the present value as YAML, without the values of Secrets. A false condition is explained in comments.
func (x *Expression) Print() (string, error) {
	value, err := x.eval()
	if err != nil {
		return "", err
	}
	text, err := yaml.Marshal(plain(x.parts().shown(x.ast.NativeRep().Expr(), x.env.view)))
	if value == types.False {
		for line := range strings.Lines(x.Explain()) {
			text = append(text, "# "+line...)
		}
	}
	return string(text), err
}

// plain returns what encodes as a value's JSON. Like kubectl, it leaves out an object's managedFields.
func plain(value ref.Val) any {
	switch value := value.(type) {
	case types.Null:
		return nil
	case types.Duration:
		return value.String()
	case *types.Optional:
		if !value.HasValue() {
			return nil
		}
		return plain(value.GetValue())
	case traits.Lister:
		return append([]any{}, each(cellib.AsList(value).Items, plain)...)
	case traits.Mapper:
		keys, _ := itemsOf(value)
		fields := map[string]any{}
		for _, key := range keys {
			fields[fmt.Sprint(key.Value())] = plain(value.Get(key))
		}
		if metadata, ok := fields["metadata"].(map[string]any); ok {
			delete(metadata, "managedFields")
		}
		return fields
	}
	return value.Value()
}

// itemsOf returns what a loop goes over: a list's items, or a map's keys, in order.
func itemsOf(value ref.Val) (items []ref.Val, ok bool) {
	if list := cellib.AsList(value); list != nil {
		return list.Items, true
	}
	fields, ok := value.(traits.Mapper)
	if !ok {
		return nil, false
	}
	for i := fields.Iterator(); i.HasNext() == types.True; {
		items = append(items, i.Next())
	}
	slices.SortFunc(items, func(a, b ref.Val) int { return strings.Compare(types.Format(a), types.Format(b)) })
	return items, true
}

const longestLine = 240

// clip keeps both ends of a long text, since a log says most at its end.
func clip(text string) string {
	letters := []rune(text)
	if len(letters) <= longestLine {
		return text
	}
	return string(letters[:longestLine/2]) + " ... " + string(letters[len(letters)-longestLine/2:])
}

// brief puts a value on one line. Of a map that is too long for that, it gives the keys.
func brief(value ref.Val) string {
	if item, ok := value.(*cellib.Item); ok && item.Quote != nil {
		return describe(item)
	}
	if text, ok := value.(types.String); ok {
		return clip(strconv.Quote(string(text)))
	}
	text, err := json.Marshal(plain(value))
	if err != nil {
		return clip(fmt.Sprint(value))
	}
	if keys, _ := itemsOf(value); len(text) > longestLine && value.Type() == types.MapType {
		return clip("a map with " + strings.Join(each(keys, func(key ref.Val) string { return fmt.Sprint(key) }), ", "))
	}
	return clip(string(text))
}

// describe sums an item of a list up in one line.
func describe(value ref.Val) string {
	switch item, ok := value.(*cellib.Item); {
	case !ok || item.Quote == nil:
		if c, ok := value.Value().(sim.Call); ok {
			return strings.Join(strings.Fields(c.Client+" "+c.Method+" "+c.Target+" "+c.Outcome), " ")
		}
		return brief(value)
	case item.Object != nil && item.Object.Kind.Name != "Event":
		return clip(describeObject(item.Object))
	case item.Field("disks") != nil:
		return clip(fmt.Sprintf("%s, powered on: %t, disks: %q", item.Name, item.Field("poweredOn"), item.Field("disks")))
	case item.Field("component") != nil:
		return clip(item.Quote().Source + ": " + item.Name)
	default:
		return clip(item.Quote().Text)
	}
}

func describeObject(o *object.Object) string {
	parts := []string{o.Name}
	if phase := o.Text("status", "phase"); phase != "" {
		parts = append(parts, phase)
	}
	if o.Deleting() {
		parts = append(parts, "being deleted")
	}
	if len(o.Fields().Map("status")) == 0 && o.Fields().Map("spec") != nil {
		parts = append(parts, "no status")
	}
	// These conditions of a Node are good when they are false.
	if c, ok := o.FindCondition(func(c object.Condition) bool {
		return c.Message != "" && (c.Status == "True") == (strings.HasSuffix(c.Type, "Pressure") || c.Type == "NetworkUnavailable")
	}); ok {
		parts = append(parts, c.Type+": "+strings.Join(strings.Fields(c.Message), " "))
	}
	return strings.Join(parts, ", ")
}
