package sim

import (
	"context"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	internal "github.com/vrepro/vrepro/internal/sim"
)

// A cluster is named Management, Workload, or by its "namespace/name".
const (
	// Management is the management cluster or Supervisor. It is empty in a plain world.
	Management = internal.Management
	// Workload is the first workload cluster.
	Workload = internal.Workload
)

// World is a running simulation. It is not safe for concurrent use, but its API servers and vCenter are.
type World internal.World

func (w *World) impl() *internal.World { return (*internal.World)(w) }

// Close ends the world, and gives its API servers back to the pool.
func (w *World) Close() { w.impl().Close() }

// Now returns the virtual time.
func (w *World) Now() time.Time { return w.impl().Now() }

// Advance moves the clock by d, and returns with the world idle.
func (w *World) Advance(ctx context.Context, d time.Duration) error { return w.impl().Advance(ctx, d) }

// AdvanceUntil moves the clock by at most limit. It asks done each time that the world is idle, and reports whether
// that stopped it. An error is the harness's own, and ends the world's use.
func (w *World) AdvanceUntil(ctx context.Context, limit time.Duration, done func() bool) (bool, error) {
	return w.impl().AdvanceUntil(ctx, limit, done)
}

// Client returns a client that sees a cluster as the components do: in virtual time, with reads that cost nothing.
// It knows the types of the controllers that have been added so far.
func (w *World) Client(cluster string) (client.Client, error) { return w.impl().TypedClient(cluster) }

// Config returns an outsider's access to a cluster. Call Publish before reading times through it. For a cluster on a
// Backend it lists only the world's objects.
func (w *World) Config(cluster string) (*rest.Config, error) { return w.impl().Config(cluster) }

// Publish makes the virtual present the real one for outsiders: what happened two virtual hours ago then looks two
// hours old through the API servers, their logs and vCenter. It returns the present as they now see it.
func (w *World) Publish(ctx context.Context) (time.Time, error) { return w.impl().Publish(ctx) }

// Scale adds nodes to a pool or to "control-plane", or removes them if by is negative. It does not wait.
func (w *World) Scale(ctx context.Context, cluster, pool string, by int32) error {
	return w.impl().Scale(ctx, cluster, pool, by)
}
