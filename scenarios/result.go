package scenarios

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/internal/shell"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/tools/detect"
)

// Result is the outcome of one arm.
type Result struct {
	Scenario string `json:"scenario"`
	Arm      string `json:"arm"`
	Kind     string `json:"kind"`
	Seed     uint64 `json:"seed"`
	Passed   bool   `json:"passed"`
	// NotRun says why the arm could not test the real programs. Such an arm has not passed, and has no Failure.
	NotRun string `json:"notRun,omitempty"`
	// Imitation lists the steps that wrote what a controller should have, so that the arm shows no mechanism.
	Imitation []string `json:"imitation,omitempty"`
	// TraceHash is the same for every run of this arm and seed, unless a real program took part.
	TraceHash string `json:"traceHash"`
	// VirtualSeconds leaves out the healthy start. WallSeconds includes it, for the arm that had to play it.
	VirtualSeconds float64 `json:"virtualSeconds"`
	WallSeconds    float64 `json:"wallSeconds"`
	// Failure is set unless the arm passed.
	Failure *Failure `json:"failure,omitempty"`
	// Detection is what the detectors last said.
	Detection detect.Report `json:"detection"`
	// Recognised is the built-in detector that found the trouble of an arm whose scenario names no detector.
	Recognised string `json:"recognised,omitempty"`
	// Repair describes the steps that the fix took.
	Repair     []string        `json:"repair,omitempty"`
	Violations []sim.Violation `json:"violations,omitempty"`
	Basis      Basis           `json:"basis"`
	// Real is what each real program did.
	Real []sim.RealReport `json:"real,omitempty"`
	// Unchecked are the expected log lines in an old release's wording, which a real program need not share.
	Unchecked []string `json:"unchecked,omitempty"`
	// Replay is the command that runs this arm again. It withholds a parameter that is a Secret's value.
	Replay string `json:"replay"`
	// Artifacts is the directory with the run's files, if they were saved.
	Artifacts string `json:"artifacts,omitempty"`
	// SecretsIn names the files there that may hold a Secret's value, because a replay needs it. No others do.
	SecretsIn []string `json:"secretsIn,omitempty"`
}

// Failure is an expectation that did not hold.
type Failure struct {
	// Where is the step's "file:line", or the file alone if no one step is to blame.
	Where string `json:"where"`
	// AtEnd says that every step held, and one of the checks that end every arm failed.
	AtEnd    bool   `json:"atEnd"`
	Expected string `json:"expected"`
	Found    string `json:"found"`
	// Crash says that a real program ended by itself.
	Crash bool `json:"crash,omitempty"`
	// Timeline is what happened just before.
	Timeline []string `json:"timeline"`
}

// Basis says what a result rests on.
type Basis struct {
	Real []string `json:"real"`
	// Modelled are the fakes, as "component@release" at the end of the run.
	Modelled []string `json:"modelled"`
	// Inferred are the behaviours that are modelled without upstream's source.
	Inferred []string `json:"inferred"`
}

func basisOf(world *sim.World) Basis {
	basis := Basis{
		Real:     []string{"kube-apiserver", "etcd", "Cluster API's admission and conversion webhooks", "govmomi"},
		Modelled: []string{"vCenter (vcsim)", "guest", "kubelet"},
		Inferred: []string{},
	}
	for _, c := range world.Controllers() {
		basis.Real = append(basis.Real, "the controller "+c.Name)
	}
	for _, c := range sim.Components(world.Shape().Flavour) {
		basis.Modelled = append(basis.Modelled, c.Name+"@"+world.Release(c.Name))
		if c.Inferred != "" {
			basis.Inferred = append(basis.Inferred, c.Name+": "+c.Inferred)
		}
		if custom := describeCustom(c.WithReleases(world.Shape().CustomReleases...), world.Release(c.Name)); custom != "" {
			basis.Inferred = append(basis.Inferred, custom)
		}
	}
	return basis.withReal(world.RealReports())
}

// describeCustom says how a custom release departs from upstream's. It is empty for a built-in one.
func describeCustom(c sim.Component, tag string) string {
	release, choices := c.Resolve(tag)
	if release == tag {
		return ""
	}
	text := fmt.Sprintf("%s: %s is the scenario's own release, from %s", c.Name, tag, release)
	for _, decision := range slices.Sorted(maps.Keys(choices)) {
		text += fmt.Sprintf(", %s: %s", decision, choices[decision])
	}
	return text
}

func (s *Scenario) replay(arm string, options RunOptions) string {
	words := []string{"vrepro", "run", s.origin, "--arm", arm, "--seed", fmt.Sprint(options.Seed)}
	if s.CheckScripts(arm, false) != nil {
		words = append(words, "--allow-scripts")
	}
	for _, name := range slices.Sorted(maps.Keys(s.source.Overrides)) {
		words = append(words, "--set", name+"="+s.source.Overrides[name])
	}
	for _, program := range options.Real {
		if program.Argument != "" {
			words = append(words, "--real", program.Argument)
		}
	}
	if options.kubeVersion != "" {
		words = append(words, "--kube-version", options.kubeVersion)
	}
	if options.host != nil {
		words = append(words, options.host.Flags...)
	}
	return shell.Join(words...)
}

// String is one line for an arm that passed, and the whole account for one that failed.
func (r Result) String() string {
	if r.NotRun != "" {
		return fmt.Sprintf("%s/%s was not run: %s", r.Scenario, r.Arm, r.NotRun)
	}
	if r.Failure == nil {
		return fmt.Sprintf("%s/%s passed with seed %d", r.Scenario, r.Arm, r.Seed)
	}
	return fmt.Sprintf("%s/%s %s%s\n  replay:    %s\n  artifacts: %s", r.Scenario, r.Arm, r.Failure, r.realTrouble(), r.Replay, r.Artifacts+r.secretsNote())
}

// ImitationNote is the account of an imitation, and empty for any other arm.
func (r Result) ImitationNote() string {
	if len(r.Imitation) == 0 {
		return ""
	}
	return fmt.Sprintf("%s/%s is an imitation: its steps do a controller's work, so it does not show how that comes about\n  %s",
		r.Scenario, r.Arm, strings.Join(r.Imitation, "\n  "))
}

func (r Result) secretsNote() string {
	if len(r.SecretsIn) == 0 {
		return ""
	}
	return "\n  secrets:   kept in " + strings.Join(r.SecretsIn, " and ") + ", for the replay"
}

// realTrouble is what the real programs add to the account of a failure.
func (r Result) realTrouble() (text string) {
	section := func(title string, entries []string) {
		if len(entries) > 0 {
			text += "\n  " + title + ":\n    " + indented(strings.Join(entries, "\n"))
		}
	}
	for _, program := range r.Real {
		section("the last errors of the real "+program.Component, program.Errors)
		section("its goroutines that are blocked in its own code", program.Blocked)
	}
	return text
}

func indented(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n    ") }

// String is the account of the failure.
func (f *Failure) String() string {
	return fmt.Sprintf("failed at %s\n  expected: %s\n  found:\n    %s\n  just before:\n    %s",
		f.Where, f.Expected, indented(f.Found), indented(strings.Join(f.Timeline, "\n")))
}
