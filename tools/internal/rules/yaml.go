package rules

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/vrepro/vrepro/internal/suggest"
	"github.com/vrepro/vrepro/tools/internal/plaintext"
	"github.com/vrepro/vrepro/tools/internal/printable"
)

// reader takes values out of YAML nodes, and collects the mistakes. A nil node is a field that is absent.
type reader struct {
	file     string
	mistakes []mistake
	// visits counts the nodes read, which aliases could otherwise multiply without bound.
	visits int
}

type mistake struct {
	line int
	text string
}

const maxVisits = 5000

func (r *reader) check(node *yaml.Node, err error) bool {
	if err != nil {
		text := strings.Replace(err.Error(), "docs/scenarios.md", "docs/rules.md", 1)
		r.mistakes = append(r.mistakes, mistake{max(1, node.Line), printable.Excerpt(text, 400)})
	}
	return err == nil
}

func (r *reader) fail(node *yaml.Node, format string, args ...any) {
	r.check(node, fmt.Errorf(format, args...))
}

func (r *reader) err() error {
	const most = 20
	slices.SortFunc(r.mistakes, func(a, b mistake) int { return cmp.Or(a.line-b.line, cmp.Compare(a.text, b.text)) })
	r.mistakes = slices.Compact(r.mistakes)
	var errs []error
	for _, m := range r.mistakes[:min(most, len(r.mistakes))] {
		errs = append(errs, fmt.Errorf("%s:%d: %s", printable.Line(r.file), m.line, m.text))
	}
	return errors.Join(errs...)
}

var (
	yamlError = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	// preamble is a blank line, a comment, a shell prompt or a tool's warning.
	preamble = regexp.MustCompile(`^(\s*$|#|\S*\$ |PS .*> |\[[^]]*\][$#] |\S+@\S+.*[$#%] |(?i:warning): |[WE]\d{4} )`)
	rulesKey = regexp.MustCompile(`(?m)^[ \t]{0,4}["']?(rules|cause|workaround)["']?[ \t]*:|[{,]\s*"workaround"\s*:`)
	armsKey  = regexp.MustCompile(`(?m)^[ \t]{0,4}["']?(arms|world)["']?[ \t]*:`)
)

// Recognise tells a rules file, even a broken one, from a scenario.
func Recognise(data []byte) bool {
	text := plaintext.Decode(data)
	return rulesKey.MatchString(text) && !armsKey.MatchString(text)
}

// clean undoes what editors and terminals add to a file. Every line keeps its number.
func clean(data []byte) string {
	lines := strings.Split(plaintext.Decode(data), "\n")
	for i := 0; i < len(lines) && preamble.MatchString(lines[i]); i++ {
		lines[i] = ""
	}
	return strings.Join(lines, "\n")
}

// root returns the file's one document, or nil.
func (r *reader) root(data []byte) (root *yaml.Node) {
	for documents := yaml.NewDecoder(strings.NewReader(clean(data))); ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			if match := yamlError.FindStringSubmatch(err.Error()); match != nil {
				document.Line, _ = strconv.Atoi(match[1])
			}
			r.fail(&document, "not valid YAML: %s; an expression that has \": \" or starts with ! [ or a quote needs quotes or >-",
				yamlError.ReplaceAllString(err.Error(), ""))
			return nil
		}
		if next := r.resolve(document.Content[0]); next != nil && root != nil {
			r.fail(next, "a second YAML document starts here; a file holds one detector")
			return nil
		} else if next != nil {
			root = next
		}
	}
	if root == nil {
		r.fail(&yaml.Node{}, "the file is empty")
	}
	return root
}

// resolve follows an alias, and turns null into nil.
func (r *reader) resolve(node *yaml.Node) *yaml.Node {
	if r.visits++; r.visits > maxVisits {
		r.fail(&yaml.Node{}, "a rules file may have at most %d values", maxVisits)
		return nil
	}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.ShortTag() == "!!null" {
		return nil
	}
	return node
}

type entry struct{ key, value *yaml.Node }

// entries returns a mapping's own entries in order, then those that it merges.
func (r *reader) entries(node *yaml.Node, what string) (entries []entry) {
	if node == nil {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		r.fail(node, "%s must be a mapping of names to values", what)
		return nil
	}
	has := func(key *yaml.Node) bool {
		return slices.ContainsFunc(entries, func(e entry) bool { return e.key.Value == key.Value })
	}
	var merged []entry
	for pair := range slices.Chunk(node.Content, 2) {
		switch key, value := pair[0], r.resolve(pair[1]); {
		case key.ShortTag() == "!!merge":
			for _, other := range r.list(value) {
				merged = append(merged, r.entries(other, what)...)
			}
		case has(key):
			r.fail(key, "%q is given twice", key.Value)
		case value == nil && r.visits <= maxVisits:
			r.fail(key, "%q has no value", key.Value)
		case value != nil:
			entries = append(entries, entry{key, value})
		}
	}
	for _, e := range merged {
		if !has(e.key) {
			entries = append(entries, e)
		}
	}
	return entries
}

// fields reads a mapping that has the required fields, and may have the optional ones.
func (r *reader) fields(node *yaml.Node, what string, required []string, optional ...string) map[string]*yaml.Node {
	fields, before := map[string]*yaml.Node{}, len(r.mistakes)
	for _, e := range r.entries(node, what) {
		if r.check(e.key, suggest.Check("field", e.key.Value, slices.Concat(required, optional))) {
			fields[e.key.Value] = e.value
		}
	}
	// A misspelt field is one mistake, not two.
	if node == nil || len(r.mistakes) > before {
		return fields
	}
	for _, name := range required {
		if fields[name] == nil {
			r.fail(node, "%s lacks %q", what, name)
		}
	}
	return fields
}

// list takes a single value as a list of one.
func (r *reader) list(node *yaml.Node) (items []*yaml.Node) {
	if node == nil {
		return nil
	}
	if node.Kind != yaml.SequenceNode {
		return []*yaml.Node{node}
	}
	for _, item := range node.Content {
		if resolved := r.resolve(item); resolved != nil {
			items = append(items, resolved)
		}
	}
	return items
}

// scalar reports whether there is text to read.
func (r *reader) scalar(node *yaml.Node) bool {
	switch {
	case node == nil:
		return false
	case node.Kind != yaml.ScalarNode:
		r.fail(node, "expected text here; put it in quotes if it starts with [ or {, or has \": \"")
	case node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!"):
		r.fail(node, "YAML takes a leading ! for a tag; put the expression in quotes")
	case strings.TrimSpace(node.Value) == "":
		r.fail(node, "the text is empty")
	default:
		return true
	}
	return false
}

// text returns prose on one line.
func (r *reader) text(node *yaml.Node) string {
	if !r.scalar(node) {
		return ""
	}
	return strings.Join(strings.Fields(node.Value), " ")
}
