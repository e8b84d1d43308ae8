package steps

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/suggest"
	"github.com/vrepro/vrepro/tools/detect"
)

// The kinds of arm.
const (
	Control      = "control"
	Reproduce    = "reproduce"
	Repair       = "repair"
	FixedRelease = "fixed-release"
	WrongFix     = "wrong-fix"
)

// ArmKinds lists the kinds of arm.
func ArmKinds() []string { return []string{Control, Reproduce, Repair, FixedRelease, WrongFix} }

// Arm is one run from the healthy world.
type Arm struct {
	// Kind decides the verdict that the detector must give at the end.
	Kind string `yaml:"kind" jsonschema:"enum=control,enum=reproduce,enum=repair,enum=fixed-release,enum=wrong-fix"`
	// Name defaults to the kind.
	Name string `yaml:"name,omitempty"`
	// Params override the scenario's for this arm, in the world too.
	Params map[string]any `yaml:"params,omitempty,flow"`
	// Order picks another order of reconciles from the same healthy start.
	Order uint64 `yaml:"order,omitempty"`
	// Verdict replaces "found" for a wrong fix that trades the incident for another failure.
	Verdict detect.Verdict `yaml:"verdict,omitempty" jsonschema:"enum=found,enum=suspected,enum=clear,enum=unknown"`
	// Breaks are the invariants that must break. No other may.
	Breaks []sim.Invariant `yaml:"breaks,omitempty,flow"`
	// Also are other detectors that must say found at the end. The rest must be quiet.
	Also []string `yaml:"also,omitempty,flow"`
	// Suspects are other detectors that must say suspected at the end.
	Suspects []string `yaml:"suspects,omitempty,flow"`
	Steps    []Step   `yaml:"steps"`
}

// WantedVerdict is what the scenario's detector must say when the arm ends.
func (a Arm) WantedVerdict() detect.Verdict {
	switch {
	case a.Verdict != "":
		return a.Verdict
	case a.Kind == Reproduce, a.Kind == WrongFix:
		return detect.Found
	}
	return detect.Clear
}

// Arm checks an arm whose steps have been checked. It returns it with its name set and its sequences expanded.
func (c *Checker) Arm(node *yaml.Node, a Arm) Arm {
	c.node, c.path, a.Name = node, "", cmp.Or(a.Name, a.Kind)
	c.check("kind", suggest.Check("arm kind", a.Kind, ArmKinds()))
	if a.Verdict != "" {
		c.verdict(a.Verdict)
		c.require("verdict", a.Kind == WrongFix, "only a wrong-fix arm chooses its verdict")
	}
	c.otherDetectors("also", a.Also)
	c.otherDetectors("suspects", a.Suspects)
	for i, invariant := range a.Breaks {
		c.check(fmt.Sprintf("breaks[%d]", i), suggest.Check("invariant", invariant, sim.Invariants()))
	}
	var err error
	a.Steps, err = c.Expand(a.Steps)
	c.check("steps", err)
	// An arm that claims nothing would pass whatever happened.
	claims := slices.ContainsFunc(a.Steps, func(s Step) bool { return Is[Expect](s) || s.Fails != "" })
	c.require("steps", claims || c.File.Failed(), fmt.Sprintf("the arm %q expects nothing; add an expect step", a.Name))
	return a
}

// RunArm runs the steps and judges the arm. An error is the harness's own.
func (r *Runner) RunArm(ctx context.Context, arm Arm, remembered []string) (*Failure, error) {
	if arm.Order != 0 {
		r.world.Reorder(arm.Order)
	}
	r.gate.strict = true
	defer func() { r.gate.strict = false }()
	if failure, err := r.RunSteps(ctx, arm.Steps, remembered); failure != nil || err != nil {
		return failure, err
	}
	if err := r.checkTested(); err != nil {
		return nil, err
	}
	// The detectors' own calls must not count. An arm that proved nothing explains any wrong verdict.
	unproven := cmp.Or(r.checkStruck(), r.checkClaims())
	err := cmp.Or(unproven, r.judge(ctx, arm))
	return r.blame(ctx, "collecting evidence", cmp.Or(err, r.world.Check(ctx)))
}

// judge makes the checks that end every arm.
func (r *Runner) judge(ctx context.Context, arm Arm) error {
	// Otherwise a scenario would stop passing on the day that its bug got a built-in detector.
	unnamed := r.detector.Name == "" && len(arm.Also) == 0 && arm.WantedVerdict() == detect.Found
	if err := (Detect{Verdict: arm.WantedVerdict(), Also: arm.Also, Suspects: arm.Suspects, unnamed: unnamed}).run(ctx, r); err != nil {
		return err
	}
	violations := r.world.Violations()
	for _, v := range violations {
		if !slices.Contains(arm.Breaks, v.Invariant) {
			return &Failure{Expected: fmt.Sprintf("the invariant %s to hold", v.Invariant), Found: v.Detail}
		}
		if v.Lasting && arm.Kind == Repair {
			return &Failure{Expected: fmt.Sprintf("the invariant %s to hold again after the repair", v.Invariant), Found: v.Detail}
		}
	}
	for _, invariant := range arm.Breaks {
		if !slices.ContainsFunc(violations, func(v sim.Violation) bool { return v.Invariant == invariant }) {
			return &Failure{Expected: fmt.Sprintf("the invariant %s to break", invariant), Found: "it held throughout"}
		}
	}
	return nil
}
