package action

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// Path leads to a field of an object. A number in it is a position in a list.
type Path []string

// in returns nil if the field is absent.
func (p Path) in(value any) any {
	for _, name := range p {
		switch parent := value.(type) {
		case map[string]any:
			value = parent[name]
		case []any:
			i, err := strconv.Atoi(name)
			if err != nil || i < 0 || i >= len(parent) {
				return nil
			}
			value = parent[i]
		default:
			return nil
		}
	}
	return value
}

// set makes the objects on the way that are absent.
func (p Path) set(object map[string]any, value any) {
	if len(p) == 0 {
		return
	}
	parentPath := p[:len(p)-1]
	parent, ok := parentPath.in(object).(map[string]any)
	if !ok {
		parent = map[string]any{}
		parentPath.set(object, parent)
	}
	parent[p[len(p)-1]] = value
}

// remove also removes up to prune objects around the field, if it leaves them empty.
func (p Path) remove(object map[string]any, prune int) {
	if len(p) == 0 {
		return
	}
	parentPath := p[:len(p)-1]
	parent, ok := parentPath.in(object).(map[string]any)
	delete(parent, p[len(p)-1])
	if ok && len(parent) == 0 && prune > 0 {
		parentPath.remove(object, prune-1)
	}
}

func (p Path) pointer() string {
	escaped := slices.Clone(p)
	for i, name := range escaped {
		escaped[i] = strings.NewReplacer("~", "~0", "/", "~1").Replace(name)
	}
	return "/" + strings.Join(escaped, "/")
}

// String is the path as kubectl's JSONPath takes it.
func (p Path) String() string {
	var b strings.Builder
	for _, name := range p {
		if _, err := strconv.Atoi(name); err == nil {
			b.WriteString("[" + name + "]")
		} else {
			b.WriteString("." + strings.ReplaceAll(name, ".", `\.`))
		}
	}
	return b.String()
}

func equal(a, b any) bool { return compact(a) == compact(b) }

// compact panics on a value with no JSON form, which only a mistake in a fix's code can supply.
func compact(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}
