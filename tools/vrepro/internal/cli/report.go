package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"io"

	"github.com/vrepro/vrepro/tools/vrepro/internal/report"
)

var (
	pageFormat  = fileFormat{Name: "a page of vrepro's", Streams: true, Matches: report.IsPage}
	junitFormat = fileFormat{Name: "a JUnit report of vrepro's", Streams: true, Matches: report.IsJUnit}
)

type reportFlags struct {
	outputs    *outputFlags
	out, junit *outputFile
	output     *formatFlag
}

// reportCommand returns the command.
func reportCommand() *cobra.Command {
	f := &reportFlags{}
	command := &cobra.Command{
		Use:   "report DIR...",
		Short: "Merge the results of runs, explorations and their shards, and write them as one page",
		Long: `Read what "run --artifacts" and "explore --out" left in the directories, at any depth. Print a summary, and
write a self-contained page with each arm's timeline.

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
	f.outputs = addOutputFlags(command)
	f.out = f.outputs.Add("out", pageFormat, "write the page to `FILE` (default report.html in the first DIR)")
	f.junit = f.outputs.Add("junit", junitFormat, "write a JUnit report to `FILE`")
	f.output = addFormatFlag(command)
	return command
}

// mergedReport is the JSON output.
type mergedReport struct {
	header
	report.Summary
	Explorations []report.ExplorationTotal `json:"explorations"`
	Finds        []report.Chosen           `json:"finds"`
	// Complete is false if there are Gaps. Error then has them too.
	Complete bool     `json:"complete"`
	Gaps     []string `json:"gaps"`
	Notes    []string `json:"notes"`
	Page     string   `json:"page"`
}

func (f *reportFlags) run(command *cobra.Command, dirs []string) error {
	runs, explored, err := report.ReadDirs(dirs)
	if err != nil {
		return err
	}
	f.out.Path = cmp.Or(f.out.Path, filepath.Join(dirs[0], "report.html"))
	if err := f.outputs.Check(); err != nil {
		return err
	}
	content, notes, err := report.Page(runs, explored)
	if err != nil {
		return err
	}
	r := mergedReport{
		header: newHeader(), Summary: runs.Summary, Page: f.out.Path, Notes: append([]string{}, slices.Concat(runs.Notes, notes)...),
		Explorations: append([]report.ExplorationTotal{}, explored.Explorations...), Finds: append([]report.Chosen{}, explored.Finds...),
		Gaps: append([]string{}, slices.Concat(runs.Gaps, explored.Gaps)...),
	}
	r.Complete, r.Error = len(r.Gaps) == 0, strings.Join(r.Gaps, "\n")
	err = f.out.Write(content)
	if f.junit.Path != "" {
		err = errors.Join(err, f.junit.Write(report.JUnit(r.Summary, explored)))
	}
	if err != nil {
		return harnessError(err)
	}
	if !f.output.IsJSON() {
		r.print(command.OutOrStdout(), runs.Plan)
	} else if err := printJSON(command.OutOrStdout(), r); err != nil {
		return err
	}
	return r.exit()
}

// exit puts a failure before a gap, because the failure stands whatever the missing shards would say.
func (r mergedReport) exit() error {
	var incomplete error
	if !r.Complete {
		incomplete = fmt.Errorf("the results are incomplete: %s", r.Error)
	}
	if r.Failed() || len(r.Finds) > 0 {
		return exitError{Status: exitFailed, Cause: incomplete}
	}
	return harnessError(incomplete)
}

func (r mergedReport) print(w io.Writer, plan []report.Arm) {
	var passed int
	if len(r.Runs) > 0 {
		passed = report.PrintTable(w, plan, r.Runs)
	}
	if r.Matrix != nil {
		r.Matrix.Print(w)
	}
	for _, find := range r.Finds {
		fmt.Fprintf(w, "\n%s: ", find.Name)
		printFind(w, find.Find, "the runs from "+find.Scenario, find.Replay)
	}
	fmt.Fprintln(w)
	for _, note := range r.Notes {
		fmt.Fprintf(w, "Note: %s.\n", note)
	}
	if len(plan) > 0 {
		fmt.Fprintf(w, "%d of %d arms passed.\n", passed, len(plan))
	}
	for _, e := range r.Explorations {
		fmt.Fprintf(w, "Explored %s with seed %d. Runs: %d. Failed: %d. Finds: %d.\n", e.Scenario, e.Seed, e.Runs, e.Failed, e.Finds)
	}
	for _, gap := range r.Gaps {
		fmt.Fprintf(w, "INCOMPLETE: %s.\n", gap)
	}
	fmt.Fprintf(w, "The page is %s\n", r.Page)
}
