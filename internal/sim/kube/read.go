package kube

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Object is a pointer to the API struct T.
type Object[T any] interface {
	*T
	client.Object
}

// Find returns a copy of an object, or nil. T must be the version that is stored.
func Find[T any, P Object[T]](c *Client, namespace, name string) P {
	r := c.mirror.Record(c.KindOf(P(new(T))).GroupKind(), client.ObjectKey{Namespace: namespace, Name: name})
	if r == nil {
		return nil
	}
	return r.Object.DeepCopyObject().(P)
}

// List returns copies of the matching objects, by namespace and name. T must be the version that is stored.
// A field selector may name any string field by its path.
func List[T any, P Object[T]](c *Client, options ...client.ListOption) []P {
	var objects []P
	for _, r := range c.matching(c.KindOf(P(new(T))).GroupKind(), options) {
		objects = append(objects, r.Object.DeepCopyObject().(P))
	}
	return objects
}

// KindOf returns the kind of an object, whose type must be in the scheme.
func (c *Client) KindOf(object runtime.Object) schema.GroupVersionKind {
	kind, err := c.GroupVersionKindFor(object)
	if err != nil {
		panic(err)
	}
	return kind
}

func (c *Client) matching(kind schema.GroupKind, options []client.ListOption) []*Record {
	filter := (&client.ListOptions{}).ApplyOptions(options)
	var matches []*Record
	for _, r := range c.mirror.Records(kind) {
		if (filter.Namespace == "" || r.Object.GetNamespace() == filter.Namespace) &&
			(filter.LabelSelector == nil || filter.LabelSelector.Matches(labels.Set(r.Object.GetLabels()))) &&
			(filter.FieldSelector == nil || r.matchesFields(filter.FieldSelector)) {
			matches = append(matches, r)
		}
	}
	return matches
}

func (r *Record) matchesFields(selector fields.Selector) bool {
	values := fields.Set{}
	for _, requirement := range selector.Requirements() {
		values[requirement.Field], _, _ = unstructured.NestedString(r.Fields, strings.Split(requirement.Field, ".")...)
	}
	return selector.Matches(values)
}

// Get reads from the mirror, unless the API server has to convert the object.
func (c *Client) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	kind, err := c.GroupVersionKindFor(object)
	if err != nil {
		return err
	}
	if err := c.unlessCached(); err != nil {
		return err
	}
	r := c.mirror.Record(kind.GroupKind(), key)
	if r == nil {
		// Like a controller's cache, this names the kind and not the resource.
		return apierrors.NewNotFound(schema.GroupResource{Group: kind.Group, Resource: kind.Kind}, key.Name)
	}
	if !r.copyInto(object, kind) {
		return c.convert(ctx, r, object, kind, options...)
	}
	return nil
}

// unlessCached returns why a live read fails, or nil.
func (c *Client) unlessCached() error {
	if c.mirror.live {
		return c.Unreachable()
	}
	return nil
}

// convert has the API server give a record as another version or type. It asks for a stale one by its revision, so that
// the reader learns nothing new.
func (c *Client) convert(ctx context.Context, r *Record, object client.Object, kind schema.GroupVersionKind, options ...client.GetOption) error {
	if err := c.Unreachable(); err != nil {
		return err
	}
	key := client.ObjectKeyFromObject(r.Object)
	if c.mirror.byKey[r.key] == r {
		return c.Client.Get(ctx, key, object, options...)
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	then := &metav1.ListOptions{ResourceVersion: r.Object.GetResourceVersion(), ResourceVersionMatch: metav1.ResourceVersionMatchExact}
	if err := c.Client.List(ctx, list, &client.ListOptions{Namespace: key.Namespace, FieldSelector: fields.OneTermEqualSelector("metadata.name", key.Name), Raw: then}); err != nil {
		return err
	}
	if len(list.Items) != 1 {
		return fmt.Errorf("the API server has no %s %s at revision %d", kind.Kind, key, r.revision)
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(list.Items[0].Object, object)
}

// List reads from the mirror, unless the API server has to convert the objects.
func (c *Client) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	kind, err := c.GroupVersionKindFor(list)
	if err != nil {
		return err
	}
	kind.Kind = strings.TrimSuffix(kind.Kind, "List")
	if err := c.unlessCached(); err != nil {
		return err
	}
	var items []runtime.Object
	for _, r := range c.matching(kind.GroupKind(), options) {
		var item runtime.Object = &unstructured.Unstructured{}
		if _, generic := list.(runtime.Unstructured); !generic {
			if item, err = c.Scheme().New(kind); err != nil {
				return err
			}
		}
		if !r.copyInto(item.(client.Object), kind) {
			if c.mirror.visible() == &c.mirror.store {
				if err := c.Unreachable(); err != nil {
					return err
				}
				return c.Client.List(ctx, list, options...)
			}
			item.GetObjectKind().SetGroupVersionKind(kind)
			if err := c.convert(ctx, r, item.(client.Object), kind); err != nil {
				return err
			}
		}
		items = append(items, item)
	}
	if err := meta.SetList(list, items); err != nil {
		return fmt.Errorf("listing %s: %w", kind.Kind, err)
	}
	return nil
}

// copyInto reports false if object cannot hold the record as it is stored.
func (r *Record) copyInto(object client.Object, kind schema.GroupVersionKind) bool {
	if kind != r.Kind() {
		return false
	}
	if generic, ok := object.(*unstructured.Unstructured); ok {
		generic.Object = runtime.DeepCopyJSON(r.Fields)
		generic.SetResourceVersion(r.Object.GetResourceVersion())
		return true
	}
	if reflect.TypeOf(object) != reflect.TypeOf(r.Object) {
		return false
	}
	reflect.ValueOf(object).Elem().Set(reflect.ValueOf(r.Object.DeepCopyObject()).Elem())
	return true
}
