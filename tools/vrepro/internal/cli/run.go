package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/vrepro/vrepro/internal/scratch"
	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/sim"
	"github.com/vrepro/vrepro/tools/vrepro/internal/backendflag"
	"github.com/vrepro/vrepro/tools/vrepro/internal/console"
	"github.com/vrepro/vrepro/tools/vrepro/internal/govc"
	"github.com/vrepro/vrepro/tools/vrepro/internal/kubeflag"
	"github.com/vrepro/vrepro/tools/vrepro/internal/page"
	"github.com/vrepro/vrepro/tools/vrepro/internal/realflag"
	"github.com/vrepro/vrepro/tools/vrepro/internal/results"
	"github.com/vrepro/vrepro/tools/vrepro/internal/shard"
	"github.com/vrepro/vrepro/tools/vrepro/internal/stored"
)

type runFlags struct {
	arms      []string
	settings  []string
	all       bool
	scripts   bool
	seed      uint64
	parallel  int
	artifacts string
	outputs   *stored.Outputs
	junit     *stored.Output
	html      *stored.Output
	shard     shard.Shard
	output    *console.Output
	readReals func(armChosen bool) ([]sim.Real, error)
	reals     []sim.Real
	backend   *backendflag.Flag
	compare   *compareFlag

	readKubeVersion func(...sim.Real) (string, error)
	kubeVersion     string
	// forPage holds the artifacts that only --html asks for.
	forPage *scratch.Dir
}

func runCommand() *cobra.Command {
	f := &runFlags{}
	command := &cobra.Command{
		Use:   "run [NAME|FILE]...",
		Short: "Run scenarios' arms; with no name, the five incidents",
		Example: `  vrepro run
  vrepro run image-deletion --arm reproduce --artifacts out
  vrepro run dual-mounts --set cluster=payments --set workers=3
  vrepro run vcenter-disconnect --real capv=../cluster-api-provider-vsphere
  vrepro run --all --shard 2/4 --artifacts out
  vrepro run my-bug.yaml --seed 7 -o json`,
		ValidArgsFunction: console.NamesOrFiles(scenarios.Names()),
		Args:              cobra.ArbitraryArgs,
		RunE:              f.run,
	}
	flags := command.Flags()
	flags.StringSliceVar(&f.arms, "arm", nil, "run only the arms of this `KIND` or name (repeatable)")
	flags.StringArrayVar(&f.settings, "set", nil, "replace a parameter, as `NAME=VALUE` (repeatable)")
	flags.BoolVar(&f.all, "all", false, "run the whole catalogue, and end with a matrix of every detector against every arm")
	flags.BoolVar(&f.scripts, "allow-scripts", false, "let a scenario file run its script steps")
	flags.Uint64Var(&f.seed, "seed", 0, "decides the order of steps and every generated name (default the scenario's own, or 1)")
	flags.IntVar(&f.parallel, "parallel", 0, "how many arms run at once, each on its own API servers (default 2 for a long run, else 1)")
	flags.StringVar(&f.artifacts, "artifacts", "", "save every arm's timeline, objects, logs, tasks and goroutines under `DIR`")
	f.outputs = stored.AddOutputs(command)
	f.junit = f.outputs.Add("junit", results.JUnitFormat, "write a JUnit report to `FILE`")
	f.html = f.outputs.Add("html", page.Format, "write a page with every arm's timeline to `FILE`")
	shard.AddFlag(command, &f.shard)
	f.readReals, f.backend, f.compare = realflag.Add(command), backendflag.Add(command), addCompareFlag(command)
	f.readKubeVersion, f.output = kubeflag.Add(command), console.AddOutputFlag(command)
	return command
}

// runReport is the JSON output.
type runReport struct {
	console.Header
	results.Summary
	// Shard is set with --shard.
	Shard shard.Shard `json:"shard,omitzero"`
	// Comparisons are set with --compare.
	Comparisons []comparison `json:"comparisons,omitempty"`
}

