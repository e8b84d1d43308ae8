package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/internal/masking"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/sim/labenv"
	"github.com/vrepro/vrepro/scenarios/artifact"
	"github.com/vrepro/vrepro/scenarios/internal/expr"
	"github.com/vrepro/vrepro/tools/detect"
)

// Failure is an expectation that did not hold.
type Failure struct {
	// Step is nil if no one step is to blame.
	Step *Step
	// AtEnd says that one of the checks that end every arm found it.
	AtEnd    bool
	Expected string
	Found    string
	// Crash says that a real program ended by itself.
	Crash bool
}

func (f *Failure) Error() string { return "expected " + f.Expected + "; found " + f.Found }

// Runner carries out steps on one world.
type Runner struct {
	// Report is the detectors' latest.
	Report detect.Report
	// Repair describes the steps that the fix has taken.
	Repair []string
	// Backups are what the fix saved, by name.
	Backups map[string][]byte
	// Output is what scripts and print steps have printed.
	Output []byte
	// Unchecked are the expected log lines that a real program was spared.
	Unchecked []string
	// Imitation says where a step did what was a controller's to do.
	Imitation []string
	// Recognised is the detector that found the trouble of an arm whose scenario names none.
	Recognised string
	// Secrets has learnt the values in the steps so far.
	Secrets masking.Secrets

	world    *sim.World
	detector Detector
	// others are reported, and never judged.
	others   []*detect.Rules
	cel      *expr.Env
	tools    labenv.Tools
	gate     gate
	recorder *recorder
	// step is the one that is running.
	step Step
	// watches and claims are judged at the end of the arm.
	watches       []*watch
	claims        []heldClaim
	firstPassword string
}

// Forget drops the older past of the world, and what only the end of an arm would need.
func (r *Runner) Forget(ctx context.Context, keep sim.Retention) error {
	calls, err := r.world.Forget(ctx, keep)
	r.gate.callsFrom = max(0, r.gate.callsFrom-calls)
	r.recorder.course, r.Output, r.watches, r.claims = artifact.Course{}, nil, nil, nil
	r.cel.Forget()
	return err
}

// NewRunner takes the scenario's detector, which may be zero, and others that are only to be reported.
func NewRunner(world *sim.World, detector Detector, others []*detect.Rules, tools labenv.Tools) (*Runner, error) {
	cel, err := expr.NewEnv(world)
	if err != nil {
		return nil, err
	}
	others = slices.DeleteFunc(slices.Clone(others), func(other *detect.Rules) bool { return other.Name() == detector.Name })
	return &Runner{
		world: world, detector: detector, others: others, cel: cel, tools: tools, Backups: map[string][]byte{},
		gate: gate{crashes: map[string]int{}}, recorder: newRecorder(world, cel), firstPassword: world.VCenter().Password(),
	}, nil
}

// RunSteps stops at the first step that fails. remembered names the variables that they may use.
func (r *Runner) RunSteps(ctx context.Context, steps []Step, remembered []string) (failure *Failure, err error) {
	if r.cel, err = r.cel.Declaring(remembered...); err != nil {
		return nil, err
	}
	for _, step := range steps {
		r.world.Note(fmt.Sprintf("line %d: %s", step.Line, step.Name()))
		r.step, err = r.filled(step)
		ended := r.recorder.step(r.step.WithoutSecrets(&r.Secrets))
		if err == nil {
			err = r.runStep(ctx)
		}
		if failure, err = r.blame(ctx, step.Name(), err); failure != nil {
			failure.Step = &step
		}
		ended(failure != nil)
		if failure != nil || err != nil {
			break
		}
	}
	return failure, err
}

func (r *Runner) runStep(ctx context.Context) error {
	for _, report := range r.world.RealReports() {
		if why := r.step.WhyNotReal(report.Component, report.WorldClock); why != "" {
			return errors.New(why)
		}
	}
	if !Is[AwaitCall](r.step) {
		r.skipCalls()
	}
	earlier, past := len(r.watches), len(r.world.Timeline())
	err := r.step.Action.run(ctx, r)
	r.settleWatch(earlier, err == nil)
	if tooCostly := r.cel.TakeCostError(); tooCostly != nil {
		return tooCostly
	}
	if fails := r.step.Fails; fails != "" && !errors.Is(err, ErrNotTested) {
		if err == nil || !strings.Contains(err.Error(), fails) {
			return &Failure{Expected: fmt.Sprintf("%s to fail with %q", r.step.Name(), fails), Found: cmp.Or(err, errors.New("it succeeded")).Error()}
		}
		err = nil
	}
	if err != nil {
		return err
	}
	if err := r.world.Advance(ctx, 0); err != nil {
		return err
	}
	r.noteImitation(r.world.Timeline()[past:])
	return nil
}

// blame keeps a broken harness from passing for a broken expectation.
func (r *Runner) blame(ctx context.Context, action string, err error) (*Failure, error) {
	if err == nil && !r.crashed() {
		return nil, nil
	}
	if broken := r.world.Check(ctx); broken != nil {
		return nil, broken
	}
	// A crash explains whatever else went wrong.
	if crash := r.takeCrash(); crash != nil {
		return crash, nil
	}
	if errors.Is(err, ErrNotTested) {
		return nil, err
	}
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure, nil
	}
	return &Failure{Expected: action + " to succeed", Found: err.Error()}, nil
}

// clusterKey turns "workload" into the first cluster's namespace/name.
func (r *Runner) clusterKey(name string) string {
	if name == sim.Workload {
		return r.world.Shape().Clusters[0].Key()
	}
	return name
}
