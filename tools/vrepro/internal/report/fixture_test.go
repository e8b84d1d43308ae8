package report

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/scenarios/artifact"
	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/vrepro/internal/report/chart"
)

// markup would add elements, and change the title, if it were parsed anywhere.
const markup = `</script>"'><img id="parsed" src="absent.png" onerror="document.title='ran'"><u>&amp;`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeLines[T any](t *testing.T, path string, values ...T) {
	t.Helper()
	var content []byte
	for _, value := range values {
		line, err := json.Marshal(value)
		must(t, err)
		content = append(append(content, line...), '\n')
	}
	must(t, os.WriteFile(path, content, 0o644))
}

func at(seconds int) time.Time { return time.Date(2025, 1, 1, 0, 0, seconds, 0, time.UTC) }

// saveArm saves a run of ten hours. In its second minute a Machine begins to be deleted, and a detach begins to fail
// for ever. Every name and text that a run does not choose itself ends in the suffix. The edits make it another run.
func saveArm(t *testing.T, name, suffix string, edits ...func(*chart.Saved)) scenarios.Result {
	machine, disk, start, end := "worker-a"+suffix, "[ds] data"+suffix, at(0), at(36000)
	running := func(name string) artifact.Object {
		return artifact.Object{Where: "management", Kind: "Machine", Name: "ns/" + name, Fields: map[string]any{"status": map[string]any{"phase": "Running"}}}
	}
	first := artifact.Moment{At: start}
	course := artifact.Course{
		FormatVersion: artifact.FormatVersion, Started: start, Ended: end,
		Steps:   []artifact.Step{{Moment: artifact.Moment{At: at(30)}, Ended: at(30), Line: 7, Action: "libraryItem", Text: "libraryItem: {delete: photon" + suffix + "}"}},
		Objects: []artifact.Object{running(machine), running("steady-1"), running("steady-2"), running("steady-3")},
		VMs:     []artifact.VM{{Moment: first, Name: machine, PoweredOn: true, Disks: []string{disk}}},
		Disks:   []artifact.Disk{{Moment: first, Path: disk}},
		Detections: []artifact.Detection{{Moment: artifact.Moment{At: end}, Results: []detect.Result{
			{Detector: "stuck", Verdict: detect.Found, Summary: "It cannot detach" + suffix},
		}}},
	}
	patch, err := json.Marshal(map[string]any{
		"metadata": map[string]any{"deletionTimestamp": "now", "labels": map[string]any{"note" + suffix: "going" + suffix}},
		"status":   map[string]any{"phase": "Deleting"},
	})
	must(t, err)
	timeline := []artifact.Entry{{Event: sim.Event{At: at(90), Where: "management", Actor: "capi", Verb: "update", Kind: "Machine", Name: "ns/" + machine}, Change: patch}}
	logs := []sim.LogLine{{At: at(91), Component: "capi", Text: "Draining " + machine}}
	for i := range 40 {
		task := sim.Event{At: at(120 + 600*i), Where: "vcenter", Actor: "csi", Verb: "task", Kind: "DetachDisk_Task", Name: machine, Outcome: "locked" + suffix}
		timeline = append(timeline, artifact.Entry{Event: task})
		logs = append(logs, sim.LogLine{At: task.At, Component: "csi", Error: true, Text: fmt.Sprintf("attempt %d failed%s", i+1, suffix)})
	}
	result := scenarios.Result{Scenario: "s", Arm: name, Kind: "reproduce", Passed: true, TraceHash: "abc", Replay: "vrepro run s" + suffix, Artifacts: t.TempDir()}
	saved := chart.Saved{Result: result, Course: course, Timeline: timeline, Logs: logs}
	for _, edit := range edits {
		edit(&saved)
	}
	handoff := artifact.Handoff{FormatVersion: artifact.FormatVersion, Story: artifact.Story{Title: "title" + suffix, Trigger: "trigger" + suffix}}
	writeLines(t, filepath.Join(result.Artifacts, artifact.ResultFile), savedArm{Handoff: handoff, Result: saved.Result})
	writeLines(t, filepath.Join(result.Artifacts, artifact.CourseFile), saved.Course)
	writeLines(t, filepath.Join(result.Artifacts, artifact.TimelineFile), saved.Timeline...)
	writeLines(t, filepath.Join(result.Artifacts, artifact.LogsFile), saved.Logs...)
	return saved.Result
}

// addFiles gives saved artifacts the scenario's files, and lists them.
func addFiles(t *testing.T, result scenarios.Result, files map[string]string) savedArm {
	saved, err := readArm(result.Artifacts)
	must(t, err)
	saved.ReplayHere = "vrepro run scenario.yaml --arm " + result.Arm
	for name, content := range files {
		saved.Files = append(saved.Files, name)
		must(t, os.WriteFile(filepath.Join(result.Artifacts, name), []byte(content), 0o644))
	}
	writeLines(t, filepath.Join(result.Artifacts, artifact.ResultFile), saved)
	return saved
}

func merged(runs ...scenarios.Result) MergedRuns {
	return MergedRuns{Summary: Summary{Runs: runs}}
}
