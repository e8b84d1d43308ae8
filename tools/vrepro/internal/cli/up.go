package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/vrepro/vrepro/internal/shell"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/suggest"
	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/tools/vrepro/internal/lab"
)

// labCommands returns them all.
func labCommands() []*cobra.Command {
	return []*cobra.Command{upCommand(), statusCommand(), advanceCommand(), injectCommand(), nodeCommand(), resetCommand(), downCommand()}
}

func addDirFlag(command *cobra.Command) func() (lab.Dir, error) {
	path := command.Flags().String("dir", "", "the lab's directory (default $"+lab.DirVariable+", else vrepro-lab in your cache directory)")
	return func() (lab.Dir, error) { return lab.ResolveDir(*path) }
}

type upFlags struct {
	dir                               func() (lab.Dir, error)
	incidents                         *incidentsFlag
	backend                           *backendFlags
	arm                               string
	settings                          []string
	reals                             func(armChosen bool) ([]sim.Real, error)
	kubeVersion                       func() (string, error)
	seed                              uint64
	healthy, scripts, detach, isChild bool
}

func upCommand() *cobra.Command {
	f := &upFlags{}
	command := &cobra.Command{
		Use:   "up NAME|FILE",
		Short: "Reproduce a scenario, and leave its world running for kubectl and govc",
		Example: `  vrepro up NAME --dir lab --detach
  . lab/env
  kubectl get machines -A`,
		Args: exactArgs("NAME|FILE"),
		RunE: f.run,
	}
	f.dir, f.reals, f.kubeVersion = addDirFlag(command), addRealFlag(command), addKubeVersionFlag(command)
	f.incidents, f.backend = addIncidentsFlag(command), addBackendFlags(command)
	command.ValidArgsFunction = f.incidents.complete(catalogue.withScenario)
	flags := command.Flags()
	flags.StringVar(&f.arm, "arm", "", "play the arm of this name, or the first of this `KIND` (default reproduce)")
	flags.StringArrayVar(&f.settings, "set", nil, "replace a parameter, as `NAME=VALUE` (repeatable)")
	flags.Uint64Var(&f.seed, "seed", 0, "decides the order of steps and every generated name (default the scenario's own, or 1)")
	flags.BoolVar(&f.healthy, "healthy", false, "stop before the trigger")
	flags.BoolVar(&f.scripts, "allow-scripts", false, "let a scenario file run its script steps")
	flags.BoolVar(&f.detach, "detach", false, "return once the lab is ready, and leave it running")
	flags.BoolVar(&f.isChild, childFlag, false, "")
	_ = flags.MarkHidden(childFlag)
	return command
}

func (f *upFlags) options(nameOrFile string) (options lab.Options, err error) {
	params, err := parseSettings(f.settings)
	if err != nil {
		return options, err
	}
	options = lab.Options{Healthy: f.healthy, Run: scenarios.RunOptions{Seed: f.seed, AllowScripts: f.scripts, Govc: govcCommandLine()}}
	own, err := f.incidents.load()
	if err != nil {
		return options, err
	}
	if options.Scenario, err = own.scenario(nameOrFile, params); err != nil {
		return options, err
	}
	if options.Run.OtherDetectors, err = own.detectors(); err != nil {
		return options, err
	}
	if options.Variables, err = own.variables(); err != nil {
		return options, err
	}
	if options.Run.Real, err = f.reals(true); err != nil {
		return options, err
	}
	if options.Pool.KubeVersion, err = f.kubeVersion(); err != nil {
		return options, err
	}
	if options.Arm, err = f.chooseArm(options.Scenario.Arms); err != nil {
		return options, err
	}
	if err := cmp.Or(f.backend.Check(1), f.backend.CheckArm(options.Scenario, options.Arm, options.Run.Real)); err != nil {
		return options, err
	}
	if f.healthy {
		return options, options.Scenario.CheckComponents(options.Arm, options.Run.Real)
	}
	if reason := options.Scenario.WhyNotRun(options.Arm, options.Run.Real); reason != "" {
		return options, fmt.Errorf("the arm %s cannot be run with --real: %s; choose another with --arm, or pass --healthy", options.Arm, reason)
	}
	return options, options.Scenario.CheckScripts(options.Arm, f.scripts)
}

func (f *upFlags) chooseArm(arms []scenarios.Arm) (string, error) {
	wanted := cmp.Or(f.arm, "reproduce")
	if slices.ContainsFunc(arms, func(arm scenarios.Arm) bool { return arm.Name == wanted }) {
		return wanted, nil
	}
	var choices []string
	for _, arm := range arms {
		if arm.Kind == wanted {
			return arm.Name, nil
		}
		choices = append(choices, arm.Name, arm.Kind)
	}
	if f.arm == "" && f.healthy {
		return arms[0].Name, nil
	}
	return "", fmt.Errorf("--arm: %w", suggest.Unknown("arm", wanted, choices))
}

func (f *upFlags) run(command *cobra.Command, arguments []string) (err error) {
	options, err := interruptible(command.Context(), func() (lab.Options, error) { return f.options(arguments[0]) })
	if err != nil {
		return err
	}
	if !command.Flags().Changed("seed") {
		options.Run.Seed = options.Scenario.Seed()
	}
	dir, err := f.dir()
	if err != nil {
		return err
	}
	if f.detach {
		return detach(command, arguments)
	}
	if f.isChild {
		syscall.CloseOnExec(readyFD)
	}
	ctx, out := command.Context(), command.OutOrStdout()
	options.Pool.Progress = command.ErrOrStderr()
	options.Pool = f.backend.Configure(options.Pool)
	running, err := lab.Claim(dir, options)
	if err != nil {
		return err
	}
	var broken error
	defer func() {
		if closeErr := running.Close(broken); err == nil {
			err = harnessError(closeErr)
		}
	}()
	if err := running.Start(ctx); errors.Is(err, sim.ErrBackendRefused) {
		return exitError{Status: exitUsage, Cause: err}
	} else if err != nil {
		return harnessError(f.backend.StartError(err))
	}
	if running.Result != nil && !running.Result.Passed {
		fmt.Fprintln(out, running.Result)
		return exitError{Status: exitFailed}
	}
	welcome(out, dir, options, running.Result)
	if f.isChild {
		if err := letParentGo(dir.Path(lab.LogFile)); err != nil {
			return harnessError(err)
		}
	} else {
		fmt.Fprintln(options.Pool.Progress, "\nThe lab runs until you press Ctrl-C. Use it from another terminal.")
	}
	if err := running.Serve(ctx); ctx.Err() == nil {
		broken = err
		return harnessError(errors.Join(errors.New("the lab has stopped"), err))
	}
	return nil
}

func welcome(w io.Writer, dir lab.Dir, options lab.Options, result *scenarios.Result) {
	scenario := options.Scenario
	switch {
	case result == nil:
		fmt.Fprintf(w, "\nThe world of %s is healthy.\n", scenario.Name)
		paragraph(w, "Trigger", scenario.Trigger)
	case result.Kind == "reproduce":
		tellStory(w, scenario, []scenarios.Result{*result})
	default:
		fmt.Fprintf(w, "\nThe world of %s is where its %s arm %q ends.\n", scenario.Name, result.Kind, result.Arm)
	}
	fmt.Fprintf(w, "\nTry:\n  . %s\n", shell.Join(dir.Path("env")))
	for _, command := range scenario.Try {
		fmt.Fprintln(w, "  "+command)
	}
	fmt.Fprint(w, `  vrepro status       # is it cured?
  vrepro advance 30m  # give a remedy time to work
  vrepro reset        # start again from here
  vrepro down
`)
}
