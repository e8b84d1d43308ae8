package steps

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/sim/controlplane"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/scenarios/internal/expr"
)

// Target selects objects. A step fails if it selects none.
type Target struct {
	// Resource is a plural name, such as machines. That of your own kind has its group, as in widgets.example.com.
	Resource  string `yaml:"resource"`
	Selection `yaml:",inline"`
}

// Selection narrows the objects of a resource.
type Selection struct {
	// In is management (the default, but for evict), workload, or a cluster's namespace/name.
	In string `yaml:"in,omitempty"`
	// Namespace defaults to all.
	Namespace string `yaml:"namespace,omitempty"`
	// Name defaults to all.
	Name string `yaml:"name,omitempty"`
	// Where is a CEL condition about self.
	Where string `yaml:"where,omitempty"`
	// Limit takes only the first few, by name.
	Limit int `yaml:"limit,omitempty"`
}

func (t Target) check(c *Checker) {
	c.in(t.In)
	c.resource("resource", t.Resource)
	c.require("limit", t.Limit >= 0, "limit cannot be negative")
	if t.Where != "" {
		c.condition("where", t.Where, t.Resource)
	}
}

func (t Target) plural() string { return schema.ParseGroupResource(t.Resource).Resource }

func inManagement(cluster string) bool { return cmp.Or(cluster, sim.Management) == sim.Management }

func (t Target) whyNotHosted() string {
	return when(inManagement(t.In) && (t.plural() == "nodes" || t.plural() == "customresourcedefinitions"), "a world cannot change "+t.plural())
}

func when(applies bool, reason string) string {
	if applies {
		return reason
	}
	return ""
}

// clusterClient is the operator's client for one cluster.
type clusterClient struct {
	client.Client
	plane *controlplane.Plane
}

func (r *Runner) client(cluster, fieldManager string) (clusterClient, error) {
	c, err := r.world.Client(cmp.Or(cluster, sim.Management))
	if err != nil {
		return clusterClient{}, err
	}
	plane := c.(*kube.Client).Mirror().Plane()
	if fieldManager != "" {
		c = client.WithFieldOwner(c, fieldManager)
	}
	return clusterClient{Client: c, plane: plane}, nil
}

// isOf reports whether an object is of a resource, whose name may end in a group.
func (r *Runner) isOf(cluster string, object *unstructured.Unstructured, resource string) bool {
	kind := object.GroupVersionKind()
	plural, group, qualified := strings.Cut(resource, ".")
	if !qualified {
		return expr.ResourceOf(kind.Kind) == resource
	}
	c, err := r.client(cluster, "")
	if err != nil || kind.Group != group {
		return false
	}
	mapping, err := c.plane.Mapper.RESTMapping(kind.GroupKind(), kind.Version)
	return err == nil && mapping.Resource.Resource == plural
}

// candidates returns the objects of the target's resource. They must not be changed.
func (r *Runner) candidates(ctx context.Context, target Target) (found []*unstructured.Unstructured, err error) {
	cluster := cmp.Or(target.In, sim.Management)
	if kind, ok := serverSettings(target.plural()); ok {
		c, err := r.client(cluster, "")
		if err != nil {
			return nil, err
		}
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind)
		err = c.plane.Client.List(ctx, list)
		for i := range list.Items {
			found = append(found, &list.Items[i])
		}
		return found, err
	}
	objects, err := r.world.Objects(cluster)
	if target.Name == "" {
		objects = r.world.Declared(cluster, objects)
	}
	for _, fields := range objects {
		if object := (&unstructured.Unstructured{Object: fields}); r.isOf(cluster, object, target.Resource) {
			found = append(found, object)
		}
	}
	return found, err
}

// each calls f with a client that writes as the field manager, and a copy of every object that the target selects.
func (r *Runner) each(ctx context.Context, target Target, fieldManager string, f func(clusterClient, *unstructured.Unstructured) error) error {
	c, err := r.client(target.In, fieldManager)
	if err != nil {
		return err
	}
	where, err := r.cel.CompileCondition(cmp.Or(target.Where, "true"))
	if err != nil {
		return err
	}
	objects, err := r.candidates(ctx, target)
	if err != nil {
		return err
	}
	var selected []*unstructured.Unstructured
	var others []string
	for _, object := range objects {
		if (target.Namespace == "" || target.Namespace == object.GetNamespace()) && (target.Name == "" || target.Name == object.GetName()) && where.Selects(cmp.Or(target.In, sim.Management), object.Object) {
			selected = append(selected, object.DeepCopy())
		} else {
			others = append(others, object.GetName())
		}
	}
	if err := r.cel.TakeCostError(); err != nil {
		return err
	}
	if len(selected) == 0 {
		return &Failure{Expected: "the step to select some " + target.Resource, Found: fmt.Sprintf("none among %v", others)}
	}
	for _, object := range selected[:min(len(selected), cmp.Or(target.Limit, len(selected)))] {
		what := object.GetKind() + " " + object.GetName()
		if err := f(c, object); err != nil {
			return fmt.Errorf("%s: %w", what, err)
		}
	}
	return nil
}
