package scenarios

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/vrepro/vrepro/scenarios/internal/play"
	"github.com/vrepro/vrepro/sim"
	"github.com/vrepro/vrepro/tools/detect"
)

// RunOptions configure one arm's run. The zero value works.
type RunOptions struct {
	Seed uint64
	// Artifacts is a directory under which to save SCENARIO/ARM. Without it, only a failed arm is saved, in a new
	// temporary directory.
	Artifacts string
}

// Run plays one arm in a world of its own. A failed expectation is a Result that has not passed. An error means
// that the harness could not run the arm, or could not save its artifacts.
func (s *Scenario) Run(ctx context.Context, pool *sim.Pool, arm string, options RunOptions) (Result, error) {
	began := time.Now()
	run, err := s.run(arm)
	if err != nil {
		return Result{}, err
	}
	result := Result{Scenario: s.Name, Arm: run.Name, Kind: run.Kind, Seed: options.Seed, Replay: s.replay(arm, options.Seed)}
	world, err := pool.NewWorld(ctx, run.World, options.Seed)
	if err != nil {
		return result, fmt.Errorf("%s/%s: %w", s.Name, arm, err)
	}
	defer world.Close()
	player, err := play.New(world, s.parsed.Detector, run.Remembered)
	if err != nil {
		return result, err
	}
	failure, broken := player.Play(ctx, run.Arm)
	if broken != nil {
		// An aborted step may still be using the world, so nothing more is read from it.
		return result, fmt.Errorf("%s/%s: %w\nreplay: %s", s.Name, arm, broken, result.Replay)
	}
	result.Passed, result.TraceHash = failure == nil, world.TraceHash()
	result.VirtualSeconds, result.WallSeconds = world.Now().Sub(world.Started()).Seconds(), time.Since(began).Seconds()
	result.Detection, result.Repair, result.Violations, result.Basis = player.Report, player.Repair, world.Violations(), basisOf(world)
	if failure != nil {
		result.Failure = &Failure{Where: s.parsed.File, Expected: failure.Expected, Found: failure.Found, Timeline: lastEvents(world)}
		if failure.Line > 0 {
			result.Failure.Where += fmt.Sprintf(":%d", failure.Line)
		}
	}
	if options.Artifacts == "" && failure != nil {
		if options.Artifacts, err = os.MkdirTemp("", "vrepro-artifacts-"); err != nil {
			return result, errors.Join(errors.New(result.String()), err)
		}
	}
	if options.Artifacts != "" {
		result.Artifacts = filepath.Join(options.Artifacts, s.Name, arm)
		if err := s.saveArtifacts(result, world, player.Backups); err != nil {
			return result, fmt.Errorf("%s; saving its artifacts: %w", result, err)
		}
	}
	return result, nil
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

// Detect runs every detector on a world, which it reads as an outsider would.
func Detect(ctx context.Context, world *sim.World) (detect.Report, error) {
	evidence, err := play.Collect(ctx, world)
	if err != nil {
		return detect.Report{}, err
	}
	return detect.Run(evidence), nil
}
