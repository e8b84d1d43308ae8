package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/vrepro/vrepro/internal/version"
	"github.com/vrepro/vrepro/tools/vrepro/internal/console"
)

func versionCommand() *cobra.Command {
	command := &cobra.Command{Use: "version", Short: "Print the version that a run's artifacts record", Args: cobra.NoArgs}
	output := console.AddOutputFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		platform := runtime.GOOS + "/" + runtime.GOARCH
		if output.IsJSON() {
			return console.PrintJSON(command.OutOrStdout(), struct {
				console.Header
				Version  string `json:"version"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{console.NewHeader(), version.String(), runtime.Version(), platform})
		}
		fmt.Fprintf(command.OutOrStdout(), "vrepro %s (%s, %s)\n", version.String(), runtime.Version(), platform)
		return nil
	}
	return command
}
