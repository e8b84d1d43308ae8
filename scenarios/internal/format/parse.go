package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/suggest"
)

// Scenario is a checked file.
type Scenario struct {
	// Document has the file's own parameters substituted.
	Document
	File string
	// Runs has one entry for each arm.
	Runs []Run
}

// Run is an arm with its parameters substituted and its sequences spelt out.
type Run struct {
	Arm
	World fixtures.World
	// Remembered are the variables that the scenario's steps set.
	Remembered []string
}

// Parse reads a scenario. overrides replace its parameters, except where an arm sets its own. The error has one
// line for each mistake, starting with "file:line:".
func Parse(file string, data []byte, overrides map[string]string) (*Scenario, error) {
	mistakes := &report{file: file}
	root := mistakes.readYAML(data)
	if root == nil {
		return nil, mistakes.err()
	}
	params := entries(child(root, "params"))
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		if params[name] == nil {
			return nil, fmt.Errorf("%s: %w", file, suggest.Unknown("parameter", name, slices.Collect(maps.Keys(params))))
		}
		var err error
		if params[name], err = parseOverride(overrides[name]); err != nil {
			return nil, fmt.Errorf("%s: the value given for %q: %w", file, name, err)
		}
	}
	scenario := &Scenario{File: file}
	var remembered []string
	if scenario.Document, remembered = mistakes.load(root, params); mistakes.err() != nil {
		return nil, mistakes.err()
	}
	arms := (&decoder{report: mistakes, params: params, budget: maxNodes}).resolve(child(root, "arms"))
	for i := range scenario.Arms {
		document := scenario.Document
		if own := entries(child(arms.Content[i], "params")); len(own) > 0 {
			merged := maps.Clone(params)
			maps.Copy(merged, own)
			if document, remembered = mistakes.load(root, merged); mistakes.err() != nil {
				return nil, mistakes.err()
			}
		}
		run := Run{Arm: document.Arms[i], World: document.World, Remembered: remembered}
		run.Name, run.Steps = cmp.Or(run.Name, run.Kind), document.spellOut(run.Steps)
		scenario.Runs = append(scenario.Runs, run)
	}
	return scenario, nil
}

func (r *report) load(root *yaml.Node, params map[string]*yaml.Node) (document Document, remembered []string) {
	r.lines = map[string]int{}
	(&decoder{report: r, params: params, budget: maxNodes}).decode(root, "", reflect.ValueOf(&document).Elem())
	if len(r.mistakes) == 0 {
		remembered = r.validate(document)
	}
	return document, remembered
}

func (d Document) spellOut(steps []Step) (all []Step) {
	for _, step := range steps {
		if step.Sequence != "" {
			all = append(all, d.spellOut(d.Sequences[step.Sequence])...)
		} else {
			all = append(all, step)
		}
	}
	return all
}

// report collects a file's mistakes.
type report struct {
	file     string
	mistakes []mistake
	// lines maps a path such as "arms[0].kind" to its line.
	lines map[string]int
}

type mistake struct {
	line int
	text string
}

func (r *report) add(line int, err error) {
	r.mistakes = append(r.mistakes, mistake{line: max(1, line), text: err.Error()})
}

// check reports err, if there is one, at the path or the nearest of its parents that the file has.
func (r *report) check(path string, err error) {
	if err == nil {
		return
	}
	for r.lines[path] == 0 && path != "" {
		path = path[:max(0, strings.LastIndexAny(path, ".["))]
	}
	r.add(r.lines[path], err)
}

func (r *report) require(path string, ok bool, message string) {
	if !ok {
		r.check(path, errors.New(message))
	}
}

func (r *report) err() error {
	const most = 20
	slices.SortFunc(r.mistakes, func(a, b mistake) int { return cmp.Or(a.line-b.line, cmp.Compare(a.text, b.text)) })
	r.mistakes = slices.Compact(r.mistakes)
	var errs []error
	for _, m := range r.mistakes[:min(most, len(r.mistakes))] {
		errs = append(errs, fmt.Errorf("%s:%d: %s", r.file, m.line, m.text))
	}
	return errors.Join(errs...)
}

var yamlError = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// readYAML returns the root of the file's one document, if it has a version that this release reads.
func (r *report) readYAML(data []byte) (root *yaml.Node) {
	for documents := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			line := 0
			if match := yamlError.FindStringSubmatch(err.Error()); match != nil {
				line, _ = strconv.Atoi(match[1])
			}
			r.add(line, errors.New("not valid YAML: "+yamlError.ReplaceAllString(err.Error(), "")))
			return nil
		}
		if next := document.Content[0]; !isNull(next) && root != nil {
			r.add(next.Line, errors.New("a second YAML document starts here; a file holds one scenario"))
			return nil
		} else if !isNull(next) {
			root = next
		}
	}
	switch version := child(root, "formatVersion"); {
	case root == nil:
		r.add(1, errors.New("the file is empty"))
	case version == nil:
		r.add(root.Line, fmt.Errorf(`this is not a scenario: it lacks "formatVersion: %d"`, Version))
	case version.Value != strconv.Itoa(Version):
		r.add(version.Line, fmt.Errorf("this release of vrepro reads formatVersion %d, not %q", Version, version.Value))
	default:
		return root
	}
	return nil
}
