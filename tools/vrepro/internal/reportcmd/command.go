// Package reportcmd is `vrepro report`.
package reportcmd

import "github.com/spf13/cobra"

// Command returns the command.
func Command() *cobra.Command { return &cobra.Command{Use: "report"} }
