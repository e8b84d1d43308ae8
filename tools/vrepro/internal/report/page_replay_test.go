package report

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/onsi/gomega"

	"github.com/vrepro/vrepro/internal/shell"
	"github.com/vrepro/vrepro/scenarios"
)

func TestAReplayBringsItsFiles(t *testing.T) {
	const scenario, fix = "name: $(s) `a` \\n 'b' \"c\"\nEOF\nEOF_\n", "steps: []\n"
	saved := addFiles(t, saveArm(t, "a", ""), map[string]string{"scenario.yaml": scenario, "fix.yaml": fix, "timeline.txt": "long"})
	script := replayOfSaved(saved).Script
	must(t, os.RemoveAll(saved.Artifacts))

	bin := t.TempDir()
	must(t, shell.WriteFile(filepath.Join(bin, "vrepro"), []byte("#!/bin/sh\ncat \"${2%/*}\"/*; echo $1 ${2##*/} $3 $4"), 0o755))
	command := exec.CommandContext(t.Context(), "sh", "-c", script)
	command.Dir, command.Env = t.TempDir(), []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir()}
	gomega.NewWithT(t).Expect(command.CombinedOutput()).To(gomega.BeEquivalentTo(fix + scenario + "run scenario.yaml --arm a\n"))
}

func TestAReplaySaysWhatItLacks(t *testing.T) {
	const here, there = "vrepro run scenario.yaml --arm a", "Run it in the arm's artifacts."
	builtIn := scenarios.Names()[0]
	for name, test := range map[string]struct {
		edit func(*savedArm)
		want replay
	}{
		"built in":      {func(s *savedArm) { s.Scenario, s.Replay = builtIn, "vrepro run "+builtIn+" --arm a" }, replay{Command: "vrepro run " + builtIn + " --arm a"}},
		"with a Secret": {func(s *savedArm) { s.SecretsIn = []string{scenarioFile} }, replay{Command: here, Needs: there + " They hold values that the page withholds."}},
		"older":         {func(s *savedArm) { s.Files = nil }, replay{Command: here, Needs: there}},
		"a link that leads out": {func(s *savedArm) {
			outside := filepath.Join(t.TempDir(), "private")
			must(t, os.WriteFile(outside, nil, 0o600))
			must(t, os.Symlink(outside, filepath.Join(s.Artifacts, "fix.yaml")))
			s.Files = append(s.Files, "fix.yaml")
		}, replay{Command: here, Needs: there}},
	} {
		saved := addFiles(t, saveArm(t, "a", ""), map[string]string{scenarioFile: "name: s"})
		test.edit(&saved)
		gomega.NewWithT(t).Expect(replayOfSaved(saved)).To(gomega.Equal(test.want), name)
	}
}
