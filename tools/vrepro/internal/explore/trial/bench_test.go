package trial

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/sim/facts"
	"github.com/vrepro/vrepro/scenarios"
)

func TestADifferenceInTheEndStateIsNamedAndClaimedByBothArms(t *testing.T) {
	usual := facts.Counts{"VM exists": 2, "management Secret exists": 3, "management Secret has finalizer f": 1}
	world := fixtures.World{Flavour: fixtures.TKG, Clusters: []fixtures.Cluster{
		{Name: "shop", Namespace: "prod", Version: "v1.33.1", ControlPlane: fixtures.ControlPlane{Replicas: 1}},
	}}
	for _, test := range []struct {
		state     facts.Counts
		signature string
		claims    []string
	}{
		{state: usual},
		{
			facts.Counts{"VM exists": 2, "management Secret exists": 4, "management Secret has finalizer f": 2},
			"the end state has an extra management Secret", []string{`Secret exists"].orValue(0) == 4`, `Secret exists"].orValue(0) == 3`},
		},
		{
			facts.Counts{"management Secret exists": 3, "management Secret has finalizer f": 1},
			"the end state lacks a VM", []string{`VM exists"].orValue(0) == 0`, `VM exists"].orValue(0) == 2`},
		},
		{
			facts.Counts{"VM exists": 2, "management Secret exists": 3},
			"at the end, one fewer management Secret has finalizer f", []string{`finalizer f"].orValue(0) == 0`, `finalizer f"].orValue(0) == 1`},
		},
	} {
		outcome := compared(Outcome{endState: test.state}, Outcome{endState: usual})
		if outcome.Signature != test.signature || (outcome.Baseline == nil) != (test.signature == "") {
			t.Errorf("%v gives %+v", test.state, outcome)
		}
		if outcome.Baseline == nil {
			continue
		}
		text, err := File{Name: "find", World: world, Reproduce: outcome}.Text()
		if err != nil {
			t.Fatal(err)
		}
		scenario, err := scenarios.Parse("find.yaml", text, nil)
		if err != nil || len(scenario.Arms) != 2 || slices.ContainsFunc(test.claims, func(claim string) bool { return !strings.Contains(string(text), claim) }) {
			t.Errorf("%v in\n%s", err, text)
		}
	}
}

func TestACrashIsKnownByItsPanicAlone(t *testing.T) {
	for found, want := range map[string]string{
		"it crashed with exit status 2; its last output:\n  panic: index 7 at 0xc0ffee\n  main.go:12": "the real capv crashes with panic: index N at N",
		"it crashed with exit status 1; its last output:\n  E0101 shop-x7k2p is gone":                 "the real capv crashes",
	} {
		if got := crashSignature(&scenarios.Failure{Expected: "the real capv not to crash", Found: found}); got != want {
			t.Errorf("want %q, got %q", want, got)
		}
	}
}

func TestOnlyRetriesOfOneObjectWithinAMinuteAreSpinning(t *testing.T) {
	for _, test := range []struct {
		every   time.Duration
		objects int
		err     string
		want    bool
	}{
		{time.Second, 1, "reset", true}, {2 * time.Second, 1, "reset", false}, {time.Second, 2, "reset", false},
		{time.Second, 1, "failed to patch status conditions: timed out waiting for the condition", false},
		{time.Second, 1, "the object has been modified; please apply your changes", false},
	} {
		var lines []sim.LogLine
		var now time.Time
		for i := range 100 {
			now = now.Add(test.every)
			text := fmt.Sprintf(`"Reconciler error" err=%q controller="vspherevm" controllerGroup="g" controllerKind="VSphereVM" VSphereVM="prod/vm-%d" reconcileID="%d"`, test.err, i%test.objects, i)
			lines = append(lines, sim.LogLine{At: now, Component: "capv", Error: true, Text: text})
		}
		if _, got := spinning(lines, now); got != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}
