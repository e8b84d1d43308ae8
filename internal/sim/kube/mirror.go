package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim/controlplane"
	"github.com/vrepro/vrepro/internal/sim/netfault"
	"github.com/vrepro/vrepro/internal/sim/recording"
)

// Change is one write. Old is nil for a creation, and New for a removal.
type Change struct {
	Old, New *Record
	// Actor is the client that wrote, or empty for an outsider.
	Actor string
	// Revision is etcd's. It is zero on a host cluster.
	Revision int64
}

// Latest returns New, or Old if the object is gone.
func (c Change) Latest() *Record { return cmp.Or(c.New, c.Old) }

// Options configure a Mirror.
type Options struct {
	Clock func() time.Time
	// After calls a function between steps, once a time has passed on the Clock.
	After func(time.Duration, func())
	// Offset is the time that outsiders see minus virtual time, in whole seconds.
	Offset time.Duration
	// StoredOffset is that of the mirror that Snapshot is from. It counts only on a host cluster.
	StoredOffset time.Duration
	// Snapshot is what the plane is reset to. The zero value empties it.
	Snapshot Snapshot
	// OnPending is called, on another goroutine, when there are changes to Drain.
	OnPending func()
	// Recording, if set, is the world's place among those that began as it did. Name tells its mirrors apart.
	Recording *recording.Cursor
	Name      string
}

// Mirror holds every object of the world that is on one plane.
type Mirror struct {
	*follower
	// link is set in the view that one component has.
	link *Link
	// live is set if it reads past the link's cache.
	live bool
}

// follower is what all views of a plane share.
type follower struct {
	plane *controlplane.Plane
	api   client.Client
	raw   *rest.RESTClient
	clock func() time.Time
	after func(time.Duration, func())
	stop  context.CancelFunc
	// offset is stored time minus virtual time, and shown is Offset. They differ only on a host cluster.
	offset, shown *atomic.Int64
	// watches and hostProxy are set on a host cluster.
	watches   *watches
	hostProxy *hostProxy
	replayer  *replayer

	store
	observers []*func(Change)
	links     map[string]*Link
	// actor is the client whose write is being taken in, and written is what it has changed.
	actor   string
	written []Change
	// replaced are the records that the step under way may have read, and that writes have replaced since.
	replaced []*Record
	// interrupted counts the steps that wait in the middle of their work. While there are any, replaced is kept.
	interrupted int
	// outage is what all links fail with, if it is set.
	outage error
	// addressed is the path of the last request. It counts only if the plane is shared.
	addressed string
	shared    bool
	// meeting is the condition that the request under way meets.
	meeting netfault.Condition
	// applied is the last etcd revision taken in, and rewrite the last that the mirror wrote itself.
	applied       int64
	rewrite       int64
	rewriteOffset time.Duration
	// failure is kept because a reconciler would take it for an ordinary error and try again.
	failure error

	mu      sync.Mutex
	pending []*clientv3.Event
	arrived chan struct{}
	lost    chan struct{}
}

// NewMirror resets the plane to the snapshot, and follows it from there.
func NewMirror(ctx context.Context, plane *controlplane.Plane, options Options) (*Mirror, error) {
	m := &Mirror{follower: &follower{
		plane:   plane,
		clock:   options.Clock,
		after:   options.After,
		offset:  &atomic.Int64{},
		store:   store{byKey: map[string]*Record{}, byKind: map[schema.GroupKind][]*Record{}},
		links:   map[string]*Link{},
		arrived: make(chan struct{}, 1),
		lost:    make(chan struct{}),
	}}
	m.offset.Store(int64(options.Offset))
	m.replayer = &replayer{follower: m.follower, next: shiftingTransport{m.follower}, cursor: options.Recording, name: options.Name}
	if plane.Host != nil {
		return m, m.followHost(ctx, options)
	}
	m.shown = m.offset
	if err := plane.RemoveAddedCRDs(ctx); err != nil {
		return nil, fmt.Errorf("resetting a control plane: %w", err)
	}
	if err := m.connect(); err != nil {
		return nil, err
	}
	if err := m.restore(ctx, options.Snapshot); err != nil {
		return nil, fmt.Errorf("resetting a control plane: %w", err)
	}
	m.replayer.revisions = []int64{m.applied}
	var watching context.Context
	watching, m.stop = context.WithCancel(plane.Alive())
	// Every key is watched, so that every revision arrives.
	go m.receive(plane.Etcd.Watch(watching, "", clientv3.WithPrefix(), clientv3.WithRev(m.applied)), options.OnPending)
	return m, nil
}

func (m *Mirror) connect() (err error) {
	shifting := &http.Client{Transport: faultyTransport{next: m.replayer, meeting: &m.meeting}}
	if m.api, err = client.New(m.plane.Config, client.Options{HTTPClient: shifting, Scheme: m.plane.Scheme, Mapper: m.plane.Mapper}); err != nil {
		return err
	}
	config := rest.CopyConfig(m.plane.Config)
	config.NegotiatedSerializer = serializer.NewCodecFactory(m.plane.Scheme).WithoutConversion()
	m.raw, err = rest.UnversionedRESTClientForConfigAndClient(config, shifting)
	return err
}

