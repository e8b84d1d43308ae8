package explore

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/vrepro/vrepro/tools/vrepro/internal/explore/trial"
	"github.com/vrepro/vrepro/tools/vrepro/internal/report"
)

// chancyPlayer plays toyWorld with one plan, which gets stuck only at the rate when it is replayed.
func chancyPlayer(t *testing.T, seed uint64, rate float64) playerFunc {
	random := rand.New(rand.NewPCG(seed, 0))
	return func(_ context.Context, request trial.Request) (trial.Outcome, error) {
		if !slices.Equal(request.Real, []string{"capv=src"}) {
			t.Errorf("a play has the real programs %v", request.Real)
		}
		if request.Run > 0 {
			return toyWorld(trial.Plan{Turns: []trial.Turn{
				{Move: 1, Family: "label"}, {Move: 2, Family: "cut"}, {Wait: 1}, {Move: 3, Family: "reset"}, {Move: 4, Family: "scale"},
			}})
		}
		outcome, err := toyWorld(request.Plan)
		if random.Float64() >= rate {
			outcome.Signature = ""
		}
		return outcome, err
	}
}

func chancyFind(t *testing.T, seed uint64, rate float64, replays int) (report.Find, report.Exploration) {
	options := toyOptions(chancyPlayer(t, seed, rate))
	options.Runs, options.Real, options.Replays, options.World.Releases = 1, []string{"capv=src"}, replays, nil
	record := mustExplore(t, t.TempDir(), options)
	return record.Finds[0], record
}

func TestAFindThatRecursByChanceIsStillShrunk(t *testing.T) {
	const seeds, replays = 20, 8
	var shrunk, recurred int
	for seed := range uint64(seeds) {
		find, _ := chancyFind(t, seed, 0.5, replays)
		if !inOrder(find.Steps, "cut", "wait", "scale") || find.Recurrence.Replays != replays {
			t.Errorf("seed %d: got %v, which recurs %s", seed, find.Steps, find.Recurrence)
		}
		if recurred += find.Recurrence.Recurred; len(find.Steps) == 3 {
			shrunk++
		}
	}
	// With one try for each plan, about a quarter would lose both of the idle moves.
	if rate := float64(recurred) / (seeds * replays); shrunk < seeds*6/10 || rate < 0.35 || rate > 0.65 {
		t.Errorf("%d of %d finds are fully shrunk, and they recur at a rate of %.2f", shrunk, seeds, rate)
	}
}

func TestAFindThatIsNotSeenAgainIsKeptAsItWasDrawn(t *testing.T) {
	for replays, want := range map[int]string{3: "in 0 of 3 replays", 0: "unknown, since it was not replayed"} {
		find, record := chancyFind(t, 1, 0, replays)
		if find.Minimal || len(find.Steps) != 5 || find.Recurrence.String() != want || record.Replays != replays {
			t.Errorf("got %+v, which recurs %s, after %d replays", find, find.Recurrence, record.Replays)
		}
		if flags := strings.Join(record.ReplayFlags(), " "); flags != "--real capv=src" || record.Moves["cut"] != 1 {
			t.Errorf("the record has the flags %q and the moves %v", flags, record.Moves)
		}
	}
}

func TestLaterRunsAndShardsKnowTheBaselinesOfEarlierOnes(t *testing.T) {
	known, dir := map[int][]string{}, t.TempDir()
	options := toyOptions(func(_ context.Context, request trial.Request) (trial.Outcome, error) {
		known[request.Run] = request.Usual
		return trial.Outcome{Usual: fmt.Sprint("state ", request.Run)}, nil
	})
	for index := range 2 {
		options.Runs, options.Shard = 3, report.Shard{Index: index + 1, Count: 2}
		mustExplore(t, dir, options)
	}
	if want := map[int][]string{1: nil, 3: {"state 1"}, 2: {"state 1", "state 3"}}; !reflect.DeepEqual(known, want) {
		t.Errorf("want %v, got %v", want, known)
	}
}
