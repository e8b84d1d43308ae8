package component

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// SeesOwnWrites puts off each reconcile of an object until the cache shows what earlier ones have written: of the
// prototypes' kinds, or of all kinds if none is given. It stands for Kubernetes' expectations, and for Cluster API's
// consistency store. A controller that names its children at random needs it, or a lagging cache has it create more.
func (c *Controller) SeesOwnWrites(prototypes ...client.Object) *Controller {
	next := *c.reconciler
	*c.reconciler = reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		if c.env.Client.Behind(prototypes...) {
			return reconcile.Result{RequeueAfter: time.Second}, nil
		}
		return next.Reconcile(ctx, request)
	})
	return c
}

// relist fills the caches of a process that starts. A static one shares its name with those of other clusters.
func (e *Env) relist() {
	for _, cluster := range append([]*Cluster{e.Management()}, e.Workloads()...) {
		if cluster == e.Cluster || !e.component.Static {
			e.Link(cluster).Relist()
		}
	}
}
