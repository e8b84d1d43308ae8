package scaffold

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// child follows keys and indexes. It returns nil if one is absent.
func child(node *yaml.Node, path ...string) *yaml.Node {
	if node == nil || len(path) == 0 {
		return node
	}
	for i, item := range node.Content {
		if node.Kind == yaml.SequenceNode && strconv.Itoa(i) == path[0] {
			return child(item, path[1:]...)
		}
		if node.Kind == yaml.MappingNode && i%2 == 0 && item.Value == path[0] {
			return child(node.Content[i+1], path[1:]...)
		}
	}
	return nil
}

// toNode goes through JSON, for the names and the order of a type's fields. Only values that always encode are passed.
func toNode(value any) *yaml.Node {
	data, _ := json.Marshal(value)
	var document yaml.Node
	_ = yaml.Unmarshal(data, &document)
	return unquoted(document.Content[0])
}

// unquoted leaves it to the encoder to quote the text that needs it. Lists and mappings stay on one line.
func unquoted(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.ScalarNode && !strings.Contains(node.Value, "'") {
		node.Style = 0
	}
	for _, item := range node.Content {
		unquoted(item)
	}
	return node
}

// spread puts each entry of a list or mapping on a line of its own.
func spread(nodes ...*yaml.Node) {
	for _, node := range slices.DeleteFunc(nodes, func(node *yaml.Node) bool { return node == nil }) {
		node.Style = 0
	}
}

func section(name string, value *yaml.Node) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{toNode(name), value}}); err != nil {
		return "", err
	}
	err := encoder.Close()
	return text.String(), err
}
