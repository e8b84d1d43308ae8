package report

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/internal/masking"
	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/scenarios/artifact"
	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/vrepro/internal/report/chart"
)

type pageArm struct {
	scenarios.Result
	// ID is what a link to the arm has after its #.
	ID            string
	Word, Virtual string
	Verdict       armVerdict
	Story         artifact.Story
	Replay        replay
	// Findings are the own detector's last results, and any other's alarms.
	Findings []detect.Result
	// Chart is JSON, gzipped and in base64, so that a browser unpacks only the arms that it shows. Without it, NoChart says why.
	Chart, NoChart string
}

// Purpose says what an arm of this kind shows.
func (a pageArm) Purpose() string {
	return map[string]string{
		"control":       "Without the trigger, or with a near miss, the world stays healthy.",
		"reproduce":     "The symptoms appear, and persist.",
		"repair":        "The fix cures the broken world.",
		"fixed-release": "The same trigger does no harm under the fixed release.",
		"wrong-fix":     "A tempting remedy leaves the failure in place, or does other harm.",
	}[a.Kind]
}

func readArms(runs MergedRuns) (arms []pageArm, notes []string, err error) {
	add := func(a pageArm) {
		a.ID = a.Scenario + "/" + a.Arm
		if slices.ContainsFunc(arms, func(other pageArm) bool { return other.ID == a.ID }) {
			a.ID, a.Arm = fmt.Sprint(a.ID, "/", a.Seed), fmt.Sprint(a.Arm, ", seed ", a.Seed)
		}
		arms = append(arms, a)
	}
	var bare []string
	for _, result := range runs.Runs {
		a := pageArm{Result: result, Word: Word(result), Verdict: verdictOf(runs.Plan, result), Virtual: virtualTime(result), Replay: replayOf(result)}
		if err := a.read(); err != nil {
			return nil, nil, err
		}
		if a.Chart == "" && a.NotRun == "" {
			bare = append(bare, a.Scenario+"/"+a.Arm)
		}
		add(a)
	}
	for _, missing := range runs.Missing {
		add(pageArm{
			Result: scenarios.Result{Scenario: missing.Scenario, Arm: missing.Name, Kind: missing.Kind, Seed: missing.Seed},
			Word:   wordMissing, Verdict: armVerdict{Word: "-"}, Virtual: "-", NoChart: "It has no result.",
		})
	}
	if len(bare) > 0 {
		notes = append(notes, "these arms have no timeline, because their artifacts are absent or another run's: "+strings.Join(bare, ", "))
	}
	return arms, notes, nil
}

func (a *pageArm) read() error {
	if a.Artifacts == "" {
		a.NoChart = "It left no artifacts."
		return nil
	}
	handoff, err := readArm(a.Artifacts)
	if err == nil && handoff.TraceHash != a.TraceHash {
		a.NoChart = "Another run has replaced its artifacts."
		return nil
	}
	var saved chart.Saved
	if err == nil {
		a.Story = handoff.Story
		saved, err = chart.Read(a.Result)
	}
	if errors.Is(err, fs.ErrNotExist) {
		a.NoChart = fmt.Sprintf("Its artifacts are incomplete: %v.", err)
		return nil
	} else if err != nil {
		return err
	}
	if detections := saved.Course.Detections; len(detections) > 0 && (a.Failure == nil || a.Failure.AtEnd) {
		a.Findings = detections[len(detections)-1].Results
	}
	var mask masking.Mask
	// Artifacts that list no files are from before Secrets were withheld in them.
	if handoff.Files == nil {
		mask = maskFor(saved.Timeline)
	}
	a.Replay, a.Failure = masking.Masked(mask, replayOfSaved(handoff)), masking.Masked(mask, a.Failure)
	a.Chart, err = pack(masking.Masked(mask, chart.New(saved)))
	return err
}

// maskFor finds the values that a scenario's steps and scripts wrote to Secrets.
func maskFor(timeline []artifact.Entry) masking.Mask {
	var secrets masking.Secrets
	for _, entry := range timeline {
		var change map[string]any
		if entry.Kind == "Secret" && (entry.Actor == "operator" || entry.Actor == "outsider") && json.Unmarshal(entry.Change, &change) == nil {
			secrets.Learn(change)
		}
	}
	return secrets.Mask("")
}

func pack(c chart.Chart) (string, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	err := errors.Join(json.NewEncoder(zipper).Encode(c), zipper.Close())
	// The template would escape the standard alphabet's plus signs.
	return base64.URLEncoding.EncodeToString(packed.Bytes()), err
}
