// Package reportcmd is `vrepro report`.
package reportcmd

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/vrepro/vrepro/tools/vrepro/internal/console"
	"github.com/vrepro/vrepro/tools/vrepro/internal/finds"
	"github.com/vrepro/vrepro/tools/vrepro/internal/page"
	"github.com/vrepro/vrepro/tools/vrepro/internal/results"
	"github.com/vrepro/vrepro/tools/vrepro/internal/stored"
)

type flags struct {
	outputs    *stored.Outputs
	out, junit *stored.Output
	output     *console.Output
}

// Command returns the command.
func Command() *cobra.Command {
	f := &flags{}
	command := &cobra.Command{
		Use:   "report DIR...",
		Short: "Merge the results of runs, explorations and their shards, and write them as one page",
		Long: `report reads what "run --artifacts" and "explore --out" left in the directories, at any depth. It prints a summary, and
writes a self-contained page with each arm's timeline.

Exit status: 0 nothing is missing, and all passed; 1 an arm failed, or an exploration found something; 2 the input is
damaged, or does not belong together; 125 nothing failed, but a shard or an arm is missing.`,
		Example: `  vrepro report out
  vrepro report shard-1 shard-2 --out report.html --junit junit.xml`,
		Args: func(_ *cobra.Command, dirs []string) error {
			if len(dirs) == 0 {
				return errors.New("name at least one directory that run --artifacts or explore --out has written")
			}
			return nil
		},
		RunE: f.run,
	}
	f.outputs = stored.AddOutputs(command)
	f.out = f.outputs.Add("out", page.Format, "write the page to `FILE` (default report.html in the first DIR)")
	f.junit = f.outputs.Add("junit", results.JUnitFormat, "write a JUnit report to `FILE`")
	f.output = console.AddOutputFlag(command)
	return command
}

// report is the JSON output.
type report struct {
	console.Header
	results.Summary
	Explorations []finds.Exploration `json:"explorations"`
	Finds        []finds.Chosen      `json:"finds"`
	// Complete is false if there are Gaps. Error then has them too.
	Complete bool     `json:"complete"`
	Gaps     []string `json:"gaps"`
	Notes    []string `json:"notes"`
	Page     string   `json:"page"`
}

func (f *flags) run(command *cobra.Command, dirs []string) error {
	runs, explored, err := merge(dirs)
	if err != nil {
		return err
	}
	f.out.Path = cmp.Or(f.out.Path, filepath.Join(dirs[0], "report.html"))
	if err := f.outputs.Check(); err != nil {
		return err
	}
	content, notes, err := page.Render(runs, explored)
	if err != nil {
		return err
	}
	r := report{
		Header: console.NewHeader(), Summary: runs.Summary, Page: f.out.Path, Notes: append([]string{}, slices.Concat(runs.Notes, notes)...),
		Explorations: append([]finds.Exploration{}, explored.Explorations...), Finds: append([]finds.Chosen{}, explored.Finds...),
		Gaps: append([]string{}, slices.Concat(runs.Gaps, explored.Gaps)...),
	}
	r.Complete, r.Error = len(r.Gaps) == 0, strings.Join(r.Gaps, "\n")
	err = f.out.Write(content)
	if f.junit.Path != "" {
		err = errors.Join(err, f.junit.Write(results.JUnit(r.Summary, explored)))
	}
	if err != nil {
		return console.HarnessError(err)
	}
	if !f.output.IsJSON() {
		r.print(command.OutOrStdout(), runs.Plan)
	} else if err := console.PrintJSON(command.OutOrStdout(), r); err != nil {
		return err
	}
	return r.exit()
}

func merge(dirs []string) (runs results.Merged, explored finds.Merged, err error) {
	in, err := scan(dirs)
	if err != nil {
		return runs, explored, err
	}
	runs, badRuns := results.Merge(in.runs, in.arms)
	explored, badExplorations := finds.Merge(in.explorations)
	for _, dir := range in.barren {
		runs.Gaps = append(runs.Gaps, "there are no results in "+dir)
	}
	return runs, explored, errors.Join(badRuns, badExplorations)
}

// exit puts a failure before a gap, because the failure stands whatever the missing shards would say.
func (r report) exit() error {
	var incomplete error
	if !r.Complete {
		incomplete = fmt.Errorf("the results are incomplete: %s", r.Error)
	}
	if r.Failed() || len(r.Finds) > 0 {
		return console.Exit{Status: console.ExitFailed, Cause: incomplete}
	}
	return console.HarnessError(incomplete)
}
