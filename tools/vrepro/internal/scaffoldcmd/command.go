// Package scaffoldcmd is `vrepro scaffold`.
package scaffoldcmd

import "github.com/spf13/cobra"

// Command returns the command.
func Command() *cobra.Command { return &cobra.Command{Use: "scaffold"} }
