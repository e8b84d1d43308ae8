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

	"github.com/vrepro/vrepro/internal/gogc"
	"github.com/vrepro/vrepro/internal/scratch"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/sim/real"
	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/vrepro/internal/report"
)

type runFlags struct {
	arms      []string
	settings  []string
	all       bool
	scripts   bool
	seed      uint64
	parallel  int
	artifacts string
	outputs   *outputFlags
	junit     *outputFile
	html      *outputFile
	shard     report.Shard
	output    *formatFlag
	readReals func(armChosen bool) ([]sim.Real, error)
	reals     []sim.Real
	backend   *backendFlags
	compare   *compareFlag
	incidents *incidentsFlag
	// detectors are the user's own, which --all tries on every arm.
	detectors []*detect.Rules

	readKubeVersion func() (string, error)
	kubeVersion     string
	// forPage holds the artifacts that only --html asks for.
	forPage *scratch.Dir
}

func runCommand() *cobra.Command {
	f := &runFlags{}
	command := &cobra.Command{
		Use:   "run [NAME|FILE|DIR]...",
		Short: "Run scenarios' arms; with no name, the five incidents",
		Example: `  vrepro run
  vrepro run NAME --arm reproduce --artifacts out
  vrepro run NAME --set cluster=payments --set workers=3
  vrepro run NAME --real capv=../cluster-api-provider-vsphere
  vrepro run --all --incidents team --shard 2/4 --artifacts out
  vrepro run my-bug.yaml --seed 7 -o json`,
		Args: cobra.ArbitraryArgs,
		RunE: f.run,
	}
	f.incidents = addIncidentsFlag(command)
	command.ValidArgsFunction = f.incidents.complete(catalogue.withScenario)
	flags := command.Flags()
	flags.StringSliceVar(&f.arms, "arm", nil, "run only the arms of this `KIND` or name (repeatable)")
	flags.StringArrayVar(&f.settings, "set", nil, "replace a parameter, as `NAME=VALUE` (repeatable)")
	flags.BoolVar(&f.all, "all", false, "run the whole catalogue, and end with a matrix of every detector against every arm")
	flags.BoolVar(&f.scripts, "allow-scripts", false, "let a scenario file run its script steps")
	flags.Uint64Var(&f.seed, "seed", 0, "decides the order of steps and every generated name (default the scenario's own, or 1)")
	flags.IntVar(&f.parallel, "parallel", 0, "how many arms run at once, each on its own API servers (default 2 for a long run, else 1)")
	flags.StringVar(&f.artifacts, "artifacts", "", "save every arm's timeline, objects, logs, tasks and goroutines under `DIR`")
	f.outputs = addOutputFlags(command)
	f.junit = f.outputs.Add("junit", junitFormat, "write a JUnit report to `FILE`")
	f.html = f.outputs.Add("html", pageFormat, "write a page with every arm's timeline to `FILE`")
	addShardFlag(command, &f.shard)
	f.readReals, f.backend, f.compare = addRealFlag(command), addBackendFlags(command), addCompareFlag(command)
	f.readKubeVersion, f.output = addKubeVersionFlag(command), addFormatFlag(command)
	return command
}

// runReport is the JSON output.
type runReport struct {
	header
	report.Summary
	// Shard is set with --shard.
	Shard report.Shard `json:"shard,omitzero"`
	// Comparisons are set with --compare.
	Comparisons []comparison `json:"comparisons,omitempty"`
}

