// Package artifact is the format of an arm's saved files, as far as `vrepro report` reads them back.
package artifact

import (
	"encoding/json"
	"time"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/tools/detect"
)

// FormatVersion is that of the artifacts that this release writes, and the newest that it reads.
const FormatVersion = 1

// The files of an arm.
const (
	ResultFile   = "result.json"
	CourseFile   = "course.json"
	TimelineFile = "timeline.jsonl"
	LogsFile     = "logs.jsonl"
	ReplayFile   = "replay.sh"
)

// Handoff is what the ResultFile has beside the result.
type Handoff struct {
	FormatVersion int `json:"formatVersion"`
	// Version is vrepro's.
	Version string `json:"version"`
	// ReplayHere runs the arm again from the artifacts' own directory.
	ReplayHere string `json:"replayHere"`
	Story      Story  `json:"story"`
	// Files are the arm's other files, which a later run may replace.
	Files []string `json:"files"`
}

// Story is what the scenario says about itself.
type Story struct {
	Title    string `json:"title,omitempty"`
	Detector string `json:"detector,omitempty"`
	Trigger  string `json:"trigger,omitempty"`
	Symptoms string `json:"symptoms,omitempty"`
}

// Entry is a line of the TimelineFile.
type Entry struct {
	sim.Event
	// Change is the new object, or a JSON merge patch from its last state.
	Change json.RawMessage `json:"change,omitempty"`
}

// Course is what happened beside the timeline. None of it counts towards the traceHash.
type Course struct {
	FormatVersion int         `json:"formatVersion"`
	Started       time.Time   `json:"started"`
	Ended         time.Time   `json:"ended"`
	Steps         []Step      `json:"steps"`
	Detections    []Detection `json:"detections"`
	// VMs and Disks begin with the state at the start, and go on with each change.
	VMs   []VM   `json:"vms"`
	Disks []Disk `json:"disks"`
	// GuestLogs begin with those of the VMs that had booted at the start. They outlast their VMs.
	GuestLogs []GuestLog `json:"guestLogs,omitempty"`
	// Objects are as they were at the start: every Machine and Node, and whatever else the timeline changes.
	Objects []Object `json:"objects"`
}

// Moment is a virtual time. Much happens in one instant, so it also says how many timeline entries came before.
type Moment struct {
	At    time.Time `json:"at"`
	After int       `json:"after"`
}

// Step is one of the scenario's steps, as it was played.
type Step struct {
	Moment
	Ended  time.Time `json:"ended"`
	Line   int       `json:"line"`
	Action string    `json:"action"`
	// Text is the step in one line, with its parameters and remembered values filled in.
	Text string `json:"text"`
	// Claims are an expectation's, in words.
	Claims []string `json:"claims,omitempty"`
	Failed bool     `json:"failed,omitempty"`
}

// Detection is one run of the detectors.
type Detection struct {
	Moment
	// Results are those of the scenario's own detector, and of any other that finds or suspects.
	Results []detect.Result `json:"results"`
}

// VM is a virtual machine's state from a moment on.
type VM struct {
	Moment
	Name       string   `json:"name"`
	Gone       bool     `json:"gone,omitempty"`
	Template   bool     `json:"template,omitempty"`
	PoweredOn  bool     `json:"poweredOn,omitempty"`
	Host       string   `json:"host,omitempty"`
	Connection string   `json:"connection,omitempty"`
	Disks      []string `json:"disks,omitempty"`
	Snapshots  []string `json:"snapshots,omitempty"`
}

// Disk says that a disk's file exists, or is gone, from a moment on.
type Disk struct {
	Moment
	Path string `json:"path"`
	Gone bool   `json:"gone,omitempty"`
}

// GuestLog is what one run of cloud-init printed.
type GuestLog struct {
	Moment
	VM     string `json:"vm"`
	Output string `json:"output"`
}

// Object is named as in the timeline.
type Object struct {
	Where  string         `json:"where"`
	Kind   string         `json:"kind"`
	Name   string         `json:"name"`
	Fields map[string]any `json:"fields"`
}
