// Package cli is the vrepro command.
package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/vrepro/vrepro/tools/vrepro/internal/console"
	"github.com/vrepro/vrepro/tools/vrepro/internal/govc"
	"github.com/vrepro/vrepro/tools/vrepro/internal/labcmd"
)

// Run runs a command line, and returns its exit status.
func Run(ctx context.Context, arguments []string, streams console.Streams) int {
	root := &cobra.Command{
		Use:   "vrepro",
		Short: "Reproduce Kubernetes-on-vSphere failures, and prove a detector and a fix against each",
		Long: `vrepro reproduces Kubernetes-on-vSphere failures with real API servers, a simulated vCenter and a virtual clock.

Exit status: 0 all held; 1 an expectation failed; 2 bad usage or input; 125 the harness could not run.`,
	}
	root.AddCommand(listCommand(), runCommand(), validateCommand(), doctorCommand(), govc.Command())
	root.AddCommand(labcmd.Commands()...)
	return console.Execute(ctx, root, arguments, streams)
}
