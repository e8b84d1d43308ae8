package report

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/vrepro/vrepro/internal/jsonfile"
)

// ExplorationVersion is that of the records that this release writes.
const ExplorationVersion = 1

// ExplorationPattern matches the names of record files. Shards can share a directory, because each has its own.
const ExplorationPattern = "explore*.json"

// Exploration is one exploration, or one shard of it.
type Exploration struct {
	FormatVersion int `json:"formatVersion"`
	// Scenario, World and Seed are equal in the shards of one exploration. World is a digest of the healthy world.
	Scenario string `json:"scenario"`
	World    string `json:"world"`
	Seed     uint64 `json:"seed"`
	Shard    Shard  `json:"shard,omitzero"`
	// Version is vrepro's, KubeVersion is --kube-version, and Budget is --runs. An older record has none of them.
	Version     string `json:"version,omitempty"`
	KubeVersion string `json:"kubeVersion,omitempty"`
	Budget      int    `json:"budget,omitempty"`
	// Real are the arguments of --real.
	Real []string `json:"real,omitempty"`
	// Moves counts the moves of the random sequences, by family.
	Moves map[string]int `json:"moves,omitempty"`
	// EndStates are digests of those that its operations have had without faults.
	EndStates []string `json:"endStates,omitempty"`
	// Runs counts the random sequences played, and Failed those that ended in a find.
	Runs   int `json:"runs"`
	Failed int `json:"failed"`
	// Replays counts the further runs that shrank and confirmed the finds.
	Replays     int     `json:"replays"`
	WallSeconds float64 `json:"wallSeconds"`
	// Interrupted says that it was stopped before its budget was spent.
	Interrupted bool `json:"interrupted,omitempty"`
	// Errors are the runs that the harness could not finish.
	Errors []string `json:"errors,omitempty"`
	// Finds are in the order of FirstRun.
	Finds []Find `json:"finds"`
}

// Find stands for the failures with one signature. To merge shards, keep the one with the lowest FirstRun, and add up Count.
type Find struct {
	// Name comes from the signature alone.
	Name      string `json:"name"`
	Signature string `json:"signature"`
	// FirstRun is the number, from 1, of the run that it was shrunk from.
	FirstRun int `json:"firstRun"`
	Count    int `json:"count"`
	// File is the scenario, relative to the record.
	File string `json:"file"`
	// Steps are the faults and operations that are left, each as a line of YAML.
	Steps []string `json:"steps"`
	// Minimal is false if shrinking was cut short.
	Minimal bool `json:"minimal"`
	// TraceHash is that of the file's reproduce arm, under Seed.
	Seed      uint64 `json:"seed"`
	TraceHash string `json:"traceHash"`
	// DefectOf are the releases, as "component@release", that it needs, if it vanishes on the newest ones.
	DefectOf []string `json:"defectOf,omitempty"`
	// Detectors are those that say found on the shrunk failure. The search does not use them.
	Detectors []string `json:"detectors,omitempty"`
	// Recurrence is set with real programs, which do not repeat exactly, nor give the TraceHash again.
	Recurrence *Recurrence `json:"recurrence,omitempty"`
	// Differences say how its end state differs from that of the same operations without faults.
	Differences []string `json:"differences,omitempty"`
}

// Recurrence says in how many replays of a find's steps its signature came again.
type Recurrence struct {
	Recurred int `json:"recurred"`
	Replays  int `json:"replays"`
}

func (r Recurrence) String() string {
	if r.Replays == 0 {
		return "unknown, since it was not replayed"
	}
	return fmt.Sprintf("in %d of %d replays", r.Recurred, r.Replays)
}

// ReplayFlags are those that `vrepro run` needs to play the exploration's finds.
func (e Exploration) ReplayFlags() (flags []string) {
	for _, argument := range e.Real {
		flags = append(flags, "--real", argument)
	}
	if e.KubeVersion != "" {
		flags = append(flags, "--kube-version", e.KubeVersion)
	}
	return flags
}

// SavedExploration is a record, and the file that it was read from.
type SavedExploration struct {
	Exploration
	Path string
}

// ReadExploration reads a record's file.
func ReadExploration(path string) (SavedExploration, error) {
	saved := SavedExploration{Path: path}
	if err := jsonfile.Read(path, ExplorationVersion, &saved.Exploration); err != nil {
		return saved, err
	}
	return saved, jsonfile.Damaged(path, saved.check())
}

func (s SavedExploration) check() error {
	if s.Scenario == "" {
		return errors.New("it names no scenario")
	}
	for i, find := range s.Finds {
		if find.Signature == "" || find.Name == "" || find.File == "" {
			return fmt.Errorf("finds[%d] lacks its name, signature or file", i)
		}
	}
	return s.Shard.Check()
}

func (s SavedExploration) pathOf(find Find) string {
	if filepath.IsAbs(find.File) {
		return find.File
	}
	return filepath.Join(filepath.Dir(s.Path), filepath.FromSlash(find.File))
}
