// Package realflag is the flag --real.
package realflag

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/vrepro/vrepro/sim"
)

// Add offers the flag, and returns what reads its value.
func Add(command *cobra.Command) func() ([]sim.Real, error) {
	arguments := command.Flags().StringArray("real", nil, "run a real program in place of a fake, as `COMPONENT[=DIR|BINARY|DESCRIPTOR.yaml]` (repeatable)")
	return func() ([]sim.Real, error) {
		reals, err := sim.LoadReal(*arguments...)
		if err != nil {
			return nil, fmt.Errorf("--real: %w", err)
		}
		return reals, nil
	}
}
