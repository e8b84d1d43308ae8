package e2e

import (
	"compress/gzip"
	"encoding/base64"
	"io"
	"regexp"
	"strings"
	"testing"
)

// seeded names its own seed. Its default parameter would fail.
const seeded = `formatVersion: 1
name: seeded
seed: 9
params: {nodes: 5}
world:
  flavour: plain
  clusters: [{name: a, namespace: b, version: v1.33.1, controlPlane: {replicas: 1}}]
arms:
- {kind: reproduce, steps: [advance: 5m, expect: {that: {the count is right: workload.nodes.size() == $(nodes)}}]}
- {kind: control, steps: [expect: {that: {it is healthy: healthy}}]}
`

type armOutcome struct {
	Scenario, Arm, TraceHash string
	Seed                     int
	Passed                   bool
}

func armsOf(t testing.TB, output string) []armOutcome {
	t.Helper()
	return decode[struct{ Runs []armOutcome }](t, output).Runs
}

// chartsOf unpacks the timelines of a page.
func chartsOf(t testing.TB, page string) string {
	t.Helper()
	var charts strings.Builder
	for _, match := range regexp.MustCompile(`<section [^>]*data-chart="([^"]+)"`).FindAllStringSubmatch(page, -1) {
		unzipped, err := gzip.NewReader(base64.NewDecoder(base64.URLEncoding, strings.NewReader(match[1])))
		if err == nil {
			_, err = io.Copy(&charts, unzipped)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return charts.String()
}

// checkPage looks for texts in the timelines of a page.
func checkPage(t testing.TB, page string, wanted ...string) {
	t.Helper()
	charts := chartsOf(t, page)
	for _, text := range wanted {
		if !strings.Contains(charts, text) {
			t.Errorf("no timeline on the page has %q", text)
		}
	}
}

func TestAShardsArmReplaysFromItsArtifactsAlone(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	term.write("seeded.yaml", seeded)
	first := armsOf(t, term.run("vrepro run seeded.yaml --set nodes=1 --shard 1/2 --artifacts out -o json"))
	if len(first) != 1 || first[0].Arm != "reproduce" || first[0].Seed != 9 {
		t.Fatalf("want the first arm alone, with the file's seed; got %+v", first)
	}
	term.exits(125, "vrepro report out", "^1 of 2 arms passed", "shard 2/2 of the run is missing", "no result: seeded/control")

	term.run("mv out/seeded/reproduce 'handed over' && rm -r out seeded.yaml")
	saved := decode[struct{ Version, ReplayHere string }](t, term.read("handed over/result.json"))
	if saved.Version == "" || !strings.HasPrefix(term.run("vrepro version"), "vrepro "+saved.Version+" (") {
		t.Errorf("the artifacts have the version %q", saved.Version)
	}
	if want := "vrepro run scenario.yaml --arm reproduce --seed 9 --set nodes=1"; saved.ReplayHere != want {
		t.Errorf("got %s, want %s", saved.ReplayHere, want)
	}
	if again := armsOf(t, term.run("'handed over/replay.sh' -o json")); len(again) != 1 || again[0] != first[0] {
		t.Errorf("the replay gave %+v, and the run %+v", again, first)
	}
	term.run("vrepro report 'handed over'", "^1 of 1 arms passed")
	checkPage(t, term.read("handed over/report.html"), "the count is right")
}
