// Package cli is the vrepro command.
package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/vrepro/vrepro/tools/vrepro/internal/collectcmd"
	"github.com/vrepro/vrepro/tools/vrepro/internal/console"
	"github.com/vrepro/vrepro/tools/vrepro/internal/detectcmd"
	"github.com/vrepro/vrepro/tools/vrepro/internal/explorecmd"
	"github.com/vrepro/vrepro/tools/vrepro/internal/fixcmd"
	"github.com/vrepro/vrepro/tools/vrepro/internal/govc"
	"github.com/vrepro/vrepro/tools/vrepro/internal/labcmd"
	"github.com/vrepro/vrepro/tools/vrepro/internal/reportcmd"
	"github.com/vrepro/vrepro/tools/vrepro/internal/scaffoldcmd"
)

// Run runs a command line, and returns its exit status.
func Run(ctx context.Context, arguments []string, streams console.Streams) int {
	root := &cobra.Command{
		Use:   "vrepro",
		Short: "Reproduce Kubernetes-on-vSphere failures, and prove a detector and a fix against each",
		Long: `vrepro reproduces Kubernetes-on-vSphere failures with real API servers, a simulated vCenter and a virtual clock.

Its detectors and fixes also work on real clusters and on support bundles.

Exit status: 0 all held, or nothing found; 1 an expectation failed, or something was found or suspected; 2 bad usage
or input; 3 detect could decide nothing; 125 the harness could not run.`,
	}
	root.AddCommand(listCommand(), runCommand(), validateCommand(), newCommand(), doctorCommand(), versionCommand(), govc.Command())
	root.AddCommand(labcmd.Commands()...)
	root.AddCommand(detectcmd.Command(), collectcmd.Command(), fixcmd.Command())
	root.AddCommand(scaffoldcmd.Command(), reportcmd.Command())
	root.AddCommand(explorecmd.Commands()...)
	return console.Execute(ctx, root, arguments, streams)
}
