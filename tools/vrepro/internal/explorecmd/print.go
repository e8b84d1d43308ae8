package explorecmd

import (
	"fmt"
	"io"
	"strings"

	"github.com/vrepro/vrepro/internal/shell"
	"github.com/vrepro/vrepro/tools/vrepro/internal/console"
	"github.com/vrepro/vrepro/tools/vrepro/internal/explore"
	"github.com/vrepro/vrepro/tools/vrepro/internal/finds"
	"github.com/vrepro/vrepro/tools/vrepro/internal/kubeflag"
)

// result is the JSON output.
type result struct {
	console.Header
	// Dir is what the finds' files are relative to.
	Dir string `json:"dir"`
	finds.Record
}

func newResult(dir *explore.Dir, record finds.Record) result {
	return result{console.NewHeader(), dir.Path(""), record}
}

func printRecord(w io.Writer, dir *explore.Dir, record finds.Record) {
	for _, find := range record.Finds {
		fmt.Fprintf(w, "%s\n  seen:      in %d of %d runs, first in run %d\n", find.Signature, find.Count, record.Runs, find.FirstRun)
		if len(find.DefectOf) > 0 {
			fmt.Fprintf(w, "  defect of: %s\n", strings.Join(find.DefectOf, " with "))
		}
		if len(find.Detectors) > 0 {
			fmt.Fprintf(w, "  known as:  %s\n", strings.Join(find.Detectors, ", "))
		}
		steps := strings.Join(find.Steps, "\n             ")
		if len(find.Steps) == 0 {
			steps = "none: the world fails by itself"
		}
		if !find.Minimal {
			steps += "\n             (not fully shrunk)"
		}
		replay := []string{"vrepro", "run", dir.Path(find.File)}
		if record.KubeVersion != "" {
			replay = append(replay, "--"+kubeflag.Name, record.KubeVersion)
		}
		fmt.Fprintf(w, "  steps:     %s\n  replay:    %s\n\n", steps, shell.Join(replay...))
	}
	fmt.Fprintf(w, "Runs: %d, failed: %d, finds: %d. That took %.0fs, with %d replays to shrink them.\n",
		record.Runs, record.Failed, len(record.Finds), record.WallSeconds, record.Replays)
}