func (f *runFlags) run(command *cobra.Command, names []string) error {
	jobs, err := console.Interruptible(command.Context(), func() ([]job, error) { return f.plan(names, command.Flags().Changed("seed")) })
	if err != nil {
		return err
	}
	if f.reals, err = f.readReals(len(f.arms) > 0); err != nil {
		return err
	}
	if f.kubeVersion, err = f.readKubeVersion(f.reals...); err != nil {
		return err
	}
	if err := f.backend.Check(f.reals, f.parallel); err != nil {
		return err
	}
	if err := f.compare.read(command, jobs, f.playable); err != nil {
		return err
	}
	record := f.newRecord(command, jobs)
	dir, err := f.prepare(record)
	if err != nil {
		return err
	}
	defer f.forPage.Keep()
	own := f.ownJobs(jobs)
	report, broken := f.execute(command.Context(), own, dir, command.ErrOrStderr())
	if exit, ok := errors.AsType[console.Exit](broken); ok && exit.Status == console.ExitUsage {
		return exit
	}
	report.Comparisons = f.compare.results()
	uncovered := f.checkCoverage(jobs, report.Runs)
	if reason := cmp.Or(broken, uncovered); reason != nil {
		report.Error = reason.Error()
	}
	if f.all {
		report.Matrix = results.NewMatrix(record.Plan, report.Runs)
	}
	record.Summary, record.Finished = report.Summary, true
	err = f.save(record, command.ErrOrStderr())
	if f.output.IsJSON() {
		err = errors.Join(err, console.PrintJSON(command.OutOrStdout(), report))
	} else {
		printReport(command.OutOrStdout(), own, record)
		f.compare.print(command.OutOrStdout())
	}
	if err := errors.Join(broken, err); err != nil {
		return console.HarnessError(err)
	}
	if report.Failed() {
		return console.Exit{Status: console.ExitFailed, Cause: uncovered}
	}
	return uncovered
}

// execute returns the arms that ended, even if the harness then failed.
func (f *runFlags) execute(ctx context.Context, jobs []job, dir string, progress io.Writer) (report runReport, err error) {
	began := time.Now()
	report = runReport{Header: console.NewHeader(), Summary: results.Summary{Runs: []scenarios.Result{}}, Shard: f.shard}
	options := scenarios.RunOptions{Artifacts: dir, Force: f.outputs.Force, AllowScripts: f.scripts, Govc: govc.CommandLine(), Real: f.reals}
	if !slices.ContainsFunc(jobs, f.applies) {
		for _, j := range jobs {
			// An arm that is not run needs no pool.
			result, failed := j.scenario.Run(ctx, nil, j.arm.Name, j.options(options))
			report.Runs, err = append(report.Runs, result), errors.Join(err, failed)
		}
		return report, err
	}
	if err := sim.ProvisionReal(ctx, options.Real, progress); err != nil {
		return report, err
	}
	fmt.Fprintln(progress, "Starting the API servers")
	pool, err := sim.NewPool(ctx, f.backend.Configure(sim.PoolOptions{Progress: progress, KubeVersion: f.kubeVersion}))
	if err != nil {
		return report, f.backend.StartError(err)
	}
	report.BootSeconds = time.Since(began).Seconds()
	fmt.Fprintf(progress, "Ready in %.1fs, with binaries from %s\n", report.BootSeconds, pool.Source())

	runs := make([]scenarios.Result, len(jobs))
	var mu sync.Mutex
	var ended int
	var untested error
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(f.workers(len(jobs)))
	for _, i := range startOrder(jobs) {
		j := jobs[i]
		workers.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			result, err := f.compare.run(ctx, j, pool, j.options(options))
			if err != nil && !errors.Is(err, scenarios.ErrNotTested) {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			untested = errors.Join(untested, err)
			runs[i], ended = result, ended+1
			fmt.Fprintf(progress, "[%2d/%d] %s  %s/%s (%.1fs)\n", ended, len(jobs), results.Word(result), result.Scenario, result.Arm, result.WallSeconds)
			return nil
		})
	}
	err = workers.Wait()
	err = errors.Join(err, untested, pool.Close())
	report.Runs = slices.DeleteFunc(runs, func(r scenarios.Result) bool { return r.Scenario == "" })
	report.WallSeconds = time.Since(began).Seconds()
	return report, err
}

// workers starts a second pair of API servers only if there are enough arms to pay for it.
func (f *runFlags) workers(jobs int) int {
	const armsPerWorker, most = 4, 2
	if len(f.reals) > 0 || f.backend.OneAtATime() {
		return cmp.Or(f.parallel, 1)
	}
	return cmp.Or(f.parallel, max(1, min(most, runtime.NumCPU(), jobs/armsPerWorker)))
}

// startOrder takes the scenarios in turns, so that no worker waits for a healthy start that another is playing.
func startOrder(jobs []job) []int {
	order, turn := make([]int, len(jobs)), make([]int, len(jobs))
	for i := range jobs {
		if order[i] = i; i > 0 && jobs[i].scenario == jobs[i-1].scenario {
			turn[i] = turn[i-1] + 1
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return turn[a] - turn[b] })
	return order
}
