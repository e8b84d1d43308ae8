package kube

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim/controlplane/apipath"
)

// Client is a controller-runtime client that reads from the mirror. After a write, the object passed in shows the
// result, and so does the mirror unless the client's cache lags.
type Client struct {
	client.Client
	mirror       *Mirror
	actor        string
	fieldManager string
	// process is set if the client goes through a link.
	process Process
}

var _ client.Client = &Client{}

// Client returns a client whose writes the timeline credits to actor, and the API server to fieldManager.
func (m *Mirror) Client(actor, fieldManager string) *Client {
	return &Client{Client: client.WithFieldOwner(m.api, fieldManager), mirror: m, actor: actor, fieldManager: fieldManager}
}

// Mirror returns the mirror that the client reads.
func (c *Client) Mirror() *Mirror { return c.mirror }

// write sends a request, and waits for its effects.
func (c *Client) write(ctx context.Context, r request, send func() error) error {
	m, updated := c.mirror, r.updated
	// A stopped process may still run deferred calls.
	if err := errors.Join(context.Cause(ctx), m.failure); err != nil {
		return err
	}
	if err := c.pause(ctx, r); err != nil {
		return err
	}
	defer m.replayer.commit()
	lost, err := c.transmit(ctx, send)
	if err != nil && !lost {
		return err
	}
	if lost {
		updated = nil
	}
	m.actor = c.actor
	err = cmp.Or(c.takeIn(ctx, updated), err)
	written := m.written
	m.actor, m.written = "", nil
	if m.link != nil && m.link.stale != nil {
		m.link.sign(c.process.Step(), written)
	}
	if m.link != nil && m.link.AfterWrite != nil {
		m.link.AfterWrite(c.process, written)
	}
	return err
}

// takeIn waits until the mirror shows a write.
func (c *Client) takeIn(ctx context.Context, updated client.Object) error {
	m := c.mirror
	if updated == nil {
		return m.awaitWrite(ctx, 0)
	}
	revision, err := strconv.ParseInt(updated.GetResourceVersion(), 10, 64)
	if err != nil || updated.GetDeletionTimestamp() != nil {
		// The reply to a write that removes the last finalizer does not have the revision of the removal.
		err = m.awaitWrite(ctx, 0)
	} else {
		err = m.awaitWrite(ctx, revision)
	}
	kind := c.KindOf(updated)
	// The reply is the writer's to know, whatever its cache shows.
	if r := m.record(kind.GroupKind(), client.ObjectKeyFromObject(updated)); r != nil && r.revision == revision {
		r.copyInto(updated, kind)
	}
	return err
}

// awaitWrite waits for the last request's revision, which is 0 if it is not known.
func (m *Mirror) awaitWrite(ctx context.Context, revision int64) error {
	switch {
	case m.watches != nil:
		return m.syncResource(ctx, apipath.Parse(m.addressed).GroupResource(), revision)
	case revision == 0:
		return m.Sync(ctx)
	}
	return m.syncTo(ctx, revision)
}

// unchanged reports whether the API server would take an update for none. A stale copy is sent, to meet its conflict.
func (c *Client) unchanged(object client.Object) bool {
	known := &c.mirror.store
	if l := c.mirror.link; l != nil && l.Down() {
		known = l.stale
	}
	r := known.record(c.KindOf(object).GroupKind(), client.ObjectKeyFromObject(object))
	return r != nil && same(r.Object, object)
}

// Create implements client.Writer. The API server would draw a generated name at random, so one must be given.
func (c *Client) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	if object.GetName() == "" {
		return errors.New("an object needs a name: generateName would not follow the seed")
	}
	dryRun := (&client.CreateOptions{}).ApplyOptions(options).DryRun
	return c.write(ctx, changing("create", object, dryRun), func() error { return c.Client.Create(ctx, object, options...) })
}

// Update implements client.Writer. It sends nothing if nothing changed.
func (c *Client) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	if c.unchanged(object) {
		return nil
	}
	dryRun := (&client.UpdateOptions{}).ApplyOptions(options).DryRun
	return c.write(ctx, changing("update", object, dryRun), func() error { return c.Client.Update(ctx, object, options...) })
}

// Patch implements client.Writer.
func (c *Client) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	dryRun := (&client.PatchOptions{}).ApplyOptions(options).DryRun
	return c.write(ctx, changing("update", object, dryRun), func() error { return c.Client.Patch(ctx, object, patch, options...) })
}

// Apply implements client.Writer.
func (c *Client) Apply(ctx context.Context, object runtime.ApplyConfiguration, options ...client.ApplyOption) error {
	dryRun := (&client.ApplyOptions{}).ApplyOptions(options).DryRun
	return c.write(ctx, applying(object, dryRun), func() error { return c.Client.Apply(ctx, object, options...) })
}

// Delete implements client.Writer.
func (c *Client) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	return c.write(ctx, request{verb: "delete", subject: object}, func() error { return c.Client.Delete(ctx, object, options...) })
}

// DeleteAllOf implements client.Writer.
func (c *Client) DeleteAllOf(ctx context.Context, object client.Object, options ...client.DeleteAllOfOption) error {
	return c.write(ctx, request{verb: "delete", subject: object}, func() error { return c.Client.DeleteAllOf(ctx, object, options...) })
}

// Status implements client.StatusClient.
func (c *Client) Status() client.SubResourceWriter { return c.SubResource("status") }

// SubResource implements client.SubResourceClientConstructor.
func (c *Client) SubResource(name string) client.SubResourceClient {
	return subResource{SubResourceClient: c.Client.SubResource(name), parent: c, isStatus: name == "status"}
}

type subResource struct {
	client.SubResourceClient
	parent   *Client
	isStatus bool
}

func (s subResource) changing(object client.Object, dryRun []string) request {
	r := changing("update", object, dryRun)
	if !s.isStatus {
		r.updated = nil
	}
	return r
}

func (s subResource) Create(ctx context.Context, object, body client.Object, options ...client.SubResourceCreateOption) error {
	return s.parent.write(ctx, request{verb: "update", subject: object}, func() error { return s.SubResourceClient.Create(ctx, object, body, options...) })
}

func (s subResource) Update(ctx context.Context, object client.Object, options ...client.SubResourceUpdateOption) error {
	if s.isStatus && s.parent.unchanged(object) {
		return nil
	}
	dryRun := (&client.SubResourceUpdateOptions{}).ApplyOptions(options).DryRun
	return s.parent.write(ctx, s.changing(object, dryRun), func() error { return s.SubResourceClient.Update(ctx, object, options...) })
}

func (s subResource) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.SubResourcePatchOption) error {
	dryRun := (&client.SubResourcePatchOptions{}).ApplyOptions(options).DryRun
	return s.parent.write(ctx, s.changing(object, dryRun), func() error { return s.SubResourceClient.Patch(ctx, object, patch, options...) })
}

func (s subResource) Apply(ctx context.Context, object runtime.ApplyConfiguration, options ...client.SubResourceApplyOption) error {
	return s.parent.write(ctx, applying(object, nil), func() error { return s.SubResourceClient.Apply(ctx, object, options...) })
}
