package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/vrepro/vrepro/internal/suggest"
	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/fix"
)

// fixRun is one run of the command.
type fixRun struct {
	*cobra.Command
	source *sourceFlags
	output *formatFlag
	// interactive reports whether a person is at the input.
	interactive func(io.Reader) bool

	options         fix.Options
	apply, yes      bool
	from            []string
	undo, backupDir string
	timeout         time.Duration
}

// fixCommand returns vrepro fix.
func fixCommand() *cobra.Command { return newFixCommand(isTerminal) }

func newFixCommand(interactive func(io.Reader) bool) *cobra.Command {
	in := &fixRun{interactive: interactive, Command: &cobra.Command{
		Use:   "fix NAME",
		Short: "Plan the repair of an incident, apply it, write it as a runbook, or undo it",
		Long: "Print the plan for repairing an incident. Only --apply and --undo change anything.\n" +
			"Only the clusters that a flag names are used. vCenter comes from the GOVC_* variables.\n\nThe built-in fixes are:\n  " + strings.Join(fix.Names(), "\n  "),
		Example: `  vrepro fix NAME --kubeconfig supervisor.kubeconfig
  vrepro fix NAME --kubeconfig supervisor.kubeconfig --choose CHOICE=VALUE --apply
  vrepro fix NAME --from bundle.tar.gz > runbook.sh
  vrepro fix --undo BACKUP`,
	}}
	flags := in.Flags()
	flags.StringVar(&in.options.Cluster, "cluster", "", "the `NAMESPACE/NAME` to repair, when several are affected")
	flags.BoolVar(&in.apply, "apply", false, "carry the plan out, or resume an unfinished run")
	flags.BoolVarP(&in.yes, "yes", "y", false, "do not ask for confirmation")
	flags.BoolVar(&in.options.Force, "force", false, "let a fix that only restarts a controller start on a suspected verdict")
	in.addChoiceFlags()
	flags.StringVar(&in.backupDir, "backup-dir", "", "the `DIR` in which backup folders are made and looked for (default under $XDG_STATE_HOME/vrepro)")
	flags.DurationVar(&in.timeout, "timeout", 0, "how long each wait for recovery may take (each fix has its default)")
	flags.StringArrayVar(&in.from, "from", nil, "write a runbook from the evidence at `PATH`, which may be - and may be repeated")
	flags.StringVar(&in.undo, "undo", "", "restore what the run with this `BACKUP` folder changed")
	in.source, in.output = addSourceFlags(in.Command), addFormatFlag(in.Command, "markdown")
	in.source.OnlyNamed = true
	flags.Lookup("kubeconfig").Usage = "kubeconfig `file` of the management cluster or Supervisor; give this or --context"
	flags.Lookup("namespace").Hidden, flags.Lookup("all-namespaces").Hidden = true, true
	in.ValidArgsFunction = in.source.incidents.complete(catalogue.withFix)
	in.RunE = func(_ *cobra.Command, arguments []string) error { return in.run(arguments) }
	return in.Command
}

// addChoiceFlags gives each choice of a built-in fix a flag of its own.
func (in *fixRun) addChoiceFlags() {
	in.options.Choices = map[string]string{}
	in.Flags().Func("choose", "give one of the fix's choices, as `NAME=VALUE` (repeatable)", func(text string) error {
		name, value, ok := strings.Cut(text, "=")
		if in.options.Choices[name] = value; !ok {
			return errors.New("write NAME=VALUE")
		}
		return nil
	})
	for _, choice := range fix.Choices() {
		if flag := in.Flags().Lookup(choice.Name); flag != nil {
			flag.Usage += "; " + choice.Fix + ": " + choice.About
			continue
		}
		in.Flags().Func(choice.Name, fmt.Sprintf("short for --choose %s=`%s`; %s: %s", choice.Name, choice.Value, choice.Fix, choice.About), func(value string) error {
			in.options.Choices[choice.Name] = value
			return nil
		})
	}
}

// load returns the named fix, which may be the user's own.
func (in *fixRun) load(arguments []string) (*fix.Fix, error) {
	if _, err := in.source.Rules(); err != nil {
		return nil, err
	}
	names := in.source.own.withFix()
	if len(arguments) != 1 {
		return nil, fmt.Errorf("name one fix: %s", strings.Join(names, ", "))
	}
	name := arguments[0]
	if own, ok := in.source.own.find(name); ok {
		return own.fix()
	}
	if workaround := detect.Workaround(name); workaround != "" && !slices.Contains(names, name) {
		return nil, fmt.Errorf("%s has no automatic fix. The workaround: %s", name, workaround)
	}
	if err := suggest.Check("fix", name, names); err != nil {
		return nil, err
	}
	return fix.BuiltIn(name)
}

func (in *fixRun) run(arguments []string) error {
	switch {
	case in.timeout < 0:
		return errors.New("--timeout must not be negative")
	case in.Flags().Changed("namespace"):
		return errors.New("a fix reads every namespace, to know what else it affects: choose the cluster with --cluster")
	case in.apply && in.Flags().Changed("now"):
		return errors.New("--apply cannot be combined with --now: it goes by the site as it is")
	case in.output.String() == "markdown" && len(in.from) == 0:
		return errors.New("-o markdown is for the runbook of --from")
	case in.Flags().Changed("undo"):
		if len(arguments)+len(in.options.Choices) > 0 || in.undo == "" {
			return errors.New("usage: vrepro fix --undo BACKUP, with no NAME and no choice")
		}
		if err := in.refuse("undo", "apply", "from", "cluster", "force", "backup-dir"); err != nil {
			return err
		}
		return in.runUndo()
	}
	maps.DeleteFunc(in.options.Choices, func(_, value string) bool { return value == "" })
	f, err := in.load(arguments)
	if err != nil {
		return err
	}
	if len(in.from) == 0 {
		return in.runLive(f)
	}
	if err := in.refuse("from", "apply", "kubeconfig", "workload-kubeconfig", "backup-dir", "timeout"); err != nil {
		return err
	}
	return in.runRunbook(f)
}

func (in *fixRun) refuse(mode string, others ...string) error {
	for _, other := range others {
		if in.Flags().Changed(other) {
			return fmt.Errorf("--%s cannot be combined with --%s", mode, other)
		}
	}
	return nil
}

// fixFailed gives an error its exit status: a wrong choice is bad usage, and the rest are failures.
func fixFailed(err error) error {
	if _, usage := errors.AsType[fix.ChoiceError](err); usage || err == nil {
		return err
	}
	return exitError{Status: exitFailed, Cause: err}
}
