package kube

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// informers hold what a component knows of a cluster: its cache. That is the mirror itself, unless the link is down or a lag is set.
type informers struct {
	// stale is what the component knows then, and unseen is what has happened since, oldest first.
	stale     *store
	unseen    []unseen
	stopNotes func()
	observers []*func(Change)
	// lags are by resource. The empty name stands for all others.
	lags         map[string]time.Duration
	lagFollowers []func(func(schema.GroupResource) time.Duration)
	// read has the kinds that the component reads, and delayed counts the changes that a lag has kept back.
	read    map[schema.GroupKind]bool
	delayed map[schema.GroupKind]int
}

// unseen is a change that a cache has yet to show.
type unseen struct {
	Change
	at       time.Time
	resource schema.GroupResource
	// author is the step that made it, if that was one of the component's own.
	author string
}

// SetLag makes the component learn late of each change to a resource, such as "pods" or "deployments.apps". The empty
// name sets the lag of all resources. The lag also holds for the changes that are on their way.
func (l *Link) SetLag(resource string, by time.Duration) {
	if resource == "" {
		clear(l.lags)
	}
	l.lags[resource] = by
	l.refresh()
	for _, f := range l.lagFollowers {
		f(l.frozenLag())
	}
}

// FollowLags gives f a Lag that is safe for concurrent use, now and after each SetLag.
func (l *Link) FollowLags(f func(lag func(schema.GroupResource) time.Duration)) {
	l.lagFollowers = append(l.lagFollowers, f)
	f(l.frozenLag())
}

func (l *Link) frozenLag() func(schema.GroupResource) time.Duration {
	return (&Link{informers: informers{lags: maps.Clone(l.lags)}}).Lag
}

// Lag returns how late the component learns of a change to the resource.
func (l *Link) Lag(resource schema.GroupResource) time.Duration {
	for _, name := range []string{resource.String(), resource.Resource} {
		if by, ok := l.lags[name]; ok {
			return by
		}
	}
	return l.lags[""]
}

// LagStrikes counts the changes that the component has learnt of late, among the kinds that it reads. resource is as
// for SetLag.
func (l *Link) LagStrikes(resource string) (count int) {
	for kind, delayed := range l.delayed {
		if of := l.view.resourceOf(kind); l.read[kind] && (resource == "" || resource == of.Resource || resource == of.String()) {
			count += delayed
		}
	}
	return count
}

