package report

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/jstemmer/go-junit-report/v2/junit"

	"github.com/vrepro/vrepro/tools/internal/printable"
)

// junitStart matches how a report begins. The second form is that of reports whose root has no name.
var junitStart = regexp.MustCompile(`^<\?xml .*\n(<testsuites name="vrepro"|` +
	`<testsuites>\n  <testsuite name="[^"]*" tests="\d+" failures="\d+" errors="\d+" skipped="\d+" time="[^"]*">\n    <testcase classname=)`)

// IsJUnit tells vrepro's reports from other programs'.
func IsJUnit(file io.Reader) bool {
	head, _ := io.ReadAll(io.LimitReader(file, 512))
	return junitStart.Match(head)
}

// JUnit returns a report with a test for each arm, and one for each exploration and each of its finds.
func JUnit(summary Summary, explored MergedFinds) []byte {
	var suites []junit.Testsuite
	var suiteSeconds float64
	add := func(suite string, seconds float64, test junit.Testcase) {
		if len(suites) == 0 || suites[len(suites)-1].Name != suite {
			suites, suiteSeconds = append(suites, junit.Testsuite{Name: suite, ID: len(suites)}), 0
		}
		suiteSeconds += seconds
		test.Classname, test.Time = suite, fmt.Sprintf("%.3f", seconds)
		suites[len(suites)-1].AddTestcase(test)
		suites[len(suites)-1].Time = fmt.Sprintf("%.3f", suiteSeconds)
	}
	for _, run := range summary.Runs {
		test := junit.Testcase{Name: run.Arm}
		if run.Failure != nil {
			test.Failure = junitResult("expected "+run.Failure.Expected, run.String())
		}
		if run.NotRun != "" {
			test.Skipped = junitResult(run.NotRun, "")
		}
		if note := run.ImitationNote(); note != "" {
			test.SystemOut = &junit.Output{Data: junitResult("", note).Data}
		}
		add(run.Scenario, run.WallSeconds, test)
		if test.SystemOut != nil {
			suites[len(suites)-1].AddProperty("imitation", run.Arm)
		}
	}
	if summary.Matrix != nil {
		for _, row := range summary.Matrix.Rows {
			for _, detector := range row.FalseAlarms {
				add("false alarms", 0, junit.Testcase{Name: detector + " in " + row.Scenario + "/" + row.Arm, Failure: junitResult("expected the detector to be quiet", "")})
			}
		}
	}
	left := explored.Finds
	for _, e := range explored.Explorations {
		for _, find := range left[:e.Finds] {
			text := fmt.Sprintf("%s\nreplay: %s", strings.Join(find.Steps, "\n"), find.Replay)
			add("explore "+e.Scenario, 0, junit.Testcase{Name: find.Name, Failure: junitResult(find.Signature, text)})
		}
		if left = left[e.Finds:]; e.Finds == 0 {
			add("explore "+e.Scenario, 0, junit.Testcase{Name: "finds nothing"})
		}
	}
	// A run that stopped early must not look green.
	if summary.Error != "" {
		add("vrepro", 0, junit.Testcase{Name: "harness", Error: junitResult("the harness could not run", summary.Error)})
	}
	all, document := junit.Testsuites{Name: "vrepro"}, bytes.NewBufferString(xml.Header)
	for _, suite := range suites {
		all.AddSuite(suite)
	}
	_ = all.WriteXML(document) // It is plain data.
	return document.Bytes()
}

// junitResult escapes control characters, which a script's output may have and XML cannot hold.
func junitResult(message, text string) *junit.Result {
	return &junit.Result{Message: message, Data: strings.Join(printable.Lines(strings.Split(text, "\n")), "\n")}
}
