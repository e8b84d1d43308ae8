package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/tools/vrepro/internal/story"
)

func verdictWord(result scenarios.Result) string {
	if wasNotRun(result) {
		return "not run"
	}
	if result.Passed {
		return "pass"
	}
	return "FAIL"
}

func printReport(w io.Writer, jobs []job, report runReport) {
	all := len(report.Runs)
	if report.Runs = printNotRun(w, report.Runs); len(report.Runs) == 0 {
		return
	}
	detectors := map[string]string{}
	for _, j := range slices.CompactFunc(slices.Clone(jobs), func(a, b job) bool { return a.scenario == b.scenario }) {
		detectors[j.scenario.Name] = j.scenario.Detector
		story.Tell(w, j.scenario, report.Runs)
	}
	printBasis(w, report.Runs)
	var passed int
	for _, result := range report.Runs {
		if result.Passed {
			passed++
		} else {
			fmt.Fprintf(w, "\n%s\n", result)
		}
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nSCENARIO\tKIND\tARM\tRESULT\tDETECTOR\tVIRTUAL\tWALL\tTRACE")
	for _, r := range report.Runs {
		verdict := "-"
		if detector := detectors[r.Scenario]; detector != "" && r.Passed {
			verdict = string(r.Detection.Verdict(detector))
		}
		virtual := strings.TrimSuffix((time.Duration(r.VirtualSeconds) * time.Second).Round(time.Minute).String(), "0s")
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%.1fs\t%s\n", r.Scenario, r.Kind, r.Arm, verdictWord(r), verdict, cmp.Or(virtual, "0m"), r.WallSeconds, r.TraceHash)
	}
	_ = table.Flush()
	if left := all - len(report.Runs); left > 0 {
		fmt.Fprintf(w, "\nArms not run: %d.", left)
	}
	fmt.Fprintf(w, "\n%d of %d arms passed in %.0fs, with seed %d.\n", passed, len(jobs), report.WallSeconds, report.Runs[0].Seed)
	if report.Matrix != nil {
		report.Matrix.print(w)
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
