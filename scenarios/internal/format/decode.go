package format

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/vrepro/vrepro/internal/suggest"
)

// decoder fills structs from YAML by their json tags. Unlike the libraries it substitutes parameters, reports
// every mistake in the file's own terms, and remembers the line of each path.
type decoder struct {
	*report
	params map[string]*yaml.Node
	// remembered are the variables whose references are left for the run to fill in.
	remembered []string
	// budget is how many more nodes may be visited, which bounds what aliases can expand to.
	budget   int
	inScript bool
}

const maxNodes = 200_000

func (d *decoder) decode(node *yaml.Node, path string, into reflect.Value) {
	d.inScript = into.Type() == reflect.TypeFor[*Script]() || into.Type() == reflect.TypeFor[Script]()
	node = d.resolve(node)
	if d.inScript = false; node == nil {
		return
	}
	if _, ok := d.lines[path]; !ok {
		d.lines[path] = node.Line
	}
	switch target := into.Addr().Interface().(type) {
	case *Value:
		*target, _ = json.Marshal(d.generic(node)) // It has only what JSON has.
	case *Duration:
		d.duration(node, path, target)
	case *Named:
		*target = Named{}
		for _, pair := range d.pairs(node, path) {
			entry := Entry{Name: pair.name}
			d.decode(pair.value, pair.path, reflect.ValueOf(&entry.Value).Elem())
			*target = append(*target, entry)
		}
	case *Step:
		if target.File, target.Line = d.file, node.Line; node.Kind == yaml.ScalarNode {
			target.Sequence = node.Value
		} else {
			d.fields(node, path, into)
		}
	default:
		d.decodeByKind(node, path, into)
	}
}

func (d *decoder) decodeByKind(node *yaml.Node, path string, into reflect.Value) {
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.decode(node, path, into.Elem())
	case reflect.Struct:
		d.fields(node, path, into)
	case reflect.Map:
		into.Set(reflect.MakeMap(into.Type()))
		for _, pair := range d.pairs(node, path) {
			value := reflect.New(into.Type().Elem()).Elem()
			d.decode(pair.value, pair.path, value)
			into.SetMapIndex(reflect.ValueOf(pair.name), value)
		}
	case reflect.Slice:
		if !isNull(node) && d.expect(node.Kind == yaml.SequenceNode, node, path, "a list") {
			into.Set(reflect.MakeSlice(into.Type(), len(node.Content), len(node.Content)))
			for i, item := range node.Content {
				d.decode(item, fmt.Sprintf("%s[%d]", path, i), into.Index(i))
			}
		}
	case reflect.String:
		// The text as written, so that a release named 8.0 is not read as 8.
		if d.expect(node.Kind == yaml.ScalarNode && !isNull(node), node, path, "text") {
			into.SetString(node.Value)
		}
	case reflect.Bool:
		d.expect(node.Tag == "!!bool" && node.Decode(into.Addr().Interface()) == nil, node, path, "true or false")
	default:
		d.expect(node.Tag == "!!int" && node.Decode(into.Addr().Interface()) == nil, node, path, "a whole number")
	}
}

func isNull(node *yaml.Node) bool { return node.Tag == "!!null" }

func (d *decoder) expect(ok bool, node *yaml.Node, path, wanted string) bool {
	if !ok {
		found := map[yaml.Kind]string{yaml.MappingNode: "a mapping", yaml.SequenceNode: "a list", yaml.ScalarNode: fmt.Sprintf("%q", node.Value)}[node.Kind]
		d.add(node.Line, fmt.Errorf("%s must be %s, not %s", describePath(path), wanted, found))
	}
	return ok
}

func describePath(path string) string {
	if path == "" {
		return "a scenario"
	}
	return path[strings.LastIndex(path, ".")+1:]
}

func (d *decoder) duration(node *yaml.Node, path string, into *Duration) {
	const longest = 365 * 24 * time.Hour
	parsed, err := time.ParseDuration(node.Value)
	d.expect(node.Kind == yaml.ScalarNode && err == nil && parsed >= 0 && parsed <= longest, node, path, "a duration of at most a year, such as 90s, 10m or 2h")
	*into = Duration(parsed)
}

type pair struct {
	name, path string
	line       int
	value      *yaml.Node
}

func (d *decoder) pairs(node *yaml.Node, path string) (pairs []pair) {
	if isNull(node) || !d.expect(node.Kind == yaml.MappingNode, node, path, "a mapping") {
		return nil
	}
	seen := map[string]int{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		key := d.resolve(node.Content[i])
		if key == nil || !d.expect(key.Kind == yaml.ScalarNode, key, "a key", "text") {
			continue
		}
		if first, ok := seen[key.Value]; ok {
			d.add(key.Line, fmt.Errorf("%q is already set on line %d", key.Value, first))
			continue
		}
		seen[key.Value] = key.Line
		p := pair{name: key.Value, path: strings.TrimPrefix(path+"."+key.Value, "."), line: key.Line, value: node.Content[i+1]}
		d.lines[p.path] = key.Line
		pairs = append(pairs, p)
	}
	return pairs
}

// fieldName is empty for a field that files cannot set.
func fieldName(field reflect.StructField) (name string, required bool) {
	name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
	if name == "-" {
		return "", false
	}
	return name, options == ""
}

func (d *decoder) fields(node *yaml.Node, path string, into reflect.Value) {
	known, missing := map[string]reflect.Value{}, map[string]bool{}
	for _, field := range reflect.VisibleFields(into.Type()) {
		if name, required := fieldName(field); name != "" {
			known[name], missing[name] = into.FieldByIndex(field.Index), required
		}
	}
	what, mistakes := "field", len(d.mistakes)
	if into.Type() == reflect.TypeFor[Step]() {
		what = "step"
	}
	for _, pair := range d.pairs(node, path) {
		if field, ok := known[pair.name]; ok {
			missing[pair.name] = false
			d.decode(pair.value, pair.path, field)
		} else {
			d.add(pair.line, suggest.Unknown(what, pair.name, slices.Collect(maps.Keys(known))))
		}
	}
	// A misspelt field is one mistake, not two.
	if len(d.mistakes) > mistakes {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(missing)) {
		if missing[name] {
			d.add(d.lines[path], fmt.Errorf("%s needs the field %q", describePath(path), name))
		}
	}
}

// generic reads a value whose shape is the user's own.
func (d *decoder) generic(node *yaml.Node) any {
	switch node = d.resolve(node); {
	case node == nil:
		return nil
	case node.Kind == yaml.MappingNode:
		mapping := map[string]any{}
		for _, pair := range d.pairs(node, "value") {
			mapping[pair.name] = d.generic(pair.value)
		}
		return mapping
	case node.Kind == yaml.SequenceNode:
		list := []any{}
		for _, item := range node.Content {
			list = append(list, d.generic(item))
		}
		return list
	}
	var scalar any
	if slices.Contains([]string{"!!null", "!!bool", "!!int", "!!float"}, node.Tag) && node.Decode(&scalar) == nil {
		if _, err := json.Marshal(scalar); err == nil {
			return scalar
		}
	}
	return node.Value
}
