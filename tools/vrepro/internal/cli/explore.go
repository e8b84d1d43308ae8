package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/binaries"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/sim/real"
	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/tools/vrepro/internal/explore"
	"github.com/vrepro/vrepro/tools/vrepro/internal/explore/worker"
)

const (
	workerCommand = "explore-worker"
	defaultRuns   = 100
)

type exploreFlags struct {
	explore.Options
	incidents *incidentsFlag
	out       string
	outputs   *outputFlags
	settings  []string
	releases  map[string]string
	newest    bool
	parallel  int
	output    *formatFlag

	readReals func(armChosen bool) ([]sim.Real, error)
	reals     []sim.Real

	readKubeVersion func() (string, error)
}

// exploreCommands returns the command, and the hidden one that its workers run.
func exploreCommands() []*cobra.Command {
	f := &exploreFlags{}
	command := &cobra.Command{
		Use:   "explore NAME|FILE",
		Short: "Search a scenario's healthy world for failures, and shrink each to a scenario",
		Long: `Explore plays random sequences of faults and ordinary operations in a scenario's healthy world, and ignores its arms.
It undoes the faults, and then checks the invariants, and that the world reaches its desired state and stops changing.
Each kind of failure is shrunk to a scenario file that "vrepro run" replays. Ctrl-C keeps the finds.

With --real, the faults aim at those programs, and the end state must also equal that of the same operations without
faults. A real program does not repeat exactly, so each find says how often it recurs.

Exit status: 0 nothing found; 1 something found; 2 bad usage or input; 125 the harness failed, or it was interrupted.`,
		Example: `  vrepro explore NAME --duration 5m
  vrepro explore customer.yaml --newest --runs 400 --shard 1/4 --out finds
  vrepro explore NAME --real capi --real capv=../cluster-api-provider-vsphere --duration 1h`,
		Args: exactArgs("NAME|FILE"),
		RunE: f.run,
	}
	f.incidents = addIncidentsFlag(command)
	command.ValidArgsFunction = f.incidents.complete(catalogue.withScenario)
	set := command.Flags()
	set.IntVar(&f.Runs, "runs", 0, fmt.Sprintf("how many sequences to play, over all shards (default %d, unless --duration is given)", defaultRuns))
	set.DurationVar(&f.Duration, "duration", 0, "start no sequence after this long; the finds are still shrunk")
	set.Uint64Var(&f.Seed, "seed", 1, "decides the healthy start and every sequence")
	set.StringVar(&f.out, "out", "", "write the finds to `DIR` (default finds/SCENARIO-seed-N)")
	set.StringArrayVar(&f.settings, "set", nil, "replace a parameter, as `NAME=VALUE` (repeatable)")
	set.StringToStringVar(&f.releases, "release", nil, "run this `COMPONENT=RELEASE` in place of the scenario's (repeatable)")
	set.BoolVar(&f.newest, "newest", false, "run the newest release of every component that --release does not name")
	set.IntVar(&f.parallel, "parallel", min(runtime.NumCPU(), 4), "how many worker processes, each with its own API servers")
	set.IntVar(&f.Replays, "replays", 3, "with --real, how often to replay a find, to learn whether it recurs; 0 keeps it as it was drawn")
	f.readReals = addRealFlag(command)
	f.outputs = addOutputFlags(command)
	addShardFlag(command, &f.Shard)
	f.readKubeVersion, f.output = addKubeVersionFlag(command), addFormatFlag(command)
	return []*cobra.Command{command, {
		Use: workerCommand, Hidden: true, Args: exactArgs("KUBE-VERSION"),
		RunE: func(command *cobra.Command, arguments []string) error {
			return harnessError(worker.Serve(command.Context(), arguments[0], command.InOrStdin(), command.OutOrStdout()))
		},
	}}
}

