package scenarios

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/vrepro/vrepro/internal/masking"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/sim/labenv"
	"github.com/vrepro/vrepro/scenarios/internal/document"
	"github.com/vrepro/vrepro/scenarios/internal/steps"
	simapi "github.com/vrepro/vrepro/sim"
	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/evidence"
)

// RunOptions configure one arm's run. The zero value works.
type RunOptions struct {
	Seed uint64
	// Artifacts is a directory under which to save SCENARIO/ARM. Without it, only a failed arm is saved, in a new
	// temporary directory.
	Artifacts string
	// Force lets the artifacts replace files that no run has written.
	Force bool
	// AllowScripts lets a scenario that is not built in run its script steps.
	AllowScripts bool
	// Govc is the command that scripts get as govc. The default is the one on PATH.
	Govc []string
	// Real are the programs that replace fakes. An arm that cannot apply to them gives a Result that is NotRun.
	Real []sim.Real
	// Controllers are added to the healthy world, before the first step.
	Controllers []sim.Controller
	// OtherDetectors run beside the built-in ones, and are reported. They never fail an arm, so a replay does without them.
	OtherDetectors []*detect.Rules

	// host and kubeVersion are the pool's.
	host        *sim.Backend
	kubeVersion string
}

// Run plays one arm in a world of its own. A failed expectation is a Result that has not passed. An error means
// that the harness could not run the arm, or could not save its artifacts.
func (s *Scenario) Run(ctx context.Context, pool *simapi.Pool, arm string, options RunOptions) (Result, error) {
	if err := s.CheckScripts(arm, options.AllowScripts); err != nil {
		return Result{}, err
	}
	if pool != nil {
		options.host = (*sim.Pool)(pool).Backend()
	}
	if run, err := s.run(arm); err == nil && s.whyNotRun(run, options) != "" {
		return s.notRun(run, options), nil
	}
	session, err := s.Open(ctx, (*sim.Pool)(pool), arm, options)
	if err != nil {
		return Result{}, err
	}
	defer session.World.Close()
	session.endsWithArm = true
	return session.Play(ctx)
}

// Session is an arm's world, which stays open for more steps until it is closed.
type Session struct {
	World *sim.World

	scenario *Scenario
	run      document.Run
	options  RunOptions
	runner   *steps.Runner
	began    time.Time
	// endsWithArm says that nobody uses the world after Play.
	endsWithArm bool
}

// Open builds an arm's healthy world, and plays none of its steps. The caller closes the World.
func (s *Scenario) Open(ctx context.Context, pool *sim.Pool, arm string, options RunOptions) (_ *Session, err error) {
	if s, err = s.ForReal(options.Real); err != nil {
		return nil, err
	}
	options.host, options.kubeVersion = pool.Backend(), pool.KubeVersion()
	session := &Session{scenario: s, options: options, began: time.Now()}
	if session.run, err = s.run(arm); err != nil {
		return nil, err
	}
	takeovers, reason := s.takeovers(session.run, options.Real)
	if reason != "" || s.whyNotRun(session.run, options) != "" {
		return nil, errors.New(s.notRun(session.run, options).String())
	}
	if session.World, err = pool.NewWorld(ctx, session.run.World, options.Seed); err != nil {
		return nil, fmt.Errorf("%s/%s: %w", s.Name, arm, err)
	}
	if session.runner, err = steps.NewRunner(session.World, s.parsed.Proves, options.OtherDetectors, labenv.Tools{Kubectl: pool.Kubectl(), Govc: options.Govc}); err != nil {
		session.World.Close()
		return nil, err
	}
	for _, controller := range options.Controllers {
		if err := session.World.AddController(ctx, controller); err != nil {
			session.World.Close()
			return nil, fmt.Errorf("%s/%s: %w", s.Name, arm, err)
		}
	}
	if err := session.runner.Arrange(ctx, takeovers); err != nil {
		session.World.Close()
		return nil, fmt.Errorf("%s/%s: %w", s.Name, arm, err)
	}
	return session, nil
}

