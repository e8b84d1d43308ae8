// Package backendflag is the flag --backend.
package backendflag

import (
	"github.com/spf13/cobra"

	"github.com/vrepro/vrepro/sim"
)

// Flag says where the management cluster runs.
type Flag struct{}

// Add offers the flag.
func Add(*cobra.Command) *Flag { return &Flag{} }

// Check refuses bad usage before anything starts.
func (*Flag) Check(_ []sim.Real, _ int) error { return nil }

// OneAtATime reports whether only one world can be open.
func (*Flag) OneAtATime() bool { return false }

// Configure adds the backend to a pool's options.
func (*Flag) Configure(options sim.PoolOptions) sim.PoolOptions { return options }

// StartError gives the error of sim.NewPool its exit status.
func (*Flag) StartError(err error) error { return err }
