package play

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/expr"
	"github.com/vrepro/vrepro/scenarios/internal/format"
	"github.com/vrepro/vrepro/sim"
)

func (p *Player) objectStep(ctx context.Context, s format.ObjectSteps) error {
	switch {
	case s.Create != nil:
		return p.write(ctx, *s.Create, false)
	case s.Apply != nil:
		return p.write(ctx, *s.Apply, true)
	case s.Patch != nil:
		return p.patch(ctx, *s.Patch)
	case s.Delete != nil:
		return p.delete(ctx, *s.Delete)
	}
	return errNoAction
}

func (p *Player) client(cluster, fieldManager string) (client.Client, error) {
	c, err := p.world.Client(cmp.Or(cluster, sim.Management))
	if err != nil || fieldManager == "" {
		return c, err
	}
	return client.WithFieldOwner(c, fieldManager), nil
}

func (p *Player) write(ctx context.Context, manifest format.Manifest, apply bool) error {
	c, err := p.client(manifest.In, manifest.As)
	if err != nil {
		return err
	}
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(manifest.Object); err != nil {
		return err
	}
	if namespaced, _ := c.IsObjectNamespaced(object); namespaced {
		object.SetNamespace(cmp.Or(object.GetNamespace(), metav1.NamespaceDefault))
	}
	if apply {
		return c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.ForceOwnership)
	}
	return c.Create(ctx, object, client.FieldValidation(metav1.FieldValidationStrict))
}

// each calls f with a copy of every object that the target selects.
func (p *Player) each(target format.Target, f func(*unstructured.Unstructured) error) error {
	where, err := p.cel.CompileCondition(cmp.Or(target.Where, "true"))
	if err != nil {
		return err
	}
	objects, err := p.world.Objects(cmp.Or(target.In, sim.Management))
	if err != nil {
		return err
	}
	var selected []*unstructured.Unstructured
	var others []string
	for _, fields := range objects {
		object := &unstructured.Unstructured{Object: fields}
		if expr.ResourceOf(object.GetKind()) != target.Resource {
			continue
		}
		if (target.Namespace == "" || target.Namespace == object.GetNamespace()) && (target.Name == "" || target.Name == object.GetName()) && where.Selects(fields) {
			selected = append(selected, object.DeepCopy())
		} else {
			others = append(others, object.GetName())
		}
	}
	if len(selected) == 0 {
		return &Failure{Expected: "the step to select some " + target.Resource, Found: fmt.Sprintf("none among %v", others)}
	}
	for _, object := range selected[:min(len(selected), cmp.Or(target.Limit, len(selected)))] {
		if err := f(object); err != nil {
			return fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

func (p *Player) patch(ctx context.Context, step format.Patch) error {
	c, err := p.client(step.In, step.As)
	if err != nil {
		return err
	}
	return p.each(step.Target, func(object *unstructured.Unstructured) error {
		patch := client.RawPatch(types.MergePatchType, step.Merge)
		if step.JSON != nil {
			patch = client.RawPatch(types.JSONPatchType, step.JSON)
		}
		if step.DropManager != "" {
			if patch, err = dropManager(object, step.DropManager); err != nil {
				return err
			}
		}
		kind := object.GroupVersionKind()
		kind.Version = cmp.Or(step.Version, kind.Version)
		object.SetGroupVersionKind(kind)
		if step.Status {
			return c.Status().Patch(ctx, object, patch)
		}
		return c.Patch(ctx, object, patch)
	})
}

func dropManager(object *unstructured.Unstructured, manager string) (client.Patch, error) {
	entries := object.GetManagedFields()
	kept := slices.DeleteFunc(slices.Clone(entries), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == manager })
	if len(kept) == len(entries) {
		return nil, fmt.Errorf("no fields are managed by %q", manager)
	}
	if len(kept) == 0 {
		// The API server ignores an empty list, and takes this for one.
		kept = []metav1.ManagedFieldsEntry{{}}
	}
	data, err := json.Marshal(map[string]metav1.ObjectMeta{"metadata": {ManagedFields: kept}})
	return client.RawPatch(types.MergePatchType, data), err
}

func (p *Player) delete(ctx context.Context, step format.Delete) error {
	c, err := p.client(step.In, "")
	if err != nil {
		return err
	}
	options := &client.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if step.Force {
		options.GracePeriodSeconds = new(int64(0))
	}
	return p.each(step.Target, func(object *unstructured.Unstructured) error { return c.Delete(ctx, object, options) })
}
