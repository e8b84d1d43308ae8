package kube

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// watchLag is how far a host cluster's watch may fall behind before the world gives up.
const watchLag = time.Minute

// followHost is the end of NewMirror for a hosted plane. Nothing can be written back there, so a snapshot must be of
// the objects that the cluster still has. It then only gives them their virtual times.
func (m *Mirror) followHost(ctx context.Context, options Options) (err error) {
	m.shared, m.shown = true, &atomic.Int64{}
	m.shown.Store(int64(options.Offset))
	if len(options.Snapshot) > 0 {
		m.offset.Store(int64(options.StoredOffset))
	} else if err := m.plane.Host.Empty(ctx); err != nil {
		return fmt.Errorf("removing an earlier world from the host cluster: %w", err)
	}
	if err := m.connect(); err != nil {
		return err
	}
	life, stop := context.WithCancel(m.plane.Alive())
	defer func() {
		if err != nil {
			stop()
		}
	}()
	if m.watches, err = startWatches(ctx, life, m.plane, func() { m.announce(options.OnPending) }); err != nil {
		return err
	}
	if m.hostProxy, err = serveHostProxy(m.follower); err != nil {
		return err
	}
	m.stop = func() {
		stop()
		m.hostProxy.close()
		m.watches.running.Wait()
		close(m.lost)
	}
	context.AfterFunc(life, m.hostProxy.close)
	earlier := map[string]*Record{}
	for _, r := range options.Snapshot {
		earlier[r.key] = r
	}
	return m.drainWatches(earlier)
}

// drainWatches takes an object's last state from earlier, if the mirror has none.
func (m *Mirror) drainWatches(earlier map[string]*Record) error {
	pending, failure := m.watches.take()
	for _, seen := range pending {
		if m.failure == nil {
			m.failure = m.applyWatchEvent(seen, earlier)
		}
	}
	if m.failure == nil && failure != nil {
		m.failure = cmp.Or(context.Cause(m.plane.Alive()), failure)
	}
	return m.failure
}

func (m *Mirror) applyWatchEvent(seen watchEvent, earlier map[string]*Record) error {
	key, revision := keyOf(seen.resource, seen.object), revisionOf(seen.object)
	change := Change{Old: m.byKey[key], Actor: m.actor}
	switch {
	case change.Old == nil && (seen.gone || !m.plane.Host.Owns(seen.resource, seen.object)):
		return nil
	case seen.gone:
		m.remove(change.Old)
		m.hostProxy.records.Delete(key)
	default:
		unstructured.RemoveNestedField(seen.object.Object, "metadata", "resourceVersion")
		stored, err := seen.object.MarshalJSON()
		if err != nil {
			return err
		}
		if change.New, err = m.decode(key, stored, revision, cmp.Or(change.Old, earlier[key])); err != nil {
			return err
		}
		m.put(change.New)
		m.hostProxy.records.Store(key, change.New)
	}
	m.report(change)
	return nil
}

// syncHost takes in what has been written through the proxy. The cluster's own controllers keep their own time.
func (m *Mirror) syncHost(ctx context.Context) error {
	for _, resource := range m.watches.takeWritten() {
		if err := m.syncResource(ctx, resource, 0); err != nil {
			return err
		}
	}
	return m.drain()
}

// syncResource takes in a resource's changes up to a revision, or all so far if that is 0.
func (m *Mirror) syncResource(ctx context.Context, resource schema.GroupResource, revision int64) error {
	limited, cancel := context.WithTimeout(ctx, watchLag)
	defer cancel()
	caughtUp, err := m.watches.caughtUp(limited, resource, revision)
	for err == nil {
		done := caughtUp()
		if err := m.drain(); err != nil || done {
			return err
		}
		select {
		case <-m.arrived:
		case <-limited.Done():
			err = fmt.Errorf("the host cluster's watch on %s is more than %s behind", resource, watchLag)
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	m.failure = err
	return err
}

// AwaitChange returns when there may be something to Drain, or after a time.
func (m *Mirror) AwaitChange(ctx context.Context, limit time.Duration) {
	select {
	case <-m.arrived:
	case <-ctx.Done():
	case <-time.After(limit):
	}
}

// Config returns an outsider's access to the cluster.
func (m *Mirror) Config() *rest.Config {
	m.replayer.cursor.Stop()
	if m.hostProxy != nil {
		return rest.CopyConfig(m.hostProxy.config)
	}
	return rest.CopyConfig(m.plane.Config)
}
