package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// maxAliasBytes bounds what one document's aliases may expand to.
	maxAliasBytes = 32 << 20
	maxDepth      = 1000
)

// toJSON converts one YAML document. Each value stays on its line, so that positions hold in both.
func toJSON(text string) ([]byte, error) {
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(text), &root); err != nil {
		return nil, errors.New("invalid YAML: " + strings.Replace(strings.TrimPrefix(err.Error(), "yaml: "), "line ", "its line ", 1))
	}
	if len(root.Content) == 0 {
		return nil, errors.New("it is empty")
	}
	c := converter{out: make([]byte, 0, len(text)), line: root.Content[0].Line, limit: 8*len(text) + maxAliasBytes}
	err := c.value(root.Content[0], 0)
	return c.out, err
}

type converter struct {
	out   []byte
	line  int
	limit int
}

func (c *converter) value(node *yaml.Node, depth int) error {
	if len(c.out) > c.limit {
		return fmt.Errorf("%w of %d MiB for YAML aliases", ErrLimit, maxAliasBytes>>20)
	}
	if depth > maxDepth {
		return fmt.Errorf("%w of %d levels of nesting or YAML aliases", ErrLimit, maxDepth)
	}
	for ; c.line < node.Line; c.line++ {
		c.out = append(c.out, '\n')
	}
	switch node.Kind {
	case yaml.AliasNode:
		return c.value(node.Alias, depth+1)
	case yaml.MappingNode:
		c.out = append(c.out, '{')
		err := c.fields(node, depth)
		c.close('}')
		return err
	case yaml.SequenceNode:
		c.out = append(c.out, '[')
		for _, item := range node.Content {
			if err := c.value(item, depth+1); err != nil {
				return err
			}
			c.out = append(c.out, ',')
		}
		c.close(']')
	default:
		c.scalar(node)
	}
	return nil
}

// close takes the place of a trailing comma.
func (c *converter) close(bracket byte) {
	if last := len(c.out) - 1; c.out[last] == ',' {
		c.out = c.out[:last]
	}
	c.out = append(c.out, bracket)
}

func (c *converter) fields(node *yaml.Node, depth int) error {
	// Merged fields come first, so that the mapping's own override them.
	for i := 0; i+1 < len(node.Content); i += 2 {
		if node.Content[i].Tag == "!!merge" {
			if err := c.merge(node.Content[i+1], depth+1); err != nil {
				return err
			}
		}
	}
	for i := 0; i+1 < len(node.Content); i += 2 {
		if node.Content[i].Tag == "!!merge" {
			continue
		}
		c.quote(node.Content[i].Value)
		c.out = append(c.out, ':')
		if err := c.value(node.Content[i+1], depth+1); err != nil {
			return err
		}
		c.out = append(c.out, ',')
	}
	return nil
}

func (c *converter) merge(source *yaml.Node, depth int) error {
	// A merge may write nothing, and must still count against the limit.
	if c.limit -= 8; depth > maxDepth || len(c.out) > c.limit {
		return c.value(source, depth)
	}
	switch source.Kind {
	case yaml.AliasNode:
		return c.merge(source.Alias, depth+1)
	case yaml.SequenceNode:
		for i := len(source.Content) - 1; i >= 0; i-- {
			if err := c.merge(source.Content[i], depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	return c.fields(source, depth)
}

func (c *converter) scalar(node *yaml.Node) {
	switch node.Tag {
	case "!!null", "!!bool", "!!int", "!!float", "!!timestamp":
		var value any
		if node.Decode(&value) == nil {
			if data, err := json.Marshal(value); err == nil {
				c.out = append(c.out, data...)
				return
			}
		}
	}
	c.quote(node.Value)
}

func (c *converter) quote(text string) {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		// A string always encodes.
		data, _ := json.Marshal(text)
		c.out = append(c.out, data...)
		return
	}
	c.out = append(append(append(c.out, '"'), text...), '"')
}
