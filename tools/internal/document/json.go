package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strings"
)

var (
	// documentStart matches the beginning of a document in JSON or in YAML's flow style, and not that of a log line.
	documentStart = regexp.MustCompile(`(?i)^[\[\s]*\{\s*"?(apiVersion|kind|items|metadata|spec|status|virtualMachines|formatVersion)"?\s*:`)
	secretData    = regexp.MustCompile(`\bSecret(List)?\b|\b(data|stringData|extraConfig|ExtraConfig)"?\s*:`)
	errCutShort   = errors.New("it is cut short")
)

func (p *parser) jsonAt(first line) int {
	start := first.start + first.indent
	decoder := json.NewDecoder(strings.NewReader(p.text[start:]))
	var value json.RawMessage
	if err := decoder.Decode(&value); err != nil {
		return p.notJSON(first, err)
	}
	end := start + int(decoder.InputOffset())
	if p.value(value, p.lineOf(start)) {
		return end
	}
	p.effort -= len(value)
	return 0
}

// notJSON tries YAML's flow style, which kubectl prints as kyaml. Failing that, the document is broken, and the
// objects inside it that are whole are found as its lines are read.
func (p *parser) notJSON(first line, cause error) int {
	start, scanned := first.start+first.indent, len(p.text)-first.start
	if syntax, ok := errors.AsType[*json.SyntaxError](cause); ok {
		scanned = int(syntax.Offset)
		cause = fmt.Errorf("invalid JSON at line %d", p.lineOf(min(start+scanned, len(p.text))))
	} else if errors.Is(cause, io.ErrUnexpectedEOF) {
		cause = errCutShort
	}
	p.effort -= scanned
	if !documentStart.MatchString(p.text[start:min(start+200, len(p.text))]) {
		return 0
	}
	end := flowEnd(p.text, first)
	block, number := p.text[start:end], p.lineOf(start)
	p.effort -= len(block)
	data, err := toJSON(block)
	if err == nil && p.value(data, number) {
		return end
	}
	if errors.Is(err, ErrLimit) {
		cause = err
	}
	p.problem(number, cause)
	if secretData.MatchString(block) {
		return end
	}
	return 0
}

// flowEnd returns the end of the line that closes the bracket, going by indentation.
func flowEnd(text string, first line) int {
	for at := first.end; at < len(text); {
		next := lineAt(text, at)
		if next.body != "" && !next.tabbed && next.indent <= first.indent && !strings.ContainsAny(next.body[:1], `".`) {
			if next.body[0] == '}' || next.body[0] == ']' {
				return next.end
			}
			return at
		}
		at = next.end
	}
	return len(text)
}

// envelope holds the fields that tell one sort of JSON object from another.
type envelope struct {
	typeMeta
	Metadata *struct{ Continue string }
	// These are true if the field is there, whatever its value.
	Items, VirtualMachines, ChangeSet, FormatVersion present
}

type present bool

func (p *present) UnmarshalJSON([]byte) error {
	*p = true
	return nil
}

// value reads valid JSON that starts on that line, and reports whether it is evidence.
func (p *parser) value(data []byte, line int) bool {
	if data[0] == '[' {
		return p.array(data, line)
	}
	var e envelope
	// A field of another type than expected stays zero, and the rest is still decoded.
	_ = json.Unmarshal(data, &e)
	switch {
	case e.Kind == BundleKind && bool(e.FormatVersion):
		p.Bundle = data
	case e.isList() || e.Kind == "" && bool(e.Items) && (e.APIVersion != "" || e.Metadata != nil):
		group, item := p.list(e.typeMeta)
		group.Partial = e.Metadata != nil && e.Metadata.Continue != ""
		for line, element := range elements(data, "items", line) {
			p.addJSON(&group, element, line, item)
		}
		p.addGroup(group)
	case e.Kind != "" && (e.APIVersion != "" && e.Metadata != nil || confidential(e.Kind)):
		var group Group
		p.addJSON(&group, data, line, typeMeta{})
		p.addGroup(group)
	case bool(e.VirtualMachines):
		p.addVMs(data, line)
	case bool(e.ChangeSet):
		return p.addCollected(data, line)
	default:
		return false
	}
	return true
}

// confidential kinds are dropped even if they are malformed. Config is a kubeconfig.
func confidential(kind string) bool { return kind == "Secret" || kind == "Config" }

func (p *parser) array(data []byte, line int) bool {
	for _, element := range elements(data, "", line) {
		var e envelope
		if _ = json.Unmarshal(element, &e); e.Metadata == nil {
			return p.addLibraries(data)
		}
		break
	}
	group, item := p.list(typeMeta{})
	for line, element := range elements(data, "", line) {
		p.addJSON(&group, element, line, item)
	}
	p.addGroup(group)
	return true
}

// elements yields each element of an array in valid JSON, with its line. The array is the object's field of that
// name, or with no name the value itself.
func elements(data []byte, field string, line int) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		decoder := json.NewDecoder(bytes.NewReader(data))
		if field != "" && !seek(decoder, field) {
			return
		}
		if token, _ := decoder.Token(); token != json.Delim('[') {
			return
		}
		for counted := 0; decoder.More(); {
			var element json.RawMessage
			if decoder.Decode(&element) != nil {
				return
			}
			start := int(decoder.InputOffset()) - len(element)
			line, counted = line+bytes.Count(data[counted:start], []byte("\n")), start
			if !yield(line, element) {
				return
			}
		}
	}
}

func seek(decoder *json.Decoder, field string) bool {
	for _, err := decoder.Token(); err == nil && decoder.More(); err = decoder.Decode(new(present)) {
		token, _ := decoder.Token()
		if name, _ := token.(string); strings.EqualFold(name, field) {
			return true
		}
	}
	return false
}

// BundleKind is the kind that a vrepro bundle's manifest states.
const BundleKind = "VreproBundle"
