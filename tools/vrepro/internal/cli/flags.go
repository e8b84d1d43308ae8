package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cmp"
	"os"

	"github.com/vrepro/vrepro/internal/binaries"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/sim/real"
	"github.com/vrepro/vrepro/tools/vrepro/internal/report"
)

// exactArgs wants exactly the named arguments.
func exactArgs(names ...string) cobra.PositionalArgs {
	return func(command *cobra.Command, arguments []string) error {
		if len(arguments) != len(names) {
			return fmt.Errorf("usage: %s %s", command.CommandPath(), strings.Join(names, " "))
		}
		return nil
	}
}

// parseSettings reads the values of --set.
func parseSettings(settings []string) (map[string]string, error) {
	params := map[string]string{}
	for _, setting := range settings {
		name, value, ok := strings.Cut(setting, "=")
		if !ok {
			return nil, fmt.Errorf("--set needs NAME=VALUE, not %q", setting)
		}
		params[name] = value
	}
	return params, nil
}

func addShardFlag(command *cobra.Command, shard *report.Shard) {
	command.Flags().Var(shard, "shard", "do only part `I/N` of the work; I runs from 1 to N, or from 0 to N-1")
}

// flagValues returns what the command line gave a flag, which may be a repeated one.
func flagValues(flag *pflag.Flag) []string {
	if !flag.Changed {
		return nil
	}
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

// flagArguments repeats those of the flags that were given.
func flagArguments(command *cobra.Command, names ...string) (arguments []string) {
	for _, name := range names {
		for _, value := range flagValues(command.Flag(name)) {
			arguments = append(arguments, "--"+name, value)
		}
	}
	return arguments
}

const kubeVersionFlag = "kube-version"

// addKubeVersionFlag returns a function that gives the minor version that was asked for, if any. It refuses one that cannot be had.
func addKubeVersionFlag(command *cobra.Command) func() (string, error) {
	versions := binaries.KubeVersions()
	given := command.Flags().String(kubeVersionFlag, "", fmt.Sprintf("the API servers' `VERSION`: %s (default $%s, else %s)",
		strings.Join(versions, ", "), binaries.KubeVersionVariable, binaries.DefaultKubeVersion()))
	_ = command.RegisterFlagCompletionFunc(kubeVersionFlag, cobra.FixedCompletions(versions, cobra.ShellCompDirectiveNoFileComp))
	return func() (string, error) {
		minor, err := binaries.ParseKubeVersion(cmp.Or(*given, os.Getenv(binaries.KubeVersionVariable)))
		if err != nil {
			return "", fmt.Errorf("--%s or %s: %w", kubeVersionFlag, binaries.KubeVersionVariable, err)
		}
		return minor, nil
	}
}

// addRealFlag offers --real, and returns a function that reads its value.
func addRealFlag(command *cobra.Command) func(armChosen bool) ([]sim.Real, error) {
	arguments := command.Flags().StringArray("real", nil, "run a real program in place of a fake, as `COMPONENT[=DIR|BINARY|DESCRIPTOR.yaml]` (repeatable)")
	return func(armChosen bool) ([]sim.Real, error) {
		reals, err := real.Load(*arguments...)
		if err != nil {
			return nil, fmt.Errorf("--real: %w", err)
		}
		for i := range reals {
			// A user's own build may be of any release, and a built-in is not.
			reals[i].AnyRelease = armChosen && strings.Contains(reals[i].Argument, "=")
		}
		return reals, nil
	}
}
