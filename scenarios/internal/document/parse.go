package document

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/config"
	"github.com/vrepro/vrepro/internal/limits"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/scenarios/internal/steps"
)

// FindHeader begins a file that `vrepro explore` has written. Chance placed its faults, so any of them may miss.
const FindHeader = "# Written by vrepro explore"

// Source is a scenario file, and how to read it.
type Source struct {
	Name string
	Data []byte
	// BuiltIn says that nothing is to be looked for beside it.
	BuiltIn bool
	// Overrides replace its parameters, except where an arm sets its own.
	Overrides map[string]string
	// Real are the components whose paramsIfReal apply.
	Real []string
}

// Scenario is a checked file.
type Scenario struct {
	// Document has the file's own parameters substituted.
	Document
	// Proves is the detector that the Document names.
	Proves steps.Detector
	// Runs has one entry for each arm.
	Runs []Run
}

// Run is an arm with its parameters substituted and its sequences expanded.
type Run struct {
	steps.Arm
	World fixtures.World
	// Remembered are the variables that the scenario's steps set.
	Remembered []string
	// IsFind says that its file begins with FindHeader.
	IsFind bool

	checker steps.Checker
	params  params
}

// Parse reads a scenario. The error has one line for each mistake, starting with "file:line:".
func Parse(source Source) (*Scenario, error) {
	file := config.Parse(source.Name, source.Data)
	if !file.CheckVersion("a scenario", Version) {
		return nil, file.Err()
	}
	p := paramsAt(file.Root, "params")
	overrides, err := parseOverrides(source.Overrides, p)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source.Name, err)
	}
	for _, component := range source.Real {
		p = p.with(paramsAt(file.Root, "paramsIfReal", component))
	}
	p = p.with(overrides)
	scenario := load(source, file, p)
	if file.Failed() {
		return nil, errorOf(file)
	}
	scenario.Scaffold.check(file, p, scenario.Runs)
	for i, arm := range p.follow(config.Child(file.Root, "arms")).Content {
		if own := paramsAt(p.follow(arm), "params"); len(own) > 0 && !file.Failed() {
			own.checkDeclared(file, p)
			if variant := load(source, file, p.with(own)); !file.Failed() && i < len(variant.Runs) {
				scenario.Runs[i] = variant.Runs[i]
			}
		}
	}
	// The file is also read as each real component would, so that a mistake shows without one.
	for component, own := range config.Pairs(config.Child(file.Root, "paramsIfReal")) {
		_, err := sim.FindComponent(scenario.World.Flavour, component.Value)
		file.Check(own.Line, err)
		paramsAt(own).checkDeclared(file, p)
		load(source, file, p.with(paramsAt(own)).with(overrides))
	}
	if file.Failed() {
		return nil, errorOf(file)
	}
	return scenario, nil
}

func errorOf(file *config.File) error { return errors.New(steps.AsWritten(file.Err().Error())) }

// load reads the file with one set of parameters. The result means nothing if the file has Failed.
func load(source Source, file *config.File, p params) *Scenario {
	s, root := &Scenario{}, p.substitute(file, file.Root, nil)
	if file.Failed() || !file.Decode(root, "a scenario", &s.Document) {
		return nil
	}
	check := func(path string, err error) { file.Check(config.Line(root, path), err) }
	check("name", checkName(s.Name))
	for _, err := range sim.Validate(s.World) {
		check("world."+err.Field, errors.New(err.Detail))
	}
	if len(s.Arms) == 0 {
		check("arms", errors.New("a scenario needs at least one arm"))
	} else if len(s.Arms) > limits.Arms {
		check("arms", fmt.Errorf("a scenario may have at most %d arms", limits.Arms))
	}
	var err error
	s.Proves, err = loadDetector(source, s.Detector)
	check("detector", err)

	checker := steps.Checker{File: file, World: s.World, Detector: s.Proves, Sequences: s.Sequences}
	var lists [][]steps.Step
	for _, arm := range s.Arms {
		lists = append(lists, arm.Steps)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Sequences)) {
		lists = append(lists, s.Sequences[name])
	}
	if !checker.Steps(lists...) {
		return nil
	}
	isFind := bytes.HasPrefix(bytes.TrimPrefix(source.Data, []byte("\ufeff")), []byte(FindHeader))
	for i, node := range config.Child(root, "arms").Content {
		if name := s.Arms[i].Name; name != "" {
			file.Check(config.Line(node, "name"), checkName(name))
		}
		run := Run{Arm: checker.Arm(node, s.Arms[i]), World: s.World, Remembered: checker.Remembered, checker: checker, params: p}
		if slices.ContainsFunc(s.Runs, func(other Run) bool { return other.Name == run.Name }) {
			file.Failf(node.Line, "there is already an arm named %q; give this one its own name", run.Name)
		}
		run.IsFind = isFind
		for j, step := range run.Steps {
			run.Steps[j].MayMiss = step.MayMiss || isFind && step.CanMiss()
		}
		run.pinWordedReleases()
		s.Runs = append(s.Runs, run)
	}
	return s
}

// checkName keeps out whatever would not do as a directory's name.
func checkName(name string) error {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("%q is not a valid name: use lower-case letters, digits and inner hyphens", name)
	}
	return nil
}

// pinWordedReleases starts a component on the release whose log the arm expects, if nothing else selects one. So an
// arm keeps its meaning when a newer release becomes the default.
func (r *Run) pinWordedReleases() {
	for _, step := range r.Steps {
		expect, _ := step.Action.(steps.Expect)
		for _, line := range expect.Logs {
			name, release, _ := strings.Cut(line.From, "@")
			if c, err := sim.FindComponent(r.World.Flavour, name); err != nil || release == c.Releases[len(c.Releases)-1] {
				continue
			}
			if r.World.Releases[name] == "" && !slices.ContainsFunc(r.Steps, func(s steps.Step) bool { return s.Selects(name) != "" }) {
				pinned := map[string]string{name: release}
				maps.Copy(pinned, r.World.Releases)
				r.World.Releases = pinned
			}
		}
	}
}

// ParseSteps reads one step or a list of steps, which may use the run's parameters, sequences and variables. It
// adds the variables that they remember to the run's.
func (r *Run) ParseSteps(name string, data []byte) (list []steps.Step, err error) {
	file := config.Parse(name, data)
	if file.Failed() {
		return nil, file.Err()
	}
	root := r.params.substitute(file, &yaml.Node{Kind: yaml.SequenceNode, Content: config.Items(file.Root)}, r.Remembered)
	checker := r.checker
	checker.File, checker.Remembered = file, slices.Clone(r.Remembered)
	if !file.Failed() && file.Decode(root, "steps", &list) && checker.Steps(list) {
		list, err = checker.Expand(list)
		file.Check(file.Root.Line, err)
	}
	if file.Failed() {
		return nil, errorOf(file)
	}
	r.Remembered = checker.Remembered
	return list, nil
}
