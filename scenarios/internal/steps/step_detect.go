package steps

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/suggest"
	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/evidence"
	"github.com/vrepro/vrepro/tools/fix"
)

func detectorSteps() Family { return Family{"Detectors", []Kind{{"detect", Detect{}}}} }

// Detector is the one that a scenario proves.
type Detector struct {
	// Name is empty if the scenario has none.
	Name string
	// Rules has its rules, unless it is built in, and Path is where they were read.
	Rules []*detect.Rules
	Path  string
	// Fix is the one that goes with those rules, if there is one.
	Fix *fix.Fix
}

// Detect runs every detector in mid-arm, and checks the scenario's own.
//
//	detect: {verdict: clear, risk: true}
type Detect struct {
	// Verdict is what it must say.
	Verdict detect.Verdict `yaml:"verdict" jsonschema:"enum=found,enum=suspected,enum=clear,enum=unknown"`
	// Risk is whether it must list a risk. The default is not to check.
	Risk *bool `yaml:"risk,omitempty"`
	// Also are other detectors that must say found. The rest must be quiet.
	Also []string `yaml:"also,omitempty"`
	// Suspects are other detectors that must say suspected.
	Suspects []string `yaml:"suspects,omitempty"`

	// unnamed says that the world is meant to be in trouble, and that nothing says which detector knows it.
	unnamed bool
}

func (d Detect) check(c *Checker) {
	c.cannotFail()
	c.verdict(d.Verdict)
	c.otherDetectors("also", d.Also)
	c.otherDetectors("suspects", d.Suspects)
}

func (c *Checker) verdict(verdict detect.Verdict) {
	c.check("verdict", suggest.Check("verdict", verdict, []detect.Verdict{detect.Found, detect.Suspected, detect.Clear, detect.Unknown}))
	c.needsDetector("verdict")
}

func (c *Checker) needsDetector(field string) bool {
	return c.require(field, c.Detector.Name != "", `this needs the scenario to name its "detector"`)
}

func (c *Checker) otherDetectors(field string, names []string) {
	for i, name := range names {
		if item := fmt.Sprintf("%s[%d]", field, i); c.require(item, name != c.Detector.Name, fmt.Sprintf("%q is the scenario's own detector; list only others", name)) {
			c.check(item, suggest.Check("detector", name, detect.Names()))
		}
	}
}

func (d Detect) run(ctx context.Context, r *Runner) (err error) {
	if r.Report, err = r.Detect(ctx); err != nil {
		return err
	}
	own := r.detector.Name
	r.recorder.detection(r.Report, own)
	for _, name := range detect.Names(r.detector.Rules...) {
		verdict, wanted := r.Report.Verdict(name), ""
		switch {
		case name == own:
			wanted = when(verdict != d.Verdict, "say "+string(d.Verdict))
		case slices.ContainsFunc(r.others, func(other *detect.Rules) bool { return other.Name() == name }):
		case slices.Contains(d.Also, name):
			wanted = when(verdict != detect.Found, "say found too")
		case slices.Contains(d.Suspects, name):
			wanted = when(verdict != detect.Suspected, "say suspected")
		case d.unnamed && verdict == detect.Found && r.Recognised == "":
			r.Recognised = name
		default:
			wanted = when(verdict == detect.Found || verdict == detect.Suspected, "be quiet")
		}
		if wanted != "" {
			return &Failure{Expected: fmt.Sprintf("the detector %s to %s", name, wanted), Found: r.said(name)}
		}
	}
	listed := slices.ContainsFunc(r.Report.Risks, func(risk detect.Risk) bool { return risk.Detector == own })
	if d.Risk != nil && *d.Risk != listed {
		return &Failure{Expected: fmt.Sprintf("the detector %s to list a risk: %t", own, *d.Risk), Found: fmt.Sprintf("the risks %+v", r.Report.Risks)}
	}
	return nil
}

func (r *Runner) said(detector string) string {
	var lines []string
	for _, result := range r.Report.Results {
		if result.Detector == detector {
			lines = append(lines, fmt.Sprintf("%s: %s", result.Verdict, result.Summary))
			for _, missing := range result.Missing {
				lines = append(lines, "missing: "+missing)
			}
		}
	}
	return strings.Join(lines, "\n")
}

// Detect runs every detector on the world, the scenario's own and the others included.
func (r *Runner) Detect(ctx context.Context) (detect.Report, error) {
	return RunDetectors(ctx, r.world, slices.Concat(r.detector.Rules, r.others)...)
}

// RunDetectors runs the built-in detectors, and the given ones, on a world.
func RunDetectors(ctx context.Context, world *sim.World, own ...*detect.Rules) (detect.Report, error) {
	collected, err := Collect(ctx, world, detect.ExtrasFor(own...))
	if err != nil {
		return detect.Report{}, err
	}
	return detect.Run(collected, own...), nil
}

// Collect publishes virtual time, and reads the world as if it were a customer's, with what the given detectors need.
func Collect(ctx context.Context, world *sim.World, extras evidence.Extras) (*evidence.Evidence, error) {
	a, err := access(world)
	if err != nil {
		return nil, err
	}
	if _, err := world.Publish(ctx); err != nil {
		return nil, err
	}
	a.Extras = extras
	return evidence.Collect(ctx, a)
}

// access is all that a detector or a fix is given of a world.
func access(world *sim.World) (a evidence.Access, err error) {
	a.VCenter = &evidence.VCenterAccess{URL: world.VCenter().URL(), RootCAs: world.VCenter().RootCAs()}
	if a.Management, err = world.Config(sim.Management); err != nil {
		return a, err
	}
	for _, cluster := range world.Shape().Clusters {
		config, err := world.Config(cluster.Key())
		if err != nil {
			return a, err
		}
		a.Workloads = append(a.Workloads, evidence.WorkloadAccess{Cluster: cluster.Key(), Config: config})
	}
	return a, nil
}
