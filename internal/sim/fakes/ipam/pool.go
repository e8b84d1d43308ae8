package ipam

import (
	"context"
	"fmt"
	"time"

	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/fixtures/api/ippool"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/engine"
)

func startPools(env *component.Env) {
	reconciler := component.Reconciling(env.Client, func(_ context.Context, pool *ippool.InClusterIPPool) (reconcile.Result, error) {
		return reconcile.Result{}, reconcilePool(env, pool, addressesInUse(env, pool))
	})
	c := env.ControllerWith("inclusterippool", reconciler, engine.QueueOptions{FirstRetry: time.Second})
	component.WatchChanges[ippool.InClusterIPPool](c, component.IntentChanged, component.Itself)
	component.Watch(c, env.Client, func(address *ipamv1.IPAddress) []client.ObjectKey {
		return []client.ObjectKey{{Namespace: address.Namespace, Name: address.Spec.PoolRef.Name}}
	})
}

func reconcilePool(env *component.Env, pool *ippool.InClusterIPPool, inUse []string) error {
	if pool.DeletionTimestamp != nil {
		if len(inUse) == 0 || env.Chooses("deleted-pool", "at-once") {
			controllerutil.RemoveFinalizer(pool, ippool.ProtectPoolFinalizer)
		}
		return nil
	}
	controllerutil.AddFinalizer(pool, ippool.ProtectPoolFinalizer)
	all, free, err := capacity(pool.Spec, inUse)
	if err != nil {
		return fmt.Errorf("failed to build ip set from pool spec: %w", err)
	}
	total, used := all.size(), len(inUse)
	// Upstream's count of free addresses ignores that some in use may be out of range.
	pool.Status.Addresses = &ippool.AddressCounts{Total: total, Used: used, Free: total - used, OutOfRange: used - (total - free.size())}
	return nil
}
