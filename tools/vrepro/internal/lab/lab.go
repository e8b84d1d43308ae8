package lab

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/vrepro/vrepro/internal/loopback"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/sim/labenv"
	"github.com/vrepro/vrepro/internal/sim/real"
	"github.com/vrepro/vrepro/internal/suggest"
	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/tools/detect"
)

// Options say what a lab runs.
type Options struct {
	Scenario *scenarios.Scenario
	Arm      string
	// Healthy stops before the arm's first step.
	Healthy bool
	Run     scenarios.RunOptions
	Pool    sim.PoolOptions
	// Variables are added to those that the lab's env file sets.
	Variables map[string]string
}

// Lab is a world, with its directory and its control endpoint.
type Lab struct {
	// Result is that of the arm, unless the lab was started healthy.
	Result *scenarios.Result

	options Options
	claim   *claim
	pool    *sim.Pool
	session *scenarios.Session
	// vcenter is one address for the lab's whole life, although each reset builds a new vCenter.
	vcenter *loopback.Relay
	control *http.Server
	calls   chan call
	closing chan struct{}
}

// Claim takes the directory for a new lab. The caller closes the lab.
func Claim(dir Dir, options Options) (*Lab, error) {
	claim, err := dir.claim(options.Pool.Backend != nil)
	if err != nil {
		return nil, err
	}
	return &Lab{options: options, claim: claim, calls: make(chan call), closing: make(chan struct{})}, nil
}

// Start plays the arm, and then writes the files through which people reach the world.
func (l *Lab) Start(ctx context.Context) (err error) {
	if err := real.Provision(ctx, l.options.Run.Real, l.options.Pool.Progress); err != nil {
		return err
	}
	fmt.Fprintln(l.options.Pool.Progress, "Starting the API servers")
	if l.pool, err = sim.NewPool(ctx, l.options.Pool); err != nil {
		return err
	}
	if l.vcenter, err = loopback.NewRelay(); err != nil {
		return err
	}
	fmt.Fprintf(l.options.Pool.Progress, "Building the world of %s\n", l.options.Scenario.Name)
	if err := l.play(ctx); err != nil {
		return err
	}
	if err := l.writeEnvironment(); err != nil {
		return err
	}
	if l.claim.record.Control, l.claim.record.Token, err = l.listen(); err != nil {
		return err
	}
	return l.claim.dir.write(l.claim.record)
}

// play builds the world, or builds it again on the same API servers.
func (l *Lab) play(ctx context.Context) (err error) {
	if l.session != nil {
		l.vcenter.Refuse()
		l.session.World.Close()
	}
	run, atOnce := l.options.Run, []sim.Real(nil)
	if l.options.Healthy {
		// No step is played that could select a release.
		run.Real, atOnce = nil, run.Real
	}
	if l.session, err = l.options.Scenario.Open(ctx, l.pool, l.options.Arm, run); err != nil {
		return err
	}
	for _, program := range atOnce {
		if err := l.session.World.TakeOver(ctx, program, ""); err != nil {
			return err
		}
	}
	if !l.options.Healthy {
		result, err := l.session.Play(ctx)
		if err != nil {
			return err
		}
		l.Result = &result
	}
	if err := l.vcenter.Forward(l.session.World.VCenter().URL().Host); err != nil {
		return err
	}
	_, err = l.session.World.Publish(ctx)
	return err
}

func (l *Lab) writeEnvironment() error {
	dir, tools := string(l.claim.dir), labenv.Tools{Kubectl: l.pool.Kubectl(), Govc: l.options.Run.Govc}
	environment, err := labenv.New(dir, l.session.World, tools, l.vcenter.Address)
	if err != nil {
		return err
	}
	environment.Set(DirVariable, dir)
	for name, value := range l.options.Variables {
		environment.Set(name, value)
	}
	if self, err := os.Executable(); err == nil {
		environment.AddProgram("vrepro", self)
	}
	environment.Files["env"] = environment.Script()
	// The record comes first, so that it knows every file even if the process is killed.
	l.claim.record.Files = slices.Concat([]string{LogFile, "bin"}, slices.Sorted(maps.Keys(environment.Files)))
	if err := l.claim.dir.write(l.claim.record); err != nil {
		return err
	}
	return environment.Write()
}

