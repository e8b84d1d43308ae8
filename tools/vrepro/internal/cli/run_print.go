package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/vrepro/internal/report"
)

func printRun(w io.Writer, jobs []job, run report.Run) {
	if len(jobs) == 0 {
		fmt.Fprintf(w, "Shard %s has none of the %d arms.\n", &run.Shard, len(run.Plan))
		return
	}
	all := len(run.Runs)
	if run.Runs = printNotRun(w, run.Runs); len(run.Runs) == 0 {
		return
	}
	for _, j := range slices.CompactFunc(slices.Clone(jobs), func(a, b job) bool { return a.scenario == b.scenario }) {
		tellStory(w, j.scenario, run.Runs)
	}
	printBasis(w, run.Runs)
	passed := report.PrintTable(w, run.Plan, run.Runs)
	if left := all - len(run.Runs); left > 0 {
		fmt.Fprintf(w, "\nArms not run: %d.", left)
	}
	fmt.Fprintf(w, "\n%d of %d arms passed in %.0fs, with seed %s.\n", passed, len(jobs), run.WallSeconds, report.Seeds(run.Own()))
	if run.Shard.Count > 0 {
		fmt.Fprintf(w, "This is shard %s of a run of %d arms. vrepro report merges the shards' artifacts.\n", &run.Shard, len(run.Plan))
	}
	if run.Matrix != nil {
		run.Matrix.Print(w)
	}
}

func printBasis(w io.Writer, runs []scenarios.Result) {
	var actual, modelled, inferred []string
	for _, run := range runs {
		for _, part := range run.Basis.Real {
			if !slices.Contains(actual, part) {
				actual = append(actual, part)
			}
		}
		inferred = append(inferred, run.Basis.Inferred...)
		for _, fake := range run.Basis.Modelled {
			name, _, _ := strings.Cut(fake, "@")
			modelled = append(modelled, name)
		}
	}
	distinct := func(all []string) []string { return slices.Compact(slices.Sorted(slices.Values(all))) }
	fmt.Fprintln(w, "\nWhat these results rest on")
	paragraph(w, "Real", strings.Join(actual, ", "))
	paragraph(w, "Modelled", strings.Join(distinct(modelled), ", "))
	for _, behaviour := range distinct(inferred) {
		paragraph(w, "Inferred", behaviour)
	}
}

// tellStory tells only what the arms that passed have shown.
func tellStory(w io.Writer, scenario *scenarios.Scenario, runs []scenarios.Result) {
	shown := func(kind string) (scenarios.Result, bool) {
		i := slices.IndexFunc(runs, func(r scenarios.Result) bool { return r.Scenario == scenario.Name && r.Kind == kind && r.Passed })
		return runs[max(0, i)], i >= 0
	}
	reproduced, wasReproduced := shown("reproduce")
	repaired, wasRepaired := shown("repair")
	if !wasReproduced && !wasRepaired {
		return
	}
	fmt.Fprintf(w, "\n%s\n", strings.TrimSuffix(scenario.Name+": "+scenario.Title, ": "))
	paragraph(w, "Trigger", scenario.Trigger)
	paragraph(w, "Customer", scenario.Symptoms)
	if wasReproduced {
		printFinding(w, reproduced.Detection)
	}
	if wasRepaired {
		paragraph(w, "Repair", cmp.Or(strings.Join(repaired.Repair, "; "), scenario.Repair))
	}
}

func printFinding(w io.Writer, report detect.Report) {
	const mostQuotes = 2
	for _, result := range report.Results {
		if result.Verdict != detect.Found {
			continue
		}
		paragraph(w, "Detector", result.Summary)
		for _, quote := range result.Evidence[:min(mostQuotes, len(result.Evidence))] {
			paragraph(w, "Evidence", fmt.Sprintf("%s: %.200s", quote.Source, quote.Text))
		}
	}
}

// whileWaiting calls tell every half minute, until stop returns.
func whileWaiting(tell func(waited time.Duration)) (stop func()) {
	const period = 30 * time.Second
	stopped := make(chan struct{})
	go func() {
		for waited := period; ; waited += period {
			select {
			case <-time.After(period):
				tell(waited)
			case <-stopped:
				return
			}
		}
	}()
	return func() { stopped <- struct{}{} }
}
