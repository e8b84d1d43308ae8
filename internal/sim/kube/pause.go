package kube

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Attempt is a write that has yet to be sent.
type Attempt struct {
	// Controller is the one that is reconciling.
	Controller string
	// Verb is create, update or delete. A patch or an apply is an update.
	Verb     string
	Resource schema.GroupResource
	// Object is the writer's own copy.
	Object map[string]any
}

// Pause keeps a write back for a time, or until Over reports true.
type Pause struct {
	For  time.Duration
	Over func() bool
}

// request is what is known of a write before it is sent.
type request struct {
	verb string
	// subject is nil for a dry run.
	subject client.Object
	// updated is the object that the reply fills in, if there is one.
	updated client.Object
}

// changing describes a write that fills in its object, unless it is a dry run.
func changing(verb string, object client.Object, dryRun []string) request {
	if len(dryRun) > 0 {
		return request{}
	}
	return request{verb: verb, subject: object, updated: object}
}

// applying describes an apply. It has no subject unless the configuration is unstructured.
func applying(configuration runtime.ApplyConfiguration, dryRun []string) request {
	if subject, ok := configuration.(client.Object); ok && len(dryRun) == 0 {
		return request{verb: "update", subject: subject}
	}
	return request{}
}

// pause yields if the link's BeforeWrite asks for it.
func (c *Client) pause(ctx context.Context, r request) error {
	l := c.mirror.link
	if l == nil || l.BeforeWrite == nil || r.subject == nil || c.process.Controller() == "" {
		return nil
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(r.subject.DeepCopyObject())
	if err != nil {
		return err
	}
	kind, err := c.GroupVersionKindFor(r.subject)
	if err != nil {
		return err
	}
	fields["apiVersion"], fields["kind"] = kind.ToAPIVersionAndKind()
	attempt := Attempt{Controller: c.process.Controller(), Verb: r.verb, Resource: c.mirror.resourceOf(kind.GroupKind()), Object: fields}
	if pause := l.BeforeWrite(attempt); pause != nil {
		c.await(ctx, pause.For, pause.Over)
	}
	return context.Cause(ctx)
}
