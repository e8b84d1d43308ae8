package kubebuilder

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

// syncPeriod is controller-runtime's, without its jitter.
const syncPeriod = 10 * time.Hour

// informer tells handlers of the changes to one kind, as the component's view takes them in.
type informer struct {
	synced
	env       *component.Env
	kind      schema.GroupVersionKind
	prototype client.Object
}

// synced is what has nothing to wait for.
type synced struct{}

func (synced) HasSynced() bool                            { return true }
func (s synced) HasSyncedChecker() toolscache.DoneChecker { return s }
func (synced) Name() string                               { return "the world's cache" }

func (synced) Done() <-chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}

func (informer) IsStopped() bool { return false }

func (informer) AddIndexers(toolscache.Indexers) error {
	return unsupported("an index that is not added with IndexField")
}

func (informer) RemoveEventHandler(toolscache.ResourceEventHandlerRegistration) error {
	return unsupported("removing an event handler")
}

func (i informer) AddEventHandler(handler toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandlerWithResyncPeriod(handler, syncPeriod)
}

func (i informer) AddEventHandlerWithOptions(handler toolscache.ResourceEventHandler, options toolscache.HandlerOptions) (toolscache.ResourceEventHandlerRegistration, error) {
	if options.ResyncPeriod == nil {
		return i.AddEventHandler(handler)
	}
	return i.AddEventHandlerWithResyncPeriod(handler, *options.ResyncPeriod)
}

func (i informer) AddEventHandlerWithResyncPeriod(handler toolscache.ResourceEventHandler, period time.Duration) (toolscache.ResourceEventHandlerRegistration, error) {
	l := &listener{informer: i, handler: handler, last: map[client.ObjectKey]client.Object{}}
	view, kind := i.env.Client.Mirror(), i.kind.GroupKind()
	list := func(initial bool) {
		for _, record := range view.Records(kind) {
			l.note(notice{record: record, initial: initial})
		}
	}
	list(true)
	i.env.OnStop(view.Observe(func(change kube.Change) {
		if change.Latest().Kind().GroupKind() == kind {
			l.note(notice{record: change.Latest(), gone: change.New == nil})
		}
	}))
	i.env.Go("resync", func(ctx context.Context) {
		for period > 0 && i.env.Sleep(ctx, period) == nil {
			list(false)
		}
	})
	return synced{}, nil
}

// listener calls one handler in steps of its own, so that a handler may read, and its panic names the right component.
type listener struct {
	informer
	handler toolscache.ResourceEventHandler
	pending []notice
	// last is each object as the handler last saw it.
	last map[client.ObjectKey]client.Object
}

type notice struct {
	record        *kube.Record
	initial, gone bool
}

func (l *listener) note(n notice) {
	if l.pending = append(l.pending, n); len(l.pending) > 1 {
		return
	}
	l.env.Go("watch of "+l.kind.Kind, func(ctx context.Context) {
		for ; len(l.pending) > 0; l.pending = l.pending[1:] {
			if err := l.tell(ctx, l.pending[0]); client.IgnoreNotFound(err) != nil {
				l.env.Log.Error(err, "Failed to watch", "type", l.kind.Kind)
			}
		}
	})
}

func (l *listener) tell(ctx context.Context, n notice) error {
	key := client.ObjectKeyFromObject(n.record.Object)
	before, known := l.last[key]
	if n.gone {
		if delete(l.last, key); known {
			l.handler.OnDelete(before)
		}
		return nil
	}
	generic := &unstructured.Unstructured{}
	if generic.SetGroupVersionKind(l.kind); n.record.Kind() == l.kind {
		generic.Object = runtime.DeepCopyJSON(n.record.Fields)
		generic.SetResourceVersion(n.record.Object.GetResourceVersion())
	} else if err := l.env.Client.Get(ctx, key, generic); err != nil {
		return err
	}
	object := l.prototype.DeepCopyObject().(client.Object)
	if err := fill(object, generic); err != nil {
		return err
	}
	if l.last[key] = object; known {
		l.handler.OnUpdate(before, object)
	} else {
		l.handler.OnAdd(object, n.initial)
	}
	return nil
}
