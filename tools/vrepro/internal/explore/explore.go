// Package explore searches a healthy world for failures with random sequences of faults and ordinary operations, and
// shrinks each to a scenario file.
package explore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/tools/vrepro/internal/explore/trial"
	"github.com/vrepro/vrepro/tools/vrepro/internal/report"
)

// Player plays one trial at a time.
type Player interface {
	Play(context.Context, trial.Request) (trial.Outcome, error)
}

// Options describe an exploration. Its finds depend on World, Seed, Runs and Shard alone, unless Duration ends it
// or it has real programs.
type Options struct {
	// Scenario names where World came from.
	Scenario string
	World    fixtures.World
	Seed     uint64
	// Detectors are the paths of the user's own. They only name what is found.
	Detectors []string
	// Real are the arguments of --real. Each find is then replayed Replays times, and shrunk only if it recurs.
	Real    []string
	Replays int
	// KubeVersion is the one that was asked for, if any.
	KubeVersion string
	// Runs counts over all shards. Runs and Duration limit the search if they are not 0. Shrinking then goes on to its end.
	Runs     int
	Duration time.Duration
	Shard    report.Shard
	// Force lets the record replace a file of its name that is not a record of this exploration.
	Force bool
	// Players work at the same time.
	Players  []Player
	Progress io.Writer
}

// mostErrorsInARow tells a harness that cannot run at all from one that a single sequence has upset.
const mostErrorsInARow = 3

type exploration struct {
	Options
	dir   *Dir
	began time.Time
	stop  context.CancelCauseFunc

	mu     sync.Mutex
	record report.Exploration
	// drawn is the last run handed out, and playing are those handed out and not yet counted, in order.
	drawn   int
	playing []*search
	// unshrunk are the finds that no player has taken up.
	unshrunk     []failure
	errorsInARow int
	saidAt       time.Duration
}

type search struct {
	run     int
	ended   bool
	outcome trial.Outcome
	err     error
}

// Run explores until the budget is spent or ctx ends. Whatever happens, dir has the finds so far. An error is the
// harness's own.
func Run(ctx context.Context, dir *Dir, options Options) (report.Exploration, error) {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	e := &exploration{Options: options, dir: dir, began: time.Now(), stop: stop, record: newRecord(options)}
	var players sync.WaitGroup
	for _, player := range options.Players {
		players.Go(func() {
			for running.Err() == nil && e.work(running, player) {
				e.reportProgress()
			}
		})
	}
	players.Wait()
	e.record.Interrupted = running.Err() != nil
	err := e.saveRecord()
	if ctx.Err() == nil {
		err = errors.Join(context.Cause(running), err)
	}
	return e.record, err
}

// work does one job, and reports whether there was one. A player that adds a job comes back for it.
func (e *exploration) work(ctx context.Context, player Player) bool {
	switch toShrink, toSearch := e.nextJob(); {
	case toShrink != nil:
		e.refine(ctx, player, *toShrink)
	case toSearch != nil:
		outcome, err := e.play(ctx, player, trial.Request{World: e.World, Run: toSearch.run})
		if ctx.Err() == nil {
			e.count(toSearch, outcome, err)
		}
	default:
		return false
	}
	return true
}

// play completes a request, and shares among the players what their baselines have shown.
func (e *exploration) play(ctx context.Context, player Player, request trial.Request) (trial.Outcome, error) {
	e.mu.Lock()
	request.Seed, request.Detectors, request.Real, request.Usual = e.Seed, e.Detectors, e.Real, slices.Concat(e.dir.usual, e.record.EndStates)
	e.mu.Unlock()
	outcome, err := player.Play(ctx, request)
	e.mu.Lock()
	defer e.mu.Unlock()
	if outcome.Usual != "" && !slices.Contains(e.record.EndStates, outcome.Usual) {
		e.record.EndStates = append(e.record.EndStates, outcome.Usual)
	}
	return outcome, err
}

func (e *exploration) nextJob() (*failure, *search) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.unshrunk) > 0 {
		next := e.unshrunk[0]
		e.unshrunk = e.unshrunk[1:]
		return &next, nil
	}
	run := e.drawn + 1
	for !e.Shard.Has(run - 1) {
		run++
	}
	if e.Runs > 0 && run > e.Runs || e.Duration > 0 && time.Since(e.began) >= e.Duration {
		return nil, nil
	}
	e.drawn, e.playing = run, append(e.playing, &search{run: run})
	return nil, e.playing[len(e.playing)-1]
}

// count takes runs in the order of their numbers, so that which one stands for a signature does not depend on timing.
func (e *exploration) count(s *search, outcome trial.Outcome, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s.ended, s.outcome, s.err = true, outcome, err
	for ; len(e.playing) > 0 && e.playing[0].ended; e.playing = e.playing[1:] {
		first := e.playing[0]
		if first.err != nil {
			e.noteError(first.run, first.outcome, first.err)
			continue
		}
		e.errorsInARow = 0
		for _, turn := range first.outcome.Plan.Turns {
			if turn.Family != "" {
				e.record.Moves[turn.Family]++
			}
		}
		if e.record.Runs++; first.outcome.Signature == "" {
			continue
		}
		e.record.Failed++
		if i := e.indexOf(first.outcome.Signature); i >= 0 {
			e.record.Finds[i].Count++
			continue
		}
		found := failure{run: first.run, outcome: first.outcome}
		e.unshrunk = append(e.unshrunk, found)
		e.record.Finds = append(e.record.Finds, report.Find{Signature: found.outcome.Signature, Count: 1})
		e.keep(found)
		e.say("Run %d fails: %s. Shrinking its %d steps", found.run, found.outcome.Signature, len(found.outcome.Steps))
	}
	// A shard that is killed still tells how far it came.
	if err := e.saveRecord(); err != nil {
		e.stop(err)
	}
}

func (e *exploration) indexOf(signature string) int {
	return slices.IndexFunc(e.record.Finds, func(f report.Find) bool { return f.Signature == signature })
}

// noteError needs the lock.
func (e *exploration) noteError(run int, partial trial.Outcome, err error) {
	text := fmt.Sprintf("run %d: %v", run, err)
	if len(partial.Steps) > 0 {
		text += fmt.Sprintf("\n  with order %d, after the steps %q", partial.Plan.Order, partial.Steps)
	}
	e.record.Errors = append(e.record.Errors, text)
	e.say("The harness failed in %s", text)
	if e.errorsInARow++; e.errorsInARow >= mostErrorsInARow {
		e.stop(fmt.Errorf("giving up after %d errors in a row; the last: %w", e.errorsInARow, err))
	}
}

func (e *exploration) saveRecord() error {
	e.record.WallSeconds = time.Since(e.began).Seconds()
	return e.dir.saveRecord(e.record)
}
