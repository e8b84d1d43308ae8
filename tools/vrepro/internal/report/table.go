package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/vrepro/vrepro/scenarios"
)

// Word is "pass", "FAIL" or "not run".
func Word(result scenarios.Result) string {
	switch {
	case result.NotRun != "":
		return "not run"
	case result.Passed:
		return "pass"
	}
	return "FAIL"
}

// verdictOf is what the scenario's own detector said at the end of an arm that passed, or else "-".
func verdictOf(plan []Arm, result scenarios.Result) string {
	i := slices.IndexFunc(plan, func(arm Arm) bool { return arm.gave(result) })
	if i < 0 || plan[i].Detector == "" || !result.Passed {
		return "-"
	}
	return string(result.Detection.Verdict(plan[i].Detector))
}

// virtualTime is the arm's virtual time, to the minute.
func virtualTime(result scenarios.Result) string {
	return cmp.Or(strings.TrimSuffix((time.Duration(result.VirtualSeconds)*time.Second).Round(time.Minute).String(), "0s"), "0m")
}

// PrintTable accounts for each arm that did not pass, then lists them all. It returns how many passed.
func PrintTable(w io.Writer, plan []Arm, runs []scenarios.Result) (passed int) {
	for _, result := range runs {
		if result.Passed {
			passed++
		} else {
			fmt.Fprintf(w, "\n%s\n", result)
		}
		if note := result.ImitationNote(); note != "" {
			fmt.Fprintf(w, "\n%s\n", note)
		}
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nSCENARIO\tKIND\tARM\tRESULT\tDETECTOR\tVIRTUAL\tWALL\tTRACE")
	for _, r := range runs {
		word := Word(r)
		if len(r.Imitation) > 0 {
			word += " (imitation)"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%.1fs\t%s\n", r.Scenario, r.Kind, r.Arm, word, verdictOf(plan, r), virtualTime(r), r.WallSeconds, r.TraceHash)
	}
	_ = table.Flush()
	return passed
}