// Serve runs the world in real time, and pauses it for each request. It returns when ctx ends or the world breaks.
func (l *Lab) Serve(ctx context.Context) error {
	for {
		var next call
		arrived := make(chan struct{})
		go func() {
			defer close(arrived)
			select {
			case next = <-l.calls:
			case <-l.closing:
			case <-time.After(forgetEvery):
			}
		}()
		if err := l.session.World.RunInRealTime(ctx, arrived); err != nil {
			return err
		}
		if err := l.forget(ctx); err != nil {
			return err
		}
		if next.reply == nil {
			continue
		}
		reply, err := l.answer(ctx, next.request)
		if err != nil {
			reply = Reply{Broken: err.Error()}
		}
		if next.reply <- reply; err != nil {
			return err
		}
	}
}

// answer returns an error only if the world can go no further.
func (l *Lab) answer(ctx context.Context, request Request) (reply Reply, err error) {
	var refusal error
	switch world := l.session.World; {
	case request.Reset:
		if err := l.play(ctx); err != nil {
			return reply, err
		}
		// On a host cluster, each world has a proxy of its own.
		if l.claim.record.Hosted {
			if err := l.writeEnvironment(); err != nil {
				return reply, err
			}
		}
		if l.Result != nil && !l.Result.Passed {
			reply.Injection = &scenarios.Injection{Failure: l.Result.Failure}
		}
	case request.Advance != nil:
		refusal = l.advance(ctx, *request.Advance)
	case request.Inject != nil:
		reply.Injection = &scenarios.Injection{}
		*reply.Injection, refusal = l.session.Inject(ctx, request.Inject.Name, request.Inject.Steps, request.Inject.AllowScripts)
	case request.Cat != nil:
		reply.Content, refusal = cat(world, *request.Cat)
	default:
		reply.Status, refusal = l.status(ctx)
	}
	world := l.session.World
	if refusal != nil {
		reply.Refused = refusal.Error()
	}
	if err := world.Check(ctx); err != nil {
		return reply, err
	}
	if request.Advance != nil || request.Inject != nil {
		_, err = world.Publish(ctx)
	}
	reply.Elapsed = world.Now().Sub(world.Started())
	return reply, err
}

// forgetEvery is in virtual time, which is the wall's too while nobody advances the lab.
const forgetEvery = 2 * time.Hour

// forget bounds the lab's memory.
func (l *Lab) forget(ctx context.Context) error {
	return l.session.Forget(ctx, sim.Retention{Timeline: 10_000, LogLines: 10_000, Tasks: 1000, Events: 1000})
}

func (l *Lab) advance(ctx context.Context, d time.Duration) error {
	for ; d > forgetEvery; d -= forgetEvery {
		if err := errors.Join(l.session.World.Advance(ctx, forgetEvery), l.forget(ctx)); err != nil {
			return err
		}
	}
	return l.session.World.Advance(ctx, d)
}

func cat(world *sim.World, file Cat) (string, error) {
	files, err := world.GuestFiles(file.Node)
	if err != nil {
		return "", err
	}
	if len(files) == 0 {
		return "", fmt.Errorf("%s has not booted yet", file.Node)
	}
	return files[file.Path], suggest.Check("file", file.Path, slices.Collect(maps.Keys(files)))
}

func (l *Lab) status(ctx context.Context) (*Status, error) {
	world := l.session.World
	report, err := l.session.Detect(ctx)
	if err != nil {
		return nil, err
	}
	now, err := world.Publish(ctx)
	status := &Status{
		Scenario: l.options.Scenario.Name, VirtualSeconds: world.Now().Sub(world.Started()).Seconds(), Detection: report, Real: world.RealReports(),
		Problems: append([]string{}, world.Problems()...), Violations: append([]sim.Violation{}, world.Violations()...),
	}
	status.Cured = len(status.Problems) == 0 &&
		!slices.ContainsFunc(report.Results, func(r detect.Result) bool { return r.Verdict == detect.Found || r.Verdict == detect.Suspected })
	for i, violation := range status.Violations {
		status.Violations[i].At = violation.At.Add(now.Sub(world.Now()))
		status.Cured = status.Cured && !violation.Lasting && violation.Invariant != sim.NoLostDisk
	}
	return status, err
}

// Close stops the world, and removes what the lab made. If the lab broke, its record stays, with the cause.
func (l *Lab) Close(broken error) (err error) {
	close(l.closing)
	l.stopListening()
	if l.vcenter != nil {
		l.vcenter.Close()
	}
	if l.session != nil {
		l.session.World.Close()
	}
	if l.pool != nil {
		err = l.pool.Close()
	}
	if broken != nil {
		l.claim.record.Failure = broken.Error()
		return errors.Join(err, l.claim.dir.write(l.claim.record), l.claim.lock.Unlock())
	}
	return errors.Join(err, l.claim.release())
}
