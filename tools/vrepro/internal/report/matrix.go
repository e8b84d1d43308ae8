package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/tools/detect"
)

// Matrix sets what every detector said at the end of every arm against what it should have said.
type Matrix struct {
	Detectors []string    `json:"detectors"`
	Rows      []matrixRow `json:"rows"`
	// Hits are the incidents that were there and were found.
	Hits        int `json:"hits"`
	Misses      int `json:"misses"`
	FalseAlarms int `json:"falseAlarms"`
}

type matrixRow struct {
	Scenario string `json:"scenario"`
	Arm      string `json:"arm"`
	// Verdicts is empty for an arm that failed before its end, or was not run.
	Verdicts    map[string]detect.Verdict `json:"verdicts"`
	Misses      []string                  `json:"misses"`
	FalseAlarms []string                  `json:"falseAlarms"`
}

func isAlarm(verdict detect.Verdict) bool {
	return verdict == detect.Found || verdict == detect.Suspected
}

// NewMatrix has a column for each built-in detector, each of the user's own and each of the plan's, and a row for each run.
func NewMatrix(plan []Arm, runs []scenarios.Result, own ...*detect.Rules) *Matrix {
	m := &Matrix{Detectors: detect.Names(own...), Rows: []matrixRow{}}
	m.addAll(plan, runs)
	return m
}

func (m *Matrix) addAll(plan []Arm, runs []scenarios.Result) {
	for _, arm := range plan {
		if arm.Detector != "" && !slices.Contains(m.Detectors, arm.Detector) {
			m.Detectors = append(m.Detectors, arm.Detector)
		}
	}
	for _, arm := range plan {
		if i := slices.IndexFunc(runs, arm.gave); i >= 0 {
			m.add(runs[i], arm.Expects)
		}
	}
}

func (m *Matrix) add(run scenarios.Result, expects map[string]detect.Verdict) {
	row := matrixRow{Scenario: run.Scenario, Arm: run.Arm, Verdicts: map[string]detect.Verdict{}, Misses: []string{}, FalseAlarms: []string{}}
	if run.Passed || run.Failure != nil && run.Failure.AtEnd {
		for _, result := range run.Detection.Results {
			row.Verdicts[result.Detector] = run.Detection.Verdict(result.Detector)
		}
	}
	for _, name := range m.Detectors {
		switch verdict, ran := row.Verdicts[name]; {
		case !ran, name == run.Recognised:
		case isAlarm(expects[name]) && verdict == expects[name]:
			m.Hits++
		case isAlarm(expects[name]):
			row.Misses = append(row.Misses, name)
		case isAlarm(verdict):
			row.FalseAlarms = append(row.FalseAlarms, name)
		}
	}
	m.Rows, m.Misses, m.FalseAlarms = append(m.Rows, row), m.Misses+len(row.Misses), m.FalseAlarms+len(row.FalseAlarms)
}

func (r matrixRow) cell(detector string) string {
	mark := cmp.Or(map[detect.Verdict]string{detect.Found: "F", detect.Suspected: "S", detect.Clear: ".", detect.Unknown: "?"}[r.Verdicts[detector]], "-")
	if slices.Contains(r.Misses, detector) || slices.Contains(r.FalseAlarms, detector) {
		return "!" + mark
	}
	return mark
}

// Print prints it as a table.
func (m *Matrix) Print(w io.Writer) {
	var width int
	for _, row := range m.Rows {
		width = max(width, len(row.Scenario+"/"+row.Arm))
	}
	line := func(label string, cell func(column int, detector string) string) {
		fmt.Fprintf(w, "%-*s", width, label)
		for i, name := range m.Detectors {
			fmt.Fprintf(w, "%3s", cell(i, name))
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintln(w, "\nEvery detector against every arm")
	for i, name := range m.Detectors {
		fmt.Fprintf(w, "%4d %s\n", i+1, name)
	}
	fmt.Fprintln(w)
	line("", func(column int, _ string) string { return fmt.Sprint(column + 1) })
	for _, row := range m.Rows {
		line(row.Scenario+"/"+row.Arm, func(_ int, detector string) string { return row.cell(detector) })
	}
	fmt.Fprintln(w, "\n"+strings.Join([]string{"F found", "S suspected", ". clear", "? unknown", "- not run", "! unexpected"}, "   "))
	fmt.Fprintf(w, "Found: %d. Missed: %d. False alarms: %d. This is accuracy on simulations, not in the field.\n", m.Hits, m.Misses, m.FalseAlarms)
}
