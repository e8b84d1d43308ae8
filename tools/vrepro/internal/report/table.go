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
	"github.com/vrepro/vrepro/tools/detect"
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

// armVerdict is the gravest that any detector gave at an arm's end.
type armVerdict struct {
	Word string
	// By names the detectors that raised an alarm, unless the scenario's own was the only one.
	By []string
}

func (v armVerdict) String() string {
	if len(v.By) == 0 {
		return v.Word
	}
	return v.Word + " (" + strings.Join(v.By, ", ") + ")"
}

func verdictOf(plan []Arm, result scenarios.Result) armVerdict {
	v := armVerdict{Word: "-"}
	if !result.Passed && (result.Failure == nil || !result.Failure.AtEnd) {
		return v
	}
	var own string
	if i := slices.IndexFunc(plan, func(arm Arm) bool { return arm.gave(result) }); i >= 0 && plan[i].Detector != "" {
		own, v.Word = plan[i].Detector, string(result.Detection.Verdict(plan[i].Detector))
	}
	var gravest detect.Verdict
	for _, verdict := range []detect.Verdict{detect.Found, detect.Suspected} {
		for _, r := range result.Detection.Results {
			if r.Verdict == verdict && !slices.Contains(v.By, r.Detector) {
				gravest, v.By = cmp.Or(gravest, verdict), append(v.By, r.Detector)
			}
		}
	}
	if v.Word = cmp.Or(string(gravest), v.Word); slices.Equal(v.By, []string{own}) {
		v.By = nil
	}
	return v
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
