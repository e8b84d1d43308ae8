package trial

import (
	"slices"
	"testing"
	"time"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/scenarios/compose"
	simapi "github.com/vrepro/vrepro/sim"
	"github.com/vrepro/vrepro/tools/vrepro/internal/explore/moves"
)

func newPool(t *testing.T) *sim.Pool {
	if testing.Short() {
		t.Skip("it starts an API server")
	}
	pool, err := sim.NewPool(t.Context(), sim.PoolOptions{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = pool.Close() })
	return pool
}

func TestAFaultThatMissesIsNoFindAndStillReplays(t *testing.T) {
	pool := newPool(t)
	world := fixtures.World{Flavour: fixtures.TKG, Clusters: []fixtures.Cluster{
		{Name: "shop", Namespace: "prod", Version: "v1.33.1", ControlPlane: fixtures.ControlPlane{Replicas: 1}},
	}}
	// The first outage is over before anybody calls. The second lasts.
	outcome, err := Play(t.Context(), pool, Request{World: world, Seed: 1, Detect: true, Plan: Plan{Turns: []Turn{
		{Move: 1, Family: "vcenter-link", Choice: "capv refuse"}, {Move: 1, Undo: true},
		{Move: 2, Family: "vcenter-link", Choice: "capv reset"}, {Wait: 20 * time.Minute},
	}}})
	want := []string{
		"link: {client: capv, condition: refuse}", "link: {client: capv, condition: healthy}",
		"link: {client: capv, condition: reset}", "advance: 20m", "link: {client: capv, condition: healthy}",
	}
	if err != nil || outcome.Signature != "" || !slices.Equal(Lines(outcome.Steps), want) {
		t.Fatalf("got %+v, %v", outcome, err)
	}
	text, err := File{Name: "replay", World: world, Reproduce: outcome}.Text()
	if err != nil {
		t.Fatal(err)
	}
	scenario, err := scenarios.Parse("replay.yaml", append([]byte(compose.FindHeader+"\n"), text...), nil)
	if err != nil {
		t.Fatal(err)
	}
	result, err := scenario.Run(t.Context(), (*simapi.Pool)(pool), "reproduce", scenarios.RunOptions{Seed: 1, Artifacts: t.TempDir()})
	if err != nil || !result.Passed || result.TraceHash != outcome.TraceHash {
		t.Errorf("got %s, %v, with the trace %s for %s", result, err, result.TraceHash, outcome.TraceHash)
	}
}

func TestEveryMoveOnOfferIsAValidStep(t *testing.T) {
	pool := newPool(t)
	for _, name := range []string{"vcenter-disconnect", "image-deletion", "dual-mounts"} {
		scenario, err := scenarios.Load(name, scenarios.Params{"controlPlane": "1", "workers": "1"})
		if err != nil {
			t.Fatal(err)
		}
		world, err := pool.NewWorld(t.Context(), scenario.Shape(), 1)
		if err != nil {
			t.Fatal(err)
		}
		board, err := moves.NewBoard(world)
		if err != nil {
			t.Fatal(err)
		}
		all := Outcome{Ending: []compose.Step{{Action: reachesDesiredState()}}}
		for _, family := range moves.Families() {
			for _, move := range family.Offers(board, nil) {
				if move.Undo != nil && move.Undo() != nil {
					move.Steps = append(move.Steps, move.Undo())
				}
				for _, action := range move.Steps {
					all.Steps = append(all.Steps, compose.Step{Action: action})
				}
			}
		}
		world.Close()
		text, err := File{Name: "moves", World: scenario.Shape(), Reproduce: all}.Text()
		if err == nil {
			_, err = scenarios.Parse("moves.yaml", text, nil)
		}
		if err != nil || len(all.Steps) < 100 {
			t.Errorf("%s has %d steps: %v", name, len(all.Steps), err)
		}
	}
}
