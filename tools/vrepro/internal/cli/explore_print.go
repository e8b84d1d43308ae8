package cli

import (
	"fmt"
	"io"
	"strings"

	"cmp"

	"github.com/vrepro/vrepro/internal/shell"
	"github.com/vrepro/vrepro/tools/vrepro/internal/explore"
	"github.com/vrepro/vrepro/tools/vrepro/internal/report"
)

// exploreReport is the JSON output.
type exploreReport struct {
	header
	// Dir is what the finds' files are relative to.
	Dir string `json:"dir"`
	report.Exploration
}

func printExploration(w io.Writer, dir *explore.Dir, record report.Exploration) {
	for _, find := range record.Finds {
		replay := append([]string{"vrepro", "run", dir.Path(find.File)}, record.ReplayFlags()...)
		printFind(w, find, plural(record.Runs, "run"), shell.Join(replay...))
		fmt.Fprintln(w)
	}
	fmt.Fprintf(w, "Runs: %d, failed: %d, finds: %d. That took %.0fs, with %d replays to shrink them.\n",
		record.Runs, record.Failed, len(record.Finds), record.WallSeconds, record.Replays)
}

func printFind(w io.Writer, find report.Find, runs, replay string) {
	fmt.Fprintf(w, "%s\n  seen:      in %d of %s, first in run %d\n", find.Signature, find.Count, runs, find.FirstRun)
	if find.Recurrence != nil {
		fmt.Fprintf(w, "  recurs:    %s\n", find.Recurrence)
	}
	if len(find.Differences) > 0 {
		fmt.Fprintf(w, "  end state: %s\n", strings.Join(find.Differences, "\n             "))
	}
	if len(find.DefectOf) > 0 {
		fmt.Fprintf(w, "  defect of: %s\n", strings.Join(find.DefectOf, " with "))
	}
	if len(find.Detectors) > 0 {
		fmt.Fprintf(w, "  known as:  %s\n", strings.Join(find.Detectors, ", "))
	}
	steps := cmp.Or(strings.Join(find.Steps, "\n             "), "none: the world fails by itself")
	if !find.Minimal {
		steps += "\n             (not fully shrunk)"
	}
	fmt.Fprintf(w, "  steps:     %s\n  replay:    %s\n", steps, replay)
}
