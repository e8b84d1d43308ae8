package component

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/engine"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/suggest"
)

// Controller is a work queue and what feeds it. Each watch starts with the objects that exist.
type Controller struct {
	*engine.Queue
	env        *Env
	reconciler *reconcile.Reconciler
	// again has the objects whose running reconcile has called Again.
	again map[client.ObjectKey]client.Object
}

// Controller returns a controller with controller-runtime's defaults.
func (e *Env) Controller(name string, reconciler reconcile.Reconciler) *Controller {
	return e.ControllerWith(name, reconciler, engine.QueueOptions{})
}

// ControllerWith returns a controller with its own worker count or back-off.
func (e *Env) ControllerWith(name string, reconciler reconcile.Reconciler, options engine.QueueOptions) *Controller {
	if options.Log.GetSink() == nil {
		options.Log = e.Log
	}
	e.reconcilers[name] = append(e.reconcilers[name], &reconciler)
	c := &Controller{env: e, reconciler: &reconciler, again: map[client.ObjectKey]client.Object{}}
	c.Queue = e.NewQueue(name, reconcile.Func(c.reconcile), options)
	return c
}

// Again has the object that is being reconciled queued as the event of the reconcile's own write would: once the cache
// shows it. If the reconcile fails, its back-off decides instead.
func (c *Controller) Again(object client.Object) {
	c.again[client.ObjectKeyFromObject(object)] = object
}

func (c *Controller) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	defer delete(c.again, request.NamespacedName)
	result, err := (*c.reconciler).Reconcile(ctx, request)
	if object := c.again[request.NamespacedName]; object != nil && err == nil {
		if wait := c.env.Client.UntilCurrent(object); wait > 0 {
			c.AddAfter(request, wait)
		} else {
			c.Add(request)
		}
	}
	return result, err
}

// Retire makes the controllers of a name do nothing from now on.
func (e *Env) Retire(name string) error {
	for _, reconciler := range e.reconcilers[name] {
		*reconciler = reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) { return reconcile.Result{}, nil })
	}
	return suggest.Check(e.component.Name+" controller", name, e.ControllerNames())
}

// Reconciling adapts a function of one object. It is not called for an object that is gone. What it changes in
// the object is saved afterwards, even if it fails, so it must not yield.
func Reconciling[T any, P kube.Object[T]](c *kube.Client, f func(context.Context, P) (reconcile.Result, error)) reconcile.Reconciler {
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		object := kube.Find[T, P](c, request.Namespace, request.Name)
		if object == nil {
			return reconcile.Result{}, nil
		}
		result, err := f(ctx, object)
		if saveErr := c.Save(ctx, object); err == nil {
			err = saveErr
		}
		return result, err
	})
}

// Mapper names the objects to reconcile when another changes. It sees the old state and the new. It must not
// change the object, write or yield.
type Mapper[P client.Object] func(P) []client.ObjectKey

// Watch feeds the controller from objects of type T in any cluster.
func Watch[T any, P kube.Object[T]](c *Controller, in *kube.Client, mapper Mapper[P]) {
	c.WatchKind(in, in.KindOf(P(new(T))).GroupKind(), func(object client.Object) []client.ObjectKey { return mapper(object.(P)) })
}

// WatchKind is Watch for a kind that is known only at run time.
func (c *Controller) WatchKind(in *kube.Client, kind schema.GroupKind, mapper Mapper[client.Object]) *Controller {
	enqueue := func(r *kube.Record) {
		if r != nil {
			c.Enqueue(mapper(r.Object)...)
		}
	}
	for _, r := range in.Mirror().Records(kind) {
		enqueue(r)
	}
	c.env.OnStop(in.Mirror().Observe(func(change kube.Change) {
		if change.Latest().Kind().GroupKind() == kind {
			enqueue(change.Old)
			enqueue(change.New)
		}
	}))
	return c
}

// Enqueue queues the objects.
func (c *Controller) Enqueue(keys ...client.ObjectKey) {
	for _, key := range keys {
		c.Add(reconcile.Request{NamespacedName: key})
	}
}

// For reconciles each object of the prototype's kind when it changes or goes.
func (c *Controller) For(prototype client.Object) *Controller {
	return c.WatchKind(c.env.Client, c.env.Client.KindOf(prototype).GroupKind(), func(object client.Object) []client.ObjectKey {
		return []client.ObjectKey{client.ObjectKeyFromObject(object)}
	})
}

// Owns reconciles the owners of kind ownerKind when an object of the prototype's kind changes or goes.
func (c *Controller) Owns(prototype client.Object, ownerKind string) *Controller {
	return c.WatchKind(c.env.Client, c.env.Client.KindOf(prototype).GroupKind(), Owners(ownerKind))
}

// Owners maps an object to its owners of one kind, in its own namespace.
func Owners(kind string) Mapper[client.Object] {
	return func(object client.Object) (keys []client.ObjectKey) {
		for _, owner := range object.GetOwnerReferences() {
			if owner.Kind == kind {
				keys = append(keys, client.ObjectKey{Namespace: object.GetNamespace(), Name: owner.Name})
			}
		}
		return keys
	}
}

// Keys returns the objects' keys.
func Keys[P client.Object](objects []P) []client.ObjectKey {
	keys := make([]client.ObjectKey, len(objects))
	for i, object := range objects {
		keys[i] = client.ObjectKeyFromObject(object)
	}
	return keys
}

// Resync reconciles every object of the prototype's kind once in each period, as an informer's resync does.
func (c *Controller) Resync(prototype client.Object, period time.Duration) *Controller {
	kind := c.env.Client.KindOf(prototype).GroupKind()
	c.env.Go("resync", func(ctx context.Context) {
		for c.env.Sleep(ctx, period) == nil {
			for _, r := range c.env.Client.Mirror().Records(kind) {
				c.Enqueue(client.ObjectKeyFromObject(r.Object))
			}
		}
	})
	return c
}
