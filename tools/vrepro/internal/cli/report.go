package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/tools/vrepro/internal/results"
	"github.com/vrepro/vrepro/tools/vrepro/internal/story"
)

func printReport(w io.Writer, jobs []job, report results.Record) {
	if len(jobs) == 0 {
		fmt.Fprintf(w, "Shard %s has none of the %d arms.\n", &report.Shard, len(report.Plan))
		return
	}
	all := len(report.Runs)
	if report.Runs = printNotRun(w, report.Runs); len(report.Runs) == 0 {
		return
	}
	for _, j := range slices.CompactFunc(slices.Clone(jobs), func(a, b job) bool { return a.scenario == b.scenario }) {
		story.Tell(w, j.scenario, report.Runs)
	}
	printBasis(w, report.Runs)
	passed := results.PrintTable(w, report.Plan, report.Runs)
	if left := all - len(report.Runs); left > 0 {
		fmt.Fprintf(w, "\nArms not run: %d.", left)
	}
	fmt.Fprintf(w, "\n%d of %d arms passed in %.0fs, with seed %s.\n", passed, len(jobs), report.WallSeconds, results.Seeds(report.Own()))
	if report.Shard.Count > 0 {
		fmt.Fprintf(w, "This is shard %s of a run of %d arms. vrepro report merges the shards' artifacts.\n", &report.Shard, len(report.Plan))
	}
	if report.Matrix != nil {
		report.Matrix.Print(w)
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
	story.Paragraph(w, "Real", strings.Join(actual, ", "))
	story.Paragraph(w, "Modelled", strings.Join(distinct(modelled), ", "))
	for _, behaviour := range distinct(inferred) {
		story.Paragraph(w, "Inferred", behaviour)
	}
}
