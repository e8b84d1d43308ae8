package explore

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/tools/vrepro/internal/explore/trial"
	"github.com/vrepro/vrepro/tools/vrepro/internal/report"
)

// failure is the run that stands for a signature, as far as it has been refined.
type failure struct {
	run     int
	outcome trial.Outcome
	minimal bool
	// fixed is its plan on the newest releases, if it vanishes there. defectOf are then the releases that it needs.
	fixed    *trial.Outcome
	defectOf []string
	// recurrence is set with real programs.
	recurrence *report.Recurrence
}

// refine shrinks a failure, and finds out whose defect it is. If that is cut short, it keeps what it has.
func (e *exploration) refine(ctx context.Context, player Player, f failure) {
	var last trial.Outcome
	replay := func(request trial.Request) (_ trial.Outcome, err error) {
		last, err = e.play(ctx, player, request)
		e.mu.Lock()
		e.record.Replays++
		e.mu.Unlock()
		e.reportProgress()
		return last, err
	}
	var err error
	if len(e.Real) > 0 {
		err = f.narrowByChance(e.World, e.Replays, replay)
	} else {
		err = f.narrow(e.World, replay)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.keep(f)
	if err == nil {
		e.say("Run %d is down to %d steps: %s", f.run, len(f.outcome.Steps), e.dir.Path(e.record.Finds[e.indexOf(f.outcome.Signature)].File))
	} else if ctx.Err() == nil {
		e.noteError(f.run, last, fmt.Errorf("while shrinking: %w", err))
	}
}

// narrow shrinks the failure, and blames releases for it.
func (f *failure) narrow(world fixtures.World, play func(trial.Request) (trial.Outcome, error)) (err error) {
	f.outcome, err = shrink(f.outcome, func(plan trial.Plan) (trial.Outcome, error) {
		return play(trial.Request{World: world, Plan: plan})
	})
	if f.minimal = err == nil; f.minimal {
		f.fixed, f.defectOf, err = blame(world, f.outcome, play)
	}
	return err
}

// blame plays a failure's plan in a world born under the newest releases. If it vanishes there, each old release is
// cleared in turn if the failure does without it.
func blame(world fixtures.World, failing trial.Outcome, play func(trial.Request) (trial.Outcome, error)) (fixed *trial.Outcome, defectOf []string, err error) {
	newer := newerReleases(world)
	if len(newer) == 0 {
		return nil, nil, nil
	}
	outcome, err := play(trial.Request{World: withReleases(world, newer), Plan: failing.Plan, Detect: true})
	if err != nil || outcome.Signature != "" || len(outcome.Found)+len(outcome.Suspected) > 0 {
		return nil, nil, err
	}
	cleared := world
	for i, name := range slices.Sorted(maps.Keys(newer)) {
		needed := len(defectOf) == 0 && i == len(newer)-1
		if without := withReleases(cleared, map[string]string{name: newer[name]}); !needed {
			again, err := play(trial.Request{World: without, Plan: failing.Plan})
			if err != nil {
				return nil, nil, err
			}
			if needed = again.Signature != failing.Signature; !needed {
				cleared = without
			}
		}
		if needed {
			defectOf = append(defectOf, name+"@"+world.Releases[name])
		}
	}
	return &outcome, defectOf, nil
}

// keep writes a find and the record. It needs the lock.
func (e *exploration) keep(f failure) {
	signature := f.outcome.Signature
	file := trial.File{
		Name: nameOf(signature), Title: strings.ToUpper(signature[:1]) + signature[1:], Seed: e.Seed, World: e.World, Reproduce: f.outcome,
		Trigger: fmt.Sprintf("Run %d of an exploration of the world of %s.", f.run, e.Scenario),
	}
	if len(e.Real) > 0 {
		file.Trigger += " It was found with --real " + strings.Join(e.Real, " --real ") + "."
	}
	if f.fixed != nil {
		file.Fixed, file.FixedReleases = f.fixed, newerReleases(e.World)
		file.Trigger += " It is a defect of " + strings.Join(f.defectOf, " with ") + ", and vanishes on the newest releases."
	}
	find := &e.record.Finds[e.indexOf(signature)]
	*find = report.Find{
		Name: file.Name, Signature: signature, FirstRun: f.run, Count: find.Count, Steps: trial.Lines(f.outcome.Steps), Minimal: f.minimal,
		Recurrence: f.recurrence, Differences: f.outcome.Differences,
		Seed: e.Seed, TraceHash: f.outcome.TraceHash, DefectOf: f.defectOf, Detectors: slices.Concat(f.outcome.Found, f.outcome.OwnFound),
	}
	text, err := file.Text()
	if err == nil {
		find.File, err = e.dir.saveFind(file.Name, f.run, text)
	}
	if err == nil {
		err = e.saveRecord()
	}
	if err != nil {
		e.stop(err)
	}
}
