package kubebuilder

import (
	"bytes"
	"cmp"
	"context"
	"reflect"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/vrepro/vrepro/internal/sim/component"
)

// typedClient lets a world's client take the types of other schemes. Worlds share the scheme that it has, so every object
// passes through it as an Unstructured.
type typedClient struct {
	client.Client
	schemes []*runtime.Scheme
	// env is nil unless it is a component's.
	env *component.Env
}

// WithSchemes returns a client that knows the schemes' types beside its own.
func WithSchemes(c client.Client, schemes ...*runtime.Scheme) client.Client {
	return typedClient{Client: c, schemes: append(schemes, c.Scheme())}
}

// ForComponent returns a client of the component that knows only the scheme's types. It draws generated names from the
// seed, and writes the virtual time where an object has the wall clock's.
func ForComponent(env *component.Env, c client.Client, scheme *runtime.Scheme) client.Client {
	return typedClient{Client: c, schemes: []*runtime.Scheme{scheme}, env: env}
}

func (c typedClient) Scheme() *runtime.Scheme { return c.schemes[0] }

func (c typedClient) GroupVersionKindFor(object runtime.Object) (kind schema.GroupVersionKind, err error) {
	for _, scheme := range c.schemes {
		if kind, err = apiutil.GVKForObject(object, scheme); err == nil {
			break
		}
	}
	return kind, err
}

func (c typedClient) IsObjectNamespaced(object runtime.Object) (bool, error) {
	kind, err := c.GroupVersionKindFor(object)
	if err != nil {
		return false, err
	}
	return apiutil.IsGVKNamespaced(kind, c.RESTMapper())
}

// fill replaces the content of an object or a list.
func fill(target runtime.Object, from runtime.Unstructured) error {
	if generic, ok := target.(runtime.Unstructured); ok {
		generic.SetUnstructuredContent(from.UnstructuredContent())
		return nil
	}
	reflect.ValueOf(target).Elem().SetZero()
	return runtime.DefaultUnstructuredConverter.FromUnstructured(from.UnstructuredContent(), target)
}

func (c typedClient) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	kind, unknown := c.GroupVersionKindFor(object)
	namespaced, unserved := c.IsObjectNamespaced(object)
	if err := cmp.Or(unknown, unserved); err != nil {
		return err
	}
	if !namespaced {
		key.Namespace = ""
	}
	generic := &unstructured.Unstructured{}
	generic.SetGroupVersionKind(kind)
	if err := c.Client.Get(ctx, key, generic, options...); err != nil {
		return err
	}
	return fill(object, generic)
}

func (c typedClient) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	kind, err := c.GroupVersionKindFor(list)
	if err != nil {
		return err
	}
	if _, err := c.RESTMapper().RESTMapping(itemKind(kind).GroupKind(), kind.Version); err != nil {
		return err
	}
	generic := &unstructured.UnstructuredList{}
	generic.SetGroupVersionKind(kind)
	if err := c.Client.List(ctx, generic, options...); err != nil {
		return err
	}
	return fill(list, generic)
}

func itemKind(list schema.GroupVersionKind) schema.GroupVersionKind {
	return list.GroupVersion().WithKind(strings.TrimSuffix(list.Kind, "List"))
}

var timestamp = regexp.MustCompile(`"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)"`)

// restamp replaces the times that have just been read from the wall clock, as meta.SetStatusCondition does.
func (c typedClient) restamp(document []byte) []byte {
	if c.env == nil {
		return document
	}
	return timestamp.ReplaceAllFunc(document, func(quoted []byte) []byte {
		// No step may run for longer than this.
		const recent = 2 * time.Minute
		stamp, err := time.Parse(`"`+time.RFC3339+`"`, string(quoted))
		if age := time.Since(stamp); err != nil || age < 0 || age > recent {
			return quoted
		}
		// A Lease's times must keep their six places.
		if bytes.ContainsRune(quoted, '.') {
			return c.env.Now().UTC().AppendFormat(nil, `"2006-01-02T15:04:05.000000Z"`)
		}
		return c.env.Now().UTC().AppendFormat(nil, `"2006-01-02T15:04:05Z"`)
	})
}

