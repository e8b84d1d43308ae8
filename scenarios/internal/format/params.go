package format

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/vrepro/vrepro/internal/suggest"
)

// reference matches $(name), and $$(name), which stands for itself with one dollar sign.
var reference = regexp.MustCompile(`\$?\$\((\w+)\)`)

// literal marks a node whose parameters have been substituted. No other use is made of styles.
const literal yaml.Style = 1 << 20

// resolve follows an alias and substitutes parameters. It returns nil after reporting a mistake.
func (d *decoder) resolve(node *yaml.Node) *yaml.Node {
	for {
		if d.budget--; d.budget < 0 {
			d.add(1, errors.New("aliases or parameters expand too far, or refer to themselves"))
			return nil
		}
		if node.Kind == yaml.AliasNode {
			node = node.Alias
			continue
		}
		if node.Kind != yaml.ScalarNode || node.Style&literal != 0 {
			return node
		}
		match := reference.FindStringSubmatch(node.Value)
		if match == nil {
			return node
		}
		if match[0] != node.Value || match[0][1] == '$' || d.inScript || d.isRemembered(match[1]) {
			return d.interpolate(node)
		}
		// A value that is one reference and nothing else keeps the parameter's type.
		if node = d.param(match[1], node.Line); node == nil {
			return nil
		}
	}
}

func (d *decoder) param(name string, line int) *yaml.Node {
	value, ok := d.params[name]
	if !ok {
		d.add(line, suggest.Unknown("parameter", name, slices.Collect(maps.Keys(d.params))))
		return nil
	}
	if value.Line == 0 {
		// It was set from outside the file, so a mistake in it is shown where it is used.
		placed := *value
		placed.Line = line
		return &placed
	}
	return value
}

func (d *decoder) interpolate(node *yaml.Node) *yaml.Node {
	const longest = 1 << 16
	ok := true
	text := reference.ReplaceAllStringFunc(node.Value, func(match string) string {
		if match[1] == '$' {
			return match[1:]
		}
		name := match[2 : len(match)-1]
		if d.isRemembered(name) {
			return opening + name + closing
		}
		if d.inScript && d.params[name] == nil {
			return match
		}
		value := d.param(name, node.Line)
		if value != nil {
			value = d.resolve(value)
		}
		if value != nil && (value.Kind != yaml.ScalarNode || len(value.Value) > longest) {
			d.add(node.Line, fmt.Errorf("the parameter %q is not a short piece of text, so it cannot stand inside other text", name))
			value = nil
		}
		if ok = ok && value != nil; !ok {
			return ""
		}
		return value.Value
	})
	if !ok {
		return nil
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: literal, Value: text, Line: node.Line}
}

// child returns the value of a key in a mapping, or nil.
func child(node *yaml.Node, key string) *yaml.Node {
	return entries(node)[key]
}

func entries(node *yaml.Node) map[string]*yaml.Node {
	values := map[string]*yaml.Node{}
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	for i := 0; node != nil && node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
		values[node.Content[i].Value] = node.Content[i+1]
	}
	return values
}

// parseOverride reads a parameter's value from the command line, as YAML.
func parseOverride(text string) (*yaml.Node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, err
	}
	if len(document.Content) == 0 {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str"}, nil
	}
	document.Content[0].Line = 0
	return document.Content[0], nil
}
