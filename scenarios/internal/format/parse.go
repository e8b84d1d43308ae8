package format

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/limits"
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

	document Document
	params   map[string]*yaml.Node
}

// Parse reads a scenario. overrides replace its parameters, except where an arm sets its own. The error has one
// line for each mistake, starting with "file:line:". reals are the components whose paramsIfReal apply.
func Parse(file string, data []byte, overrides map[string]string, reals ...string) (*Scenario, error) {
	mistakes := &report{file: file}
	root := mistakes.readYAML(data)
	if root == nil || !mistakes.checkVersion(root) {
		return nil, mistakes.err()
	}
	params := entries(child(root, "params"))
	for _, component := range reals {
		maps.Copy(params, paramsIfReal(root, component))
	}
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
		document, merged := scenario.Document, params
		if own := entries(child(arms.Content[i], "params")); len(own) > 0 {
			merged = maps.Clone(params)
			maps.Copy(merged, own)
			if document, remembered = mistakes.load(root, merged); mistakes.err() != nil {
				return nil, mistakes.err()
			}
		}
		run := Run{Arm: document.Arms[i], World: document.World, Remembered: remembered, document: document, params: merged}
		run.Name, run.Steps = cmp.Or(run.Name, run.Kind), document.spellOut(run.Steps)
		run.pinWordedReleases()
		scenario.Runs = append(scenario.Runs, run)
	}
	if mistakes.checkParamsIfReal(root, scenario.Document, params, overrides); mistakes.err() != nil {
		return nil, mistakes.err()
	}
	return scenario, nil
}

func (r *report) load(root *yaml.Node, params map[string]*yaml.Node) (document Document, remembered []string) {
	r.lines = map[string]int{}
	(&decoder{report: r, params: params, remembered: rememberedIn(root), budget: maxNodes}).decode(root, "", reflect.ValueOf(&document).Elem())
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

// ParseSteps reads one step or a list of steps, which may use the run's parameters, sequences and variables. It
// adds the variables that they remember to the run's.
func (r *Run) ParseSteps(file string, data []byte) ([]Step, error) {
	mistakes := &report{file: file, lines: map[string]int{}}
	root := mistakes.readYAML(data)
	if root == nil {
		return nil, mistakes.err()
	}
	if root.Kind != yaml.SequenceNode {
		root = &yaml.Node{Kind: yaml.SequenceNode, Line: root.Line, Content: []*yaml.Node{root}}
	}
	var steps []Step
	(&decoder{report: mistakes, params: r.params, remembered: append(rememberedIn(root), r.Remembered...), budget: maxNodes}).decode(root, "steps", reflect.ValueOf(&steps).Elem())
	if err := mistakes.err(); err != nil {
		return nil, err
	}
	v := &validator{report: mistakes, Document: r.document}
	remembered := v.steps(map[string][]Step{"steps": steps}, r.Remembered)
	v.check("steps", v.checkExpansion(steps, nil, new(limits.StepsPerArm)))
	if err := mistakes.err(); err != nil {
		return nil, err
	}
	r.Remembered = remembered
	return r.document.spellOut(steps), nil
}