func (f *runFlags) run(command *cobra.Command, names []string) error {
	jobs, err := interruptible(command.Context(), func() ([]job, error) { return f.plan(names, command.Flags().Changed("seed")) })
	if err != nil {
		return err
	}
	if f.reals, err = f.readReals(len(f.arms) > 0); err != nil {
		return err
	}
	if f.kubeVersion, err = f.readKubeVersion(); err != nil {
		return err
	}
	if err := f.checkBackend(jobs); err != nil {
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
	ran, broken := f.execute(command.Context(), own, dir, command.ErrOrStderr())
	if exit, ok := errors.AsType[exitError](broken); ok && exit.Status == exitUsage {
		return exit
	}
	ran.Comparisons = f.compare.results()
	uncovered := f.checkCoverage(jobs, ran.Runs)
	if reason := cmp.Or(broken, uncovered); reason != nil {
		ran.Error = reason.Error()
	}
	if f.all {
		ran.Matrix = report.NewMatrix(record.Plan, ran.Runs, f.detectors...)
	}
	record.Summary, record.Finished = ran.Summary, true
	err = f.save(record, command.ErrOrStderr())
	if f.output.IsJSON() {
		err = errors.Join(err, printJSON(command.OutOrStdout(), ran))
	} else {
		printRun(command.OutOrStdout(), own, record)
		f.compare.print(command.OutOrStdout())
	}
	if err := errors.Join(broken, err); err != nil {
		return harnessError(err)
	}
	if ran.Failed() {
		return exitError{Status: exitFailed, Cause: uncovered}
	}
	return uncovered
}

// execute returns the arms that ended, even if the harness then failed.
func (f *runFlags) execute(ctx context.Context, jobs []job, dir string, progress io.Writer) (ran runReport, err error) {
	began := time.Now()
	ran = runReport{header: newHeader(), Summary: report.Summary{Runs: []scenarios.Result{}}, Shard: f.shard}
	options := scenarios.RunOptions{Artifacts: dir, Force: f.outputs.Force, AllowScripts: f.scripts, Govc: govcCommandLine(), Real: f.reals, OtherDetectors: f.detectors}
	if !slices.ContainsFunc(jobs, f.applies) {
		for _, j := range jobs {
			// An arm that is not run needs no pool.
			result, failed := j.scenario.Run(ctx, nil, j.arm.Name, j.options(options))
			ran.Runs, err = append(ran.Runs, result), errors.Join(err, failed)
		}
		return ran, err
	}
	if err := real.Provision(ctx, options.Real, progress); err != nil {
		return ran, err
	}
	gogc.Tune()
	fmt.Fprintln(progress, "Starting the API servers")
	pool, err := sim.NewPool(ctx, f.backend.Configure(sim.PoolOptions{Progress: progress, KubeVersion: f.kubeVersion}))
	if err != nil {
		return ran, f.backend.StartError(err)
	}
	ran.BootSeconds = time.Since(began).Seconds()
	fmt.Fprintf(progress, "Ready in %.1fs, with binaries from %s\n", ran.BootSeconds, pool.Source())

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
			stop := whileWaiting(func(waited time.Duration) {
				mu.Lock()
				defer mu.Unlock()
				fmt.Fprintf(progress, "        still running %s/%s (%s)\n", j.scenario.Name, j.arm.Name, waited)
			})
			result, err := f.compare.run(ctx, j, pool, j.options(options))
			stop()
			if err != nil && !errors.Is(err, scenarios.ErrNotTested) {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			untested = errors.Join(untested, err)
			runs[i], ended = result, ended+1
			fmt.Fprintf(progress, "[%2d/%d] %s  %s/%s (%.1fs)\n", ended, len(jobs), report.Word(result), result.Scenario, result.Arm, result.WallSeconds)
			return nil
		})
	}
	err = workers.Wait()
	err = errors.Join(err, untested, pool.Close())
	ran.Runs = slices.DeleteFunc(runs, func(r scenarios.Result) bool { return r.Scenario == "" })
	ran.WallSeconds = time.Since(began).Seconds()
	return ran, err
}

// workers starts a second pair of API servers only if there are enough arms to pay for it.
func (f *runFlags) workers(jobs int) int {
	const armsPerWorker, most = 4, 2
	if len(f.reals) > 0 || f.backend.Hosted() {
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