// Resources lists those that the component has read or watched, in order.
func (l *Link) Resources() (names []string) {
	for kind := range l.read {
		names = append(names, l.view.resourceOf(kind).Resource)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// resourceOf is zero for a kind that the cluster does not serve.
func (m *Mirror) resourceOf(kind schema.GroupKind) schema.GroupResource {
	mapping, err := m.plane.Mapper.RESTMapping(kind)
	if err != nil {
		return schema.GroupResource{}
	}
	return mapping.Resource.GroupResource()
}

// refresh follows a change of the link's condition or lags.
func (l *Link) refresh() {
	lagging := false
	for _, by := range l.lags {
		lagging = lagging || by > 0
	}
	l.catchUp()
	switch behind := l.Down() || lagging; {
	case behind && l.stale == nil:
		l.stale = l.view.clone()
		l.stopNotes = register(&l.view.observers, l.note)
	case !behind && l.stale != nil:
		l.stopNotes()
		l.stale = nil
	}
	for _, u := range l.unseen {
		l.remind(u)
	}
}

// note takes a change that has just been made.
func (l *Link) note(change Change) {
	kind := change.Latest().Kind().GroupKind()
	u := unseen{Change: change, at: l.view.clock(), resource: l.view.resourceOf(kind)}
	if l.Lag(u.resource) > 0 {
		l.delayed[kind]++
	} else if !l.Down() {
		l.show(change)
		return
	}
	l.unseen = append(l.unseen, u)
	l.remind(u)
}

func (l *Link) untilDue(u unseen) time.Duration {
	return u.at.Add(l.Lag(u.resource)).Sub(l.view.clock())
}

func (l *Link) remind(u unseen) {
	if !l.Down() {
		l.view.after(l.untilDue(u), l.catchUp)
	}
}

func (l *Link) catchUp() { l.showIf(func(u unseen) bool { return l.untilDue(u) <= 0 }) }

// Relist fills the cache afresh, as a process does when it starts. A link that is down stays as it is.
func (l *Link) Relist() { l.showIf(func(unseen) bool { return true }) }

// showIf moves the cache one change at a time, because an observer may read it.
func (l *Link) showIf(due func(unseen) bool) {
	if l.Down() {
		return
	}
	var later []unseen
	for _, u := range l.unseen {
		if due(u) {
			l.show(u.Change)
		} else {
			later = append(later, u)
		}
	}
	l.unseen = later
}

func (l *Link) show(change Change) {
	if change.Old != nil {
		l.view.replaced = append(l.view.replaced, change.Old)
	}
	if change.New == nil {
		l.stale.remove(change.Old)
	} else {
		l.stale.put(change.New)
	}
	for _, observer := range l.observers {
		(*observer)(change)
	}
}

// renumber follows Publish, which gives an object a new resource version and no event.
func (c *informers) renumber(old, next *Record) {
	if c.stale != nil && c.stale.byKey[old.key] == old {
		c.stale.put(next)
	}
	for i := range c.unseen {
		if c.unseen[i].New == old {
			c.unseen[i].New = next
		}
	}
}

// sign notes which step has made the changes.
func (c *informers) sign(author string, changes []Change) {
	for i := range c.unseen {
		if slices.Contains(changes, c.unseen[i].Change) {
			c.unseen[i].author = author
		}
	}
}

// unseenState returns the newest state of an object that the cache has yet to show, and that is wanted. It is nil if
// there is none. A component knows such a state only from the reply to its own write.
func (m *Mirror) unseenState(object client.Object, wanted func(*Record) bool) *Record {
	if m.link == nil {
		return nil
	}
	for _, u := range slices.Backward(m.link.unseen) {
		if u.New != nil && u.New.Object.GetUID() == object.GetUID() && wanted(u.New) {
			return u.New
		}
	}
	return nil
}

// Behind reports whether the cache has yet to show a write that was made for the request being reconciled. If any
// prototypes are given, only their kinds count.
func (c *Client) Behind(prototypes ...client.Object) bool {
	return c.mirror.link != nil && slices.ContainsFunc(c.mirror.link.unseen, func(u unseen) bool {
		return u.author == c.process.Step() && (len(prototypes) == 0 || slices.ContainsFunc(prototypes, func(prototype client.Object) bool {
			return c.KindOf(prototype).GroupKind() == u.Latest().Kind().GroupKind()
		}))
	})
}

// UntilCurrent returns how long a lag will keep an object's present state from the cache.
func (c *Client) UntilCurrent(object client.Object) (wait time.Duration) {
	if l := c.mirror.link; l != nil {
		for _, u := range l.unseen {
			if u.Latest().Object.GetUID() == object.GetUID() {
				wait = l.untilDue(u)
			}
		}
	}
	return wait
}

// AwaitCached waits until the cache has an object, and reports whether it came in time. It yields only if the object
// is not there yet. Save still writes no more than the step has changed.
func (c *Client) AwaitCached(ctx context.Context, timeout time.Duration, object client.Object) bool {
	kind, key := c.KindOf(object).GroupKind(), client.ObjectKeyFromObject(object)
	cached := func() bool { return c.mirror.Record(kind, key) != nil }
	return cached() || c.await(ctx, timeout, cached)
}

// await yields in a step that may go on to Save what it has read.
func (c *Client) await(ctx context.Context, timeout time.Duration, condition func() bool) bool {
	c.mirror.interrupted++
	defer func() { c.mirror.interrupted-- }()
	return c.process.Await(ctx, timeout, condition)
}

// Live returns a client that reads past the cache, as a manager's APIReader does. Its Get and List fail while the link
// is down.
func (c *Client) Live() *Client {
	live := *c
	live.mirror = &Mirror{follower: c.mirror.follower, link: c.mirror.link, live: true}
	return &live
}
