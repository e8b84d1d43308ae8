package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/internal/shell"
	"github.com/vrepro/vrepro/scenarios"
)

const scenarioFile = "scenario.yaml"

// replay runs an arm again, for a reader who may have nothing but the page and vrepro.
type replay struct {
	Command string
	// Script is the Command for a scenario that is not built in. It writes the scenario's files first.
	Script string
	// Needs says what else the reader must have.
	Needs string
}

func isBuiltIn(result scenarios.Result) bool {
	return slices.Contains(scenarios.Names(), result.Scenario) && strings.HasPrefix(result.Replay, "vrepro run "+result.Scenario+" ")
}

// replayOf is for an arm without artifacts.
func replayOf(result scenarios.Result) replay {
	if isBuiltIn(result) {
		return replay{Command: result.Replay}
	}
	return replay{Command: result.Replay, Needs: "It needs the scenario's file, which the page does not have."}
}

func replayOfSaved(saved savedArm) replay {
	there := replay{Command: cmp.Or(saved.ReplayHere, saved.Replay), Needs: "Run it in the arm's artifacts."}
	switch {
	case len(saved.SecretsIn) > 0:
		there.Needs += " They hold values that the page withholds."
		return there
	case isBuiltIn(saved.Result):
		return replay{Command: saved.Replay, Needs: programsNeeded(saved.Result)}
	}
	flags, ok := strings.CutPrefix(saved.ReplayHere, "vrepro run "+scenarioFile)
	// Artifacts that list no files do not say whether their scenario holds a Secret's value.
	if !ok || !slices.Contains(saved.Files, scenarioFile) {
		return there
	}
	files := map[string]string{}
	for _, name := range []string{scenarioFile, "detector.yaml", "scenario.rules.yaml", "fix.yaml"} {
		if !slices.Contains(saved.Files, name) {
			continue
		}
		if files[name], ok = readInside(saved.Artifacts, name); !ok {
			return there
		}
	}
	r := withFiles(files, flags)
	r.Needs = programsNeeded(saved.Result)
	return r
}

func programsNeeded(result scenarios.Result) string {
	if len(result.Real) == 0 {
		return ""
	}
	return "It needs the same real programs."
}

// replayOfFind also writes the find's timeline, which an exploration does not keep.
func replayOfFind(find Chosen) replay {
	const page = " --html find.html"
	flags, ok := strings.CutPrefix(find.Replay, shell.Join("vrepro", "run", find.Path))
	if ok && filepath.IsLocal(find.File) {
		if content, ok := readInside(filepath.Dir(find.Path), filepath.Base(find.Path)); ok {
			return withFiles(map[string]string{scenarioFile: content}, flags+page)
		}
	}
	return replay{Command: find.Replay + page, Needs: "It needs the find's file, which the page does not have."}
}

// readInside follows no link out of the directory, because the content goes into a page that is passed on.
func readInside(dir, name string) (content string, ok bool) {
	file, err := os.OpenInRoot(dir, name)
	if err != nil {
		return "", false
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(file)
	return string(data), err == nil
}

// withFiles keeps the reader's working directory, to which the flags may be relative.
func withFiles(files map[string]string, flags string) replay {
	var script strings.Builder
	script.WriteString("(set -e; dir=$(mktemp -d)\n")
	for _, name := range slices.Sorted(maps.Keys(files)) {
		end := "EOF"
		for strings.Contains(files[name], end) {
			end += "_"
		}
		fmt.Fprintf(&script, "cat >\"$dir/%s\" <<'%s'\n%s\n%[2]s\n", name, end, strings.TrimSuffix(files[name], "\n"))
	}
	fmt.Fprintf(&script, "vrepro run \"$dir/%s\"%s)", scenarioFile, flags)
	return replay{Command: "vrepro run " + scenarioFile + flags, Script: script.String()}
}