// plan refuses bad input before anything starts.
func (f *exploreFlags) plan(command *cobra.Command, nameOrFile string) (*explore.Dir, error) {
	given := command.Flags().Changed
	switch {
	case given("runs") && f.Runs < 1, given("duration") && f.Duration <= 0, f.parallel < 1:
		return nil, errors.New("--runs, --duration and --parallel must be positive")
	case f.Seed == 0:
		return nil, errors.New("--seed must be positive, since a find's file names it")
	case f.Replays < 0:
		return nil, errors.New("--replays cannot be negative")
	case given("replays") && !given("real"):
		return nil, errors.New("--replays needs --real, since the fakes repeat exactly")
	case f.Runs == 0 && f.Duration == 0:
		f.Runs = defaultRuns
	}
	params, err := parseSettings(f.settings)
	if err != nil {
		return nil, err
	}
	own, err := f.incidents.load()
	if err != nil {
		return nil, err
	}
	scenario, err := interruptible(command.Context(), func() (*scenarios.Scenario, error) { return own.scenario(nameOrFile, params) })
	if err != nil {
		return nil, err
	}
	if _, err := own.detectors(); err != nil {
		return nil, err
	}
	for _, in := range own {
		if in.has(detectorFile) {
			f.Detectors = append(f.Detectors, in.path(detectorFile))
		}
	}
	if err := f.loadReals(scenario.Shape()); err != nil {
		return nil, err
	}
	if f.World, err = explore.Prepare(scenario.Shape(), f.newest, f.releases, f.reals...); err != nil {
		return nil, fmt.Errorf("--release: %w", err)
	}
	if f.KubeVersion, err = f.readKubeVersion(); err != nil {
		return nil, err
	}
	f.Scenario, f.Force = scenario.Name, f.outputs.Force
	dir, err := explore.OpenDir(cmp.Or(f.out, filepath.Join("finds", fmt.Sprint(f.Scenario, "-seed-", f.Seed))), f.Options)
	if err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	return dir, nil
}

func (f *exploreFlags) loadReals(world fixtures.World) (err error) {
	if f.reals, err = f.readReals(false); err != nil {
		return err
	}
	for _, program := range f.reals {
		if !program.RunsIn(world.Flavour) {
			return fmt.Errorf("--real: a %s world does not run %s", world.Flavour, program.Component)
		}
		if why := program.WhyUnfit(world); why != "" {
			return errors.New("--real: " + why)
		}
		if program.Argument != "" {
			f.Real = append(f.Real, program.Argument)
		}
	}
	return nil
}

func (f *exploreFlags) run(command *cobra.Command, arguments []string) error {
	dir, err := f.plan(command, arguments[0])
	if err != nil {
		return err
	}
	ctx := command.Context()
	f.Progress = command.ErrOrStderr()
	// The workers would fetch them too, but in silence.
	if _, err := binaries.Provision(ctx, binaries.Options{Progress: f.Progress, KubeVersion: f.KubeVersion}); err != nil {
		return harnessError(err)
	}
	if err := real.Provision(ctx, f.reals, f.Progress); err != nil {
		return harnessError(err)
	}
	self, err := os.Executable()
	if err != nil {
		return harnessError(err)
	}
	for range f.parallel {
		w := &worker.Worker{Command: []string{self, workerCommand, f.KubeVersion}}
		defer w.Close()
		f.Players = append(f.Players, w)
	}
	fmt.Fprintf(f.Progress, "Exploring the world of %s, with seed %d. Finds go to %s\n", f.Scenario, f.Seed, dir.Path(""))
	record, broken := explore.Run(ctx, dir, f.Options)
	if f.output.IsJSON() {
		err = printJSON(command.OutOrStdout(), exploreReport{newHeader(), dir.Path(""), record})
	} else {
		printExploration(command.OutOrStdout(), dir, record)
	}
	if broken == nil && len(record.Errors) > 0 {
		broken = errors.New("the harness failed in " + strings.Join(record.Errors, "\nand in "))
	}
	if err := errors.Join(ctx.Err(), broken, err); err != nil {
		return harnessError(err)
	}
	if len(record.Finds) > 0 {
		return exitError{Status: exitFailed}
	}
	return nil
}
