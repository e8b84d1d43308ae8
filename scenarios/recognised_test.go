package scenarios

import (
	"strings"
	"testing"
)

const daemonSetIncident = "daemonset-volume-blocks-deletion"

// withArms returns a built-in scenario's source with other arms.
func withArms(t *testing.T, name, arms string) string {
	t.Helper()
	head, _, _ := strings.Cut(string(mustLoad(t, name, nil).Source()), "\narms:\n")
	return head + "\narms:\n" + arms
}

func TestWithoutADetectorOnlyAnArmInTroubleMayBeRecognised(t *testing.T) {
	t.Parallel()
	source := withArms(t, daemonSetIncident, `
- {kind: reproduce, steps: [daemon, delete-its-machine, blocked]}
- {kind: control, steps: [daemon, delete-its-machine, blocked]}`)
	s := mustParse(t, strings.Replace(source, "detector: "+daemonSetIncident, "", 1), nil)
	if result := mustRun(t, s, "reproduce", RunOptions{Seed: 1}); !result.Passed || result.Recognised != daemonSetIncident {
		t.Errorf("%s, recognised by %q", result, result.Recognised)
	}
	if result := mustRun(t, s, "control", RunOptions{Seed: 1}); result.Passed || !strings.HasSuffix(result.Failure.Expected, "be quiet") {
		t.Error(result)
	}
}

func TestNoPodIsDeletedThatItsDaemonSetWouldPutBack(t *testing.T) {
	t.Parallel()
	source := withArms(t, daemonSetIncident, "- {kind: reproduce, steps: [daemon, delete-its-machine, blocked, {fix: {}, fails: tolerates every taint}]}")
	s := mustParse(t, strings.Replace(source, "volumes: [$(volume)]", "volumes: [$(volume)]\n              tolerations: [{operator: Exists}]", 1), nil)
	if result := mustRun(t, s, "reproduce", RunOptions{Seed: 1}); !result.Passed {
		t.Error(result)
	}
}