func (m *Mirror) receive(watch clientv3.WatchChan, onPending func()) {
	defer close(m.lost)
	for response := range watch {
		m.mu.Lock()
		m.pending = append(m.pending, response.Events...)
		m.mu.Unlock()
		m.announce(onPending)
	}
}

func (m *Mirror) announce(onPending func()) {
	select {
	case m.arrived <- struct{}{}:
	default:
	}
	if onPending != nil {
		onPending()
	}
}

// Plane returns the control plane that is mirrored.
func (m *Mirror) Plane() *controlplane.Plane { return m.plane }

// Offset is the time that outsiders see minus virtual time. It is safe for concurrent use.
func (m *Mirror) Offset() time.Duration { return time.Duration(m.shown.Load()) }

// StoredOffset is stored time minus virtual time.
func (f *follower) StoredOffset() time.Duration { return time.Duration(f.offset.Load()) }

// Observe calls f for each later change. f must not write or yield.
func (m *Mirror) Observe(f func(Change)) (cancel func()) {
	if m.link != nil {
		return m.link.observe(f)
	}
	return register(&m.observers, f)
}

func register(observers *[]*func(Change), f func(Change)) (cancel func()) {
	*observers = append(*observers, &f)
	return func() {
		*observers = slices.DeleteFunc(slices.Clone(*observers), func(other *func(Change)) bool { return other == &f })
	}
}

// visible returns the objects as this view knows them.
func (m *Mirror) visible() *store {
	if m.link != nil && m.link.stale != nil && !m.live {
		return m.link.stale
	}
	return &m.store
}

// storeOf is visible for a read of one kind.
func (m *Mirror) storeOf(kind schema.GroupKind) *store {
	if m.link != nil && !m.live && !m.link.read[kind] {
		m.link.read[kind] = true
	}
	return m.visible()
}

// Records returns the objects of one kind, by namespace and name. The slice is valid until the next write.
func (m *Mirror) Records(kind schema.GroupKind) []*Record { return m.storeOf(kind).byKind[kind] }

// Record returns one object, or nil.
func (m *Mirror) Record(kind schema.GroupKind, key client.ObjectKey) *Record {
	return m.storeOf(kind).record(kind, key)
}

// Drain takes in the changes that have arrived. Call it between steps.
func (m *Mirror) Drain() error {
	if m.interrupted == 0 {
		m.replaced = nil
	}
	return m.drain()
}

func (m *Mirror) drain() error {
	if m.watches != nil {
		return m.drainWatches(nil)
	}
	m.mu.Lock()
	events := m.pending
	m.pending = nil
	m.mu.Unlock()
	for _, event := range events {
		if m.failure == nil && event.Kv.ModRevision > m.applied {
			m.failure = m.apply(event)
		}
	}
	if len(events) > 0 {
		m.applied = max(m.applied, events[len(events)-1].Kv.ModRevision)
	}
	return m.failure
}

// Sync takes in every change made so far.
func (m *Mirror) Sync(ctx context.Context) error {
	if m.watches != nil {
		return m.syncHost(ctx)
	}
	head, err := m.plane.Etcd.Get(ctx, "head", clientv3.WithCountOnly())
	if err != nil {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("reading etcd: %w", err))
	}
	return m.syncTo(ctx, head.Header.Revision)
}

func (m *Mirror) syncTo(ctx context.Context, revision int64) error {
	for {
		if err := m.drain(); err != nil || m.applied >= revision {
			return err
		}
		select {
		case <-m.arrived:
		case <-m.lost:
			m.failure = cmp.Or(context.Cause(m.plane.Alive()), errors.New("the watch on etcd ended"))
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (m *Mirror) apply(event *clientv3.Event) error {
	key, revision := string(event.Kv.Key), event.Kv.ModRevision
	if m.replayer.see(event); !m.plane.IsWorldKey(key) {
		return nil
	}
	change := Change{Old: m.byKey[key], Actor: m.actor, Revision: revision}
	switch {
	case revision == m.rewrite:
		m.offset.Store(int64(m.rewriteOffset))
		next := change.Old.rewritten(revision)
		m.put(next)
		m.replaced = append(m.replaced, change.Old)
		for _, link := range m.links {
			link.renumber(change.Old, next)
		}
		return nil
	case event.Type == clientv3.EventTypePut:
		var err error
		if change.New, err = m.decode(key, event.Kv.Value, revision, change.Old); err != nil {
			return err
		}
		m.put(change.New)
	case change.Old == nil:
		return nil
	default:
		m.remove(change.Old)
	}
	m.report(change)
	return nil
}

func (m *Mirror) report(change Change) {
	if change.Old != nil {
		m.replaced = append(m.replaced, change.Old)
	}
	if m.isOutsiders(change) {
		change.Actor = ""
	}
	if change.Actor != "" {
		m.written = append(m.written, change)
	}
	for _, observer := range m.observers {
		(*observer)(change)
	}
}

// Close stops following the plane, and lets go of the objects.
func (m *Mirror) Close() {
	m.stop()
	<-m.lost
	for _, link := range m.links {
		link.stale, link.unseen, link.observers, link.BeforeWrite = nil, nil, nil, nil
	}
	m.store, m.observers, m.pending, m.replaced = store{}, nil, nil, nil
	m.failure = errors.New("the world is closed")
}
