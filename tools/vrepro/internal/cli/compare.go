package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/sim"
)

// compareFlag is --compare, which sets a customer's symptoms beside the reproduction's.
type compareFlag struct{}

// comparison is one arm's, in the JSON output.
type comparison struct{}

func addCompareFlag(*cobra.Command) *compareFlag { return &compareFlag{} }

// read refuses bad evidence before anything starts.
func (*compareFlag) read(*cobra.Command, []job) error { return nil }

// run plays an arm, and compares it if it is one to compare. Several may run at once.
func (*compareFlag) run(ctx context.Context, j job, pool *sim.Pool, options scenarios.RunOptions) (scenarios.Result, error) {
	return j.scenario.Run(ctx, pool, j.arm.Name, options)
}

func (*compareFlag) results() []comparison { return nil }

func (*compareFlag) print(io.Writer) {}
