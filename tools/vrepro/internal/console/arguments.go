package console

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// Arguments wants exactly the named arguments.
func Arguments(names ...string) cobra.PositionalArgs {
	return func(command *cobra.Command, arguments []string) error {
		if len(arguments) != len(names) {
			return fmt.Errorf("usage: %s %s", command.CommandPath(), strings.Join(names, " "))
		}
		return nil
	}
}

// ParseSettings reads the values of --set.
func ParseSettings(settings []string) (map[string]string, error) {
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

// NamesOrFiles completes an argument with the names. The shell offers files when none of them fits.
func NamesOrFiles(names []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveDefault
	}
}
