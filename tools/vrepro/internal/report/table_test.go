package report

import (
	"strings"
	"testing"

	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/tools/detect"
)

func TestTheTableNamesAnotherDetectorsAlarm(t *testing.T) {
	result := scenarios.Result{Scenario: "s", Arm: "a", Passed: true, Detection: detect.Report{Results: []detect.Result{
		{Detector: "own", Verdict: detect.Clear}, {Detector: "lost-disk", Verdict: detect.Found},
	}}}
	var table strings.Builder
	if PrintTable(&table, nil, []scenarios.Result{result}); !strings.Contains(table.String(), "  found (lost-disk)  ") {
		t.Error(table.String())
	}
}