// write sends an object as an Unstructured, and gives it the reply.
func (c typedClient) write(object client.Object, send func(*unstructured.Unstructured) error) error {
	kind, unknown := c.GroupVersionKindFor(object)
	document, err := json.Marshal(object)
	if err := cmp.Or(unknown, err); err != nil {
		return err
	}
	generic := &unstructured.Unstructured{}
	if err := json.Unmarshal(c.restamp(document), &generic.Object); err != nil {
		return err
	}
	generic.SetGroupVersionKind(kind)
	if err := send(generic); err != nil {
		return err
	}
	return fill(object, generic)
}

// patch works the patch out first, because it may compare the object with another of its type.
func (c typedClient) patch(object client.Object, patch client.Patch, send func(client.Object, client.Patch) error) error {
	data, err := patch.Data(object)
	if err != nil {
		return err
	}
	return c.write(object, func(o *unstructured.Unstructured) error {
		return send(o, client.RawPatch(patch.Type(), c.restamp(data)))
	})
}

func (c typedClient) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	return c.write(object, func(o *unstructured.Unstructured) error {
		if c.env != nil && o.GetName() == "" && o.GetGenerateName() != "" {
			o.SetName(c.env.GenerateName(o.GetGenerateName()))
		}
		return c.Client.Create(ctx, o, options...)
	})
}

func (c typedClient) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	return c.write(object, func(o *unstructured.Unstructured) error { return c.Client.Update(ctx, o, options...) })
}

func (c typedClient) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	return c.patch(object, patch, func(o client.Object, raw client.Patch) error { return c.Client.Patch(ctx, o, raw, options...) })
}

// apply restamps a configuration in place, since the reply is decoded into it anyway.
func (c typedClient) apply(configuration runtime.ApplyConfiguration, send func() error) error {
	document, err := json.Marshal(configuration)
	if restamped := c.restamp(document); err == nil && !bytes.Equal(restamped, document) {
		err = json.Unmarshal(restamped, configuration)
	}
	if err != nil {
		return err
	}
	return send()
}

func (c typedClient) Apply(ctx context.Context, configuration runtime.ApplyConfiguration, options ...client.ApplyOption) error {
	return c.apply(configuration, func() error { return c.Client.Apply(ctx, configuration, options...) })
}

func (c typedClient) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	return c.write(object, func(o *unstructured.Unstructured) error { return c.Client.Delete(ctx, o, options...) })
}

func (c typedClient) DeleteAllOf(ctx context.Context, object client.Object, options ...client.DeleteAllOfOption) error {
	return c.write(object, func(o *unstructured.Unstructured) error { return c.Client.DeleteAllOf(ctx, o, options...) })
}

func (c typedClient) Status() client.SubResourceWriter { return c.SubResource("status") }

// SubResource leaves all but the status to the world's own types.
func (c typedClient) SubResource(name string) client.SubResourceClient {
	if name != "status" {
		return c.Client.SubResource(name)
	}
	return typedStatus{c.Client.SubResource(name), c}
}

type typedStatus struct {
	client.SubResourceClient
	parent typedClient
}

func (s typedStatus) Update(ctx context.Context, object client.Object, options ...client.SubResourceUpdateOption) error {
	return s.parent.write(object, func(o *unstructured.Unstructured) error { return s.SubResourceClient.Update(ctx, o, options...) })
}

func (s typedStatus) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.SubResourcePatchOption) error {
	return s.parent.patch(object, patch, func(o client.Object, raw client.Patch) error {
		return s.SubResourceClient.Patch(ctx, o, raw, options...)
	})
}

func (s typedStatus) Apply(ctx context.Context, configuration runtime.ApplyConfiguration, options ...client.SubResourceApplyOption) error {
	return s.parent.apply(configuration, func() error { return s.SubResourceClient.Apply(ctx, configuration, options...) })
}
