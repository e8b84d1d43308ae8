package kubebuilder

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"
	ctrlcache "sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim/component"
)

// cache is the component's view of its cluster, with field indexes.
type cache struct {
	env     *component.Env
	objects client.Client
	indexes map[index]client.IndexerFunc
	// failure is the first watch that could not start. A source that was told would try again on the wall clock.
	failure error
}

type index struct {
	kind  schema.GroupVersionKind
	field string
}

var _ ctrlcache.Cache = &cache{}

func (c *cache) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	return c.objects.Get(ctx, key, object, options...)
}

func (c *cache) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	asked := (&client.ListOptions{}).ApplyOptions(options)
	if asked.Continue != "" {
		return errors.New("continue list option is not supported by the cache")
	}
	kind, err := c.objects.GroupVersionKindFor(list)
	if err != nil {
		return err
	}
	selects, err := c.selector(itemKind(kind), asked.FieldSelector)
	if err != nil {
		return err
	}
	if err := c.objects.List(ctx, list, &client.ListOptions{Namespace: asked.Namespace, LabelSelector: asked.LabelSelector}); err != nil {
		return err
	}
	items, err := meta.ExtractList(list)
	if err != nil {
		return err
	}
	items = slices.DeleteFunc(items, func(item runtime.Object) bool { return !selects(item.(client.Object)) })
	if asked.Limit > 0 {
		items = items[:min(len(items), int(asked.Limit))]
	}
	return meta.SetList(list, items)
}

// selector refuses what controller-runtime's cache refuses, in its words.
func (c *cache) selector(kind schema.GroupVersionKind, selector fields.Selector) (func(client.Object) bool, error) {
	var terms fields.Requirements
	if selector != nil {
		terms = selector.Requirements()
	}
	for _, term := range terms {
		if term.Operator == selection.NotEquals {
			return nil, errors.New("non-exact field matches are not supported by the cache")
		}
		if c.indexes[index{kind, term.Field}] == nil {
			return nil, fmt.Errorf("index with name field:%s does not exist", term.Field)
		}
	}
	return func(object client.Object) bool {
		return !slices.ContainsFunc(terms, func(term fields.Requirement) bool {
			return !slices.Contains(c.indexes[index{kind, term.Field}](object), term.Value)
		})
	}, nil
}

func (c *cache) IndexField(_ context.Context, object client.Object, field string, extract client.IndexerFunc) error {
	kind, err := c.objects.GroupVersionKindFor(object)
	if err != nil {
		return err
	}
	if c.indexes[index{kind, field}] != nil {
		return fmt.Errorf("indexer conflict: %s already has the index %s", kind.Kind, field)
	}
	c.indexes[index{kind, field}] = extract
	return nil
}

func (c *cache) GetInformer(_ context.Context, prototype client.Object, _ ...ctrlcache.InformerGetOption) (ctrlcache.Informer, error) {
	kind, err := c.objects.GroupVersionKindFor(prototype)
	if err != nil && c.failure == nil {
		c.failure = fmt.Errorf("add it to the Scheme: %w", err)
	} else if _, err := c.objects.IsObjectNamespaced(prototype); err != nil && c.failure == nil {
		c.failure = fmt.Errorf("give its definition in CRDPaths: %w", err)
	}
	return informer{env: c.env, kind: kind, prototype: prototype}, nil
}

func (c *cache) GetInformerForKind(ctx context.Context, kind schema.GroupVersionKind, _ ...ctrlcache.InformerGetOption) (ctrlcache.Informer, error) {
	var prototype client.Object = &unstructured.Unstructured{}
	if typed, err := c.objects.Scheme().New(kind); err == nil {
		prototype = typed.(client.Object)
	}
	prototype.GetObjectKind().SetGroupVersionKind(kind)
	return c.GetInformer(ctx, prototype)
}

func (*cache) RemoveInformer(context.Context, client.Object) error {
	return unsupported("removing an informer")
}

func (*cache) Start(context.Context) error           { return errStarted }
func (*cache) WaitForCacheSync(context.Context) bool { return true }
