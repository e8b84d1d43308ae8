package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// QueueOptions configure a Queue. The defaults are controller-runtime's, with Cluster API's worker count.
type QueueOptions struct {
	// Workers is how many reconciles may be under way. A yielded one keeps its worker. The default is 10.
	Workers int
	// FirstRetry and LastRetry bound the back-off after errors. The defaults are 5 ms and 1000 s.
	FirstRetry, LastRetry time.Duration
	// MinInterval is the least time between two reconciles of one request, so that changes arrive in batches.
	MinInterval time.Duration
	// Log receives reconcile errors, and is passed on in the context with the request's name.
	Log logr.Logger
}

// Queue feeds a reconciler as a client-go work queue does: a request is queued once however often it is added,
// and is never reconciled twice at the same time.
type Queue struct {
	process    *Process
	name       string
	reconciler reconcile.Reconciler
	options    QueueOptions
	backoff    workqueue.TypedRateLimiter[reconcile.Request]
	dirty      map[reconcile.Request]bool
	active     map[reconcile.Request]bool
	delayed    map[reconcile.Request]*timer
	// resting holds the requests that were reconciled less than MinInterval ago.
	resting map[reconcile.Request]bool
}

// NewQueue returns an empty queue for the reconciler.
func (p *Process) NewQueue(name string, reconciler reconcile.Reconciler, options QueueOptions) *Queue {
	options.Workers = cmp.Or(options.Workers, 10)
	return &Queue{
		process:    p,
		name:       name,
		reconciler: reconciler,
		options:    options,
		backoff: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](
			cmp.Or(options.FirstRetry, 5*time.Millisecond), cmp.Or(options.LastRetry, 1000*time.Second)),
		dirty:   map[reconcile.Request]bool{},
		active:  map[reconcile.Request]bool{},
		delayed: map[reconcile.Request]*timer{},
		resting: map[reconcile.Request]bool{},
	}
}

// Add queues the request.
func (q *Queue) Add(request reconcile.Request) {
	if q.dirty[request] {
		return
	}
	q.dirty[request] = true
	if !q.active[request] && !q.resting[request] {
		q.schedule(request)
	}
}

// AddAfter queues the request after d, unless it is already due sooner.
func (q *Queue) AddAfter(request reconcile.Request, d time.Duration) {
	pending := q.delayed[request]
	if pending.live() && !pending.at.After(q.process.Now().Add(d)) {
		return
	}
	pending.cancel()
	q.delayed[request] = q.process.newTimer(d, func() {
		delete(q.delayed, request)
		q.Add(request)
	})
}

func (q *Queue) hasFreeWorker() bool { return len(q.active) < q.options.Workers }

func (q *Queue) schedule(request reconcile.Request) {
	q.process.schedule(q, func(run context.Context) error {
		delete(q.dirty, request)
		q.active[request] = true
		return q.process.runStep(run, q.name+" "+request.String(), onNewGoroutine, func(ctx context.Context) {
			s := q.process.engine.running()
			s.controller, s.reconciles = q.name, true
			q.reconcile(ctx, request)
		})
	})
}

func (q *Queue) reconcile(ctx context.Context, request reconcile.Request) {
	log := q.options.Log.WithValues("controller", q.name, "namespace", request.Namespace, "name", request.Name)
	result, err := q.reconciler.Reconcile(logr.NewContext(ctx, log), request)
	if q.process.stopped {
		return
	}
	if err != nil {
		log.Error(err, "Reconciler error")
	}
	//nolint:staticcheck // Reconcilers that users bring may still set Requeue.
	retry := err == nil && result.RequeueAfter == 0 && result.Requeue
	switch {
	case retry, err != nil && !errors.Is(err, reconcile.TerminalError(nil)):
		q.AddAfter(request, q.backoff.When(request))
	case err == nil:
		q.backoff.Forget(request)
		if result.RequeueAfter > 0 {
			q.AddAfter(request, result.RequeueAfter)
		}
	}
	delete(q.active, request)
	q.rest(request)
}

func (q *Queue) rest(request reconcile.Request) {
	resume := func() {
		delete(q.resting, request)
		if q.dirty[request] {
			q.schedule(request)
		}
	}
	if q.options.MinInterval == 0 {
		resume()
		return
	}
	q.resting[request] = true
	q.process.newTimer(q.options.MinInterval, resume)
}
