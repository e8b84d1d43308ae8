package chart

import (
	"errors"
	"path/filepath"
	"time"

	"github.com/vrepro/vrepro/internal/jsonfile"
	"github.com/vrepro/vrepro/internal/object"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/scenarios/artifact"
)

// Saved is what a chart is made from.
type Saved struct {
	Result   scenarios.Result
	Course   artifact.Course
	Timeline []artifact.Entry
	Logs     []sim.LogLine
}

// Read reads the files in the result's Artifacts.
func Read(result scenarios.Result) (saved Saved, err error) {
	path := func(name string) string { return filepath.Join(result.Artifacts, name) }
	saved.Result = result
	if err := jsonfile.Read(path(artifact.CourseFile), artifact.FormatVersion, &saved.Course); err != nil {
		return saved, err
	}
	if c := saved.Course; c.Started.IsZero() || c.Ended.Before(c.Started) {
		return saved, jsonfile.Damaged(path(artifact.CourseFile), errors.New("it does not say when the arm ran"))
	}
	if saved.Timeline, err = jsonfile.ReadLines[artifact.Entry](path(artifact.TimelineFile)); err != nil {
		return saved, err
	}
	saved.Logs, err = jsonfile.ReadLines[sim.LogLine](path(artifact.LogsFile))
	return saved, err
}

type builder struct {
	Chart
	saved Saved

	faults, machines, vms, disks, tasks, findings, errors, logs, calls, others *Lane

	objects map[objectKey]object.Fields
	// machineRows has the row of each Machine by its bare name, which its Node shares.
	machineRows map[string]string
	inventory   inventory
	nextSteps   []artifact.Step
}

// New plays the artifacts back.
func New(saved Saved) Chart {
	b := &builder{saved: saved, objects: map[objectKey]object.Fields{}, machineRows: map[string]string{}, inventory: newInventory(saved.Course), nextSteps: saved.Course.Steps}
	b.Seconds, b.Events, b.Order = saved.Course.Ended.Sub(saved.Course.Started).Seconds(), []Event{}, []int{}
	lane := func(name string, closed bool) *Lane {
		b.Lanes = append(b.Lanes, &Lane{Name: name, Closed: closed, Rows: []*Row{}, byName: map[string]*Row{}})
		return b.Lanes[len(b.Lanes)-1]
	}
	b.faults, b.machines, b.vms, b.disks = lane("Faults", false), lane("Machines", false), lane("VMs", false), lane("Disks", false)
	b.tasks, b.findings, b.errors = lane("vCenter tasks", false), lane("Findings", false), lane("Logged errors", false)
	b.logs, b.calls, b.others = lane("Other log lines", true), lane("vCenter calls", true), lane("Other objects", true)

	b.addFirstObjects()
	for i, entry := range saved.Timeline {
		b.addInventory(i)
		b.addSteps(i)
		switch entry.Verb {
		case "note":
			b.addNote(entry)
		case "call":
			b.addCall(entry)
		case "task":
			b.addTask(entry)
		default:
			b.addWrite(entry)
		}
	}
	b.addInventory(len(saved.Timeline))
	b.addSteps(len(saved.Timeline))
	b.addFindings()
	b.addGuestLogs()
	b.addLogs()
	b.fold()
	return b.Chart
}

func (b *builder) seconds(at time.Time) float64 {
	return min(max(at.Sub(b.saved.Course.Started).Round(time.Millisecond).Seconds(), 0), b.Seconds)
}

// event returns the new event's index.
func (b *builder) event(e Event) int {
	b.Events = append(b.Events, e)
	return len(b.Events) - 1
}

// action is event, for one that acted on the world.
func (b *builder) action(e Event) int {
	b.Order = append(b.Order, len(b.Events))
	return b.event(e)
}
