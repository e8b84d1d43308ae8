package controllermanager

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/nodelifecycle"
)

const (
	// wallGrace is the end of the grace period, which is spent on the wall clock. It allows several renewals to be late.
	wallGrace      = 8 * time.Second
	wallRenewEvery = time.Second
	// longestToleration is the longest that the real eviction controller is waited for.
	longestToleration = 30 * time.Second
)

// WallClockFlags shorten a binary's timers.
func WallClockFlags() []string {
	return []string{
		"--node-monitor-grace-period=" + wallGrace.String(), "--node-monitor-period=500ms", "--node-eviction-rate=10",
		// A throttled controller would look idle.
		"--kube-api-qps=1000", "--kube-api-burst=1000",
	}
}

// StartOnWallClock is Start for a binary. It renews outside the scheduler, which may be busy for longer than the
// grace period.
func StartOnWallClock(env *component.Env) {
	nodelifecycle.StartEviction(env, longestToleration)
	var alive atomic.Pointer[[]metav1.OwnerReference]
	alive.Store(new([]metav1.OwnerReference))
	c := env.Controller("node-leases", reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) {
		alive.Store(new(nodesThat(env, func(node string) bool { return !silent(env, node) })))
		return reconcile.Result{}, nil
	}))
	component.Watch(c, env.Client, func(*corev1.Node) []client.ObjectKey { return []client.ObjectKey{everyNode()} })
	env.OnHeartbeat(func(node string) {
		c.Enqueue(everyNode())
		c.AddAfter(reconcile.Request{NamespacedName: client.ObjectKey{Name: node}}, gracePeriod-wallGrace)
	})

	plane := env.Cluster.Mirror.Plane()
	running, stop := context.WithCancel(plane.Alive())
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for ticks := time.Tick(wallRenewEvery); ; {
			select {
			case <-running.Done():
				return
			case <-ticks:
			}
			// A renewal that is under way is not cancelled, because it could then arrive in the plane's next world.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(running), wallGrace)
			renew(ctx, plane.Client, *alive.Load(), time.Now())
			cancel()
		}
	})
	env.OnStop(func() {
		stop()
		renewing.Wait()
	})
}

// silent reports whether the node has used up the virtual part of its grace period.
func silent(env *component.Env, node string) bool {
	return env.Since(env.LastHeartbeat(node)) >= gracePeriod-wallGrace
}
