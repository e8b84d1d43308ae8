package kubebuilder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/workqueue"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/vrepro/vrepro/internal/sim/engine"
)

// controller does the work of one that controller-runtime has built, in place of its goroutines.
type controller struct {
	manager *manager
	built   ctrlcontroller.Controller
	name    string
	limiter workqueue.TypedRateLimiter[reconcile.Request]
	log     func(*reconcile.Request) logr.Logger
	timeout time.Duration
	// waiting are the sources that Watch has been given. They collect there, because built is never started.
	waiting *[]source.Source

	queue *engine.Queue
	added []addition
}

// field points into controller-runtime's controller, whose type is internal. If there is no such field it sets err.
func field[T any](built ctrlcontroller.Controller, name string, err *error) *T {
	if value := reflect.Indirect(reflect.ValueOf(built)); value.Kind() == reflect.Struct {
		if f := value.FieldByName(name); f.CanAddr() && f.Type() == reflect.TypeFor[T]() {
			return (*T)(f.Addr().UnsafePointer())
		}
	}
	*err = fmt.Errorf("%T has no %s; use controller-runtime's own controller, in the version that vrepro requires", built, name)
	return new(T)
}

func (m *manager) adopt(built ctrlcontroller.Controller) (_ *controller, err error) {
	timeout := field[time.Duration](built, "ReconciliationTimeout", &err)
	c := &controller{
		manager: m, built: built, timeout: *timeout,
		name:    *field[string](built, "Name", &err),
		limiter: *field[workqueue.TypedRateLimiter[reconcile.Request]](built, "RateLimiter", &err),
		log:     *field[func(*reconcile.Request) logr.Logger](built, "LogConstructor", &err),
		waiting: field[[]source.Source](built, "startWatches", &err),
	}
	workers := *field[int](built, "MaxConcurrentReconciles", &err)
	if err != nil {
		return nil, err
	}
	*timeout = 0 // It would go by the wall clock.
	c.queue = m.env.ControllerWith(c.name, c, engine.QueueOptions{Workers: workers}).Queue
	return c, nil
}

// startSources starts one after another. Each registers on a goroutine of its own, while the engine waits here.
func (c *controller) startSources() error {
	sources := *c.waiting
	*c.waiting = nil
	for _, s := range sources {
		if strings.HasPrefix(reflect.TypeOf(s).String(), "*source.channel[") {
			return unsupported("a channel source")
		}
		if err := s.Start(c.manager.life, workQueue{controller: c}); err != nil {
			return err
		}
		if syncing, ok := s.(source.SyncingSource); ok {
			ctx, cancel := context.WithTimeout(c.manager.life, time.Minute)
			err := syncing.WaitForSync(ctx)
			if cancel(); err != nil {
				return err
			}
		}
		if err := c.manager.cache.failure; err != nil {
			c.manager.cache.failure = nil
			return fmt.Errorf("%s cannot watch a kind; %w", c.name, err)
		}
	}
	return nil
}

// Reconcile requeues by itself, because the rate limiter is the controller's own.
func (c *controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	env, log := c.manager.env, c.log(&request)
	if c.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = env.WithTimeout(ctx, c.timeout)
		defer cancel()
	}
	result, err := c.built.Reconcile(logr.NewContext(ctx, log), request)
	if c.manager.life.Err() != nil {
		return result, err
	}
	if err = errors.Join(err, c.manager.startSources()); err != nil {
		log.Error(err, "Reconciler error")
	}
	//nolint:staticcheck // Reconcilers that users bring may still set Requeue.
	retry := err != nil || result.RequeueAfter <= 0 && result.Requeue
	switch {
	case errors.Is(err, reconcile.TerminalError(nil)):
	case retry:
		c.queue.AddAfter(request, c.limiter.When(request))
	default:
		c.limiter.Forget(request)
		return reconcile.Result{RequeueAfter: result.RequeueAfter}, nil
	}
	return reconcile.Result{}, nil
}

type addition struct {
	request reconcile.Request
	after   time.Duration
}

// workQueue is the side of a controller's queue that event handlers use. Nothing may take from it.
type workQueue struct {
	workqueue.TypedInterface[reconcile.Request]
	*controller
}

func (q workQueue) Add(request reconcile.Request) { q.AddAfter(request, 0) }
func (q workQueue) AddRateLimited(request reconcile.Request) {
	q.AddAfter(request, q.limiter.When(request))
}
func (q workQueue) Forget(request reconcile.Request)          { q.limiter.Forget(request) }
func (q workQueue) NumRequeues(request reconcile.Request) int { return q.limiter.NumRequeues(request) }

// AddAfter passes requests on in sorted batches, because handlers draw them from maps.
func (q workQueue) AddAfter(request reconcile.Request, after time.Duration) {
	if q.added = append(q.added, addition{request, after}); len(q.added) > 1 {
		return
	}
	q.manager.env.Go("queue of "+q.name, func(context.Context) {
		slices.SortFunc(q.added, func(a, b addition) int {
			return cmp.Or(cmp.Compare(a.request.String(), b.request.String()), cmp.Compare(a.after, b.after))
		})
		for _, a := range q.added {
			if a.after > 0 {
				q.queue.AddAfter(a.request, a.after)
			} else {
				q.queue.Add(a.request)
			}
		}
		q.added = nil
	})
}