// Play runs the arm's steps and judges it, as Run does.
func (s *Session) Play(ctx context.Context) (result Result, err error) {
	scenario, world, arm := s.scenario, s.World, s.run.Name
	if err := scenario.CheckScripts(arm, s.options.AllowScripts); err != nil {
		return result, err
	}
	result = Result{Scenario: scenario.Name, Arm: arm, Kind: s.run.Kind, Seed: s.options.Seed}
	result.Replay = scenario.newRedactor(&masking.Secrets{}).replay(scenario, arm, s.options)
	failure, err := s.runner.RunArm(ctx, s.run.Arm, s.run.Remembered)
	if failure != nil && err == nil {
		if err = s.runner.CheckLacking(failure); err != nil {
			failure = nil
		}
	}
	untested := err
	if err != nil && !errors.Is(err, ErrNotTested) {
		// An aborted step may still be using the world, so nothing more is read from it.
		return result, fmt.Errorf("%s/%s: %w\nreplay: %s", scenario.Name, arm, err, result.Replay)
	}
	result.Passed, result.Failure, result.TraceHash = failure == nil && untested == nil, s.account(scenario.source.Name, failure), world.TraceHash()
	result.VirtualSeconds, result.WallSeconds = world.Now().Sub(world.Started()).Seconds(), time.Since(s.began).Seconds()
	result.Detection, result.Repair, result.Violations, result.Basis = s.runner.Report, s.runner.Repair, world.Violations(), basisOf(world)
	result.Imitation, result.Recognised = s.runner.Imitation, s.runner.Recognised
	if s.options.host != nil {
		result.Basis.Real = append(result.Basis.Real, "the host cluster's kube-controller-manager")
	}
	_, skipped := errors.AsType[steps.Skipped](untested)
	if s.endsWithArm && !result.Passed && !skipped {
		world.QuitReal()
	}
	if result.Real, result.Unchecked = world.RealReports(), s.runner.Unchecked; untested != nil {
		result.NotRun = untested.Error()
	}
	redactor := s.redactor()
	if result = redactor.result(s, result); skipped {
		return result, nil
	}
	dir := s.options.Artifacts
	if dir == "" && !result.Passed {
		if dir, err = os.MkdirTemp("", "vrepro-artifacts-"); err != nil {
			return result, errors.Join(errors.New(result.String()), err)
		}
	}
	if dir != "" {
		result.Artifacts, result.SecretsIn = filepath.Join(dir, scenario.Name, arm), redactor.secretsIn(s)
		if err := s.saveArtifacts(result, redactor); err != nil {
			return result, fmt.Errorf("%s; saving its artifacts: %w", result, err)
		}
	}
	if untested != nil {
		return result, fmt.Errorf("%s/%s: %w%s\n  replay:    %s\n  artifacts: %s", scenario.Name, arm, untested, result.realTrouble(), result.Replay, result.Artifacts)
	}
	return result, nil
}

// Injection is the outcome of steps given to a Session.
type Injection struct {
	// Steps is how many there were, with sequences spelt out.
	Steps int
	// Output is what their scripts and print steps printed.
	Output string
	// Failure is set if one failed. The ones before it have taken effect.
	Failure *Failure
}

// Inject runs more steps, given as YAML: one step or a list. They may use the scenario's parameters, sequences and
// remembered values. The name appears in errors. After an error, World.Check tells a broken harness from bad
// input, which changes nothing.
func (s *Session) Inject(ctx context.Context, name string, data []byte, allowScripts bool) (Injection, error) {
	list, err := s.run.ParseSteps(name, data)
	if err != nil {
		return Injection{}, err
	}
	if hasScript(list) && !allowScripts {
		return Injection{}, fmt.Errorf("%s: %w", name, ErrScriptsNotAllowed)
	}
	if why := whyStepsNotHosted(list); why != "" && s.options.host != nil {
		return Injection{}, errors.New(why)
	}
	printed := len(s.runner.Output)
	failure, err := s.runner.RunSteps(ctx, list, s.run.Remembered)
	return Injection{Steps: len(list), Output: string(s.runner.Output[printed:]), Failure: s.account(name, failure)}, err
}

// Forget bounds the memory of a session that lives long. Call it after Play.
func (s *Session) Forget(ctx context.Context, keep sim.Retention) error {
	return s.runner.Forget(ctx, keep)
}

func (s *Session) account(file string, failure *steps.Failure) *Failure {
	if failure == nil {
		return nil
	}
	where := file
	if failure.Step != nil {
		where = failure.Step.Where()
	}
	return &Failure{Where: where, Expected: failure.Expected, Found: failure.Found, Timeline: lastEvents(s.World), AtEnd: failure.AtEnd || failure.Step == nil, Crash: failure.Crash}
}

// lastEvents leaves out the successful vCenter calls, which would crowd out the rest.
func lastEvents(world *sim.World) (lines []string) {
	const most = 12
	for _, event := range slices.Backward(world.Timeline()) {
		if len(lines) == most {
			break
		}
		if event.Verb != "call" || event.Outcome != "ok" {
			lines = append(lines, fmt.Sprintf("%.200s", timelineLine(world, event)))
		}
	}
	slices.Reverse(lines)
	return lines
}

func timelineLine(world *sim.World, event sim.Event) string {
	return fmt.Sprintf("%10s %s", "+"+event.At.Sub(world.Started()).Round(time.Second).String(), event)
}

// Detect runs every built-in detector and the caller's own on a world, which it reads as an outsider would.
func Detect(ctx context.Context, world *simapi.World, own ...*detect.Rules) (detect.Report, error) {
	return steps.RunDetectors(ctx, (*sim.World)(world), own...)
}

// Detect runs every detector on the session's world, the scenario's own included.
func (s *Session) Detect(ctx context.Context) (detect.Report, error) {
	return s.runner.Detect(ctx)
}

// Collect reads the session's world as `vrepro collect` would read a customer's site.
func (s *Session) Collect(ctx context.Context) (*evidence.Evidence, error) {
	return steps.Collect(ctx, s.World, detect.ExtrasFor(slices.Concat(s.scenario.parsed.Proves.Rules, s.options.OtherDetectors)...))
}
