package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Save writes what the caller has changed in an API struct since reading it: first the status, then the rest.
// It sends nothing if nothing differs or the object is gone. It would undo a write made while the step had
// yielded, so such a step must read again first.
func (c *Client) Save(ctx context.Context, object client.Object) error {
	r := c.known(object)
	if r == nil {
		return nil
	}
	// The step's copy may be older than the cache's, or be the reply to a write that the cache has yet to show.
	if version := object.GetResourceVersion(); version != r.Object.GetResourceVersion() {
		isCopied := func(r *Record) bool {
			return r.Object.GetUID() == object.GetUID() && r.Object.GetResourceVersion() == version
		}
		if i := slices.IndexFunc(c.mirror.replaced, isCopied); i >= 0 {
			r = c.mirror.replaced[i]
		} else {
			r = cmp.Or(c.mirror.unseenState(object, isCopied), r)
		}
	}
	return c.SaveSince(ctx, r.Object, object)
}

// known returns the cache's record of an object, or nil if it is gone. One that the caller has just created may not be
// in the cache yet.
func (c *Client) known(object client.Object) *Record {
	r := c.mirror.Record(c.KindOf(object).GroupKind(), client.ObjectKeyFromObject(object))
	if r != nil && r.Object.GetUID() == object.GetUID() {
		return r
	}
	return c.mirror.unseenState(object, func(*Record) bool { return true })
}

// SaveSince is Save for what differs from an earlier copy of the object. It leaves the fields alone that others
// have written since.
func (c *Client) SaveSince(ctx context.Context, before, object client.Object) error {
	r := c.known(object)
	if r == nil {
		return nil
	}
	object.GetObjectKind().SetGroupVersionKind(r.Kind())
	object.SetResourceVersion(before.GetResourceVersion())
	if reflect.DeepEqual(before, object) {
		return nil
	}
	onlyStatus, allButStatus := withStatusOf(before, object), withStatusOf(object, before)
	var conflict error
	if !same(before, onlyStatus) {
		if conflict = c.saveStatus(ctx, r, before, onlyStatus, object); conflict != nil && !apierrors.IsConflict(conflict) {
			return client.IgnoreNotFound(conflict)
		}
	}
	if same(before, allButStatus) {
		return conflict
	}
	patch, err := client.MergeFrom(before).Data(allButStatus)
	if err == nil && string(patch) != "{}" {
		err = client.IgnoreNotFound(c.send(ctx, c.mirror.raw.Patch(types.MergePatchType), patch, object))
	}
	return cmp.Or(err, conflict)
}

// saveStatus replaces the status if the cache knows of no later write, because a patch costs both sides more. If there
// has been one, the API server answers with a conflict. For Kubernetes' own controllers that is the end of it. Cluster
// API's patch helper, which the others use, loses only the conditions.
func (c *Client) saveStatus(ctx context.Context, cached *Record, before, after, result client.Object) error {
	var conflict error
	if cached.Object.GetResourceVersion() == before.GetResourceVersion() {
		body, err := json.Marshal(after)
		if err != nil {
			return err
		}
		conflict = c.send(ctx, c.mirror.raw.Put().SubResource("status").SetHeader("Content-Type", "application/json"), body, result)
		if !apierrors.IsConflict(conflict) || clientgoscheme.Scheme.IsGroupRegistered(cached.Kind().Group) {
			return conflict
		}
	}
	patch, err := client.MergeFrom(before).Data(after)
	if err == nil && conflict != nil {
		var hadConditions bool
		if patch, hadConditions, err = withoutConditions(patch); !hadConditions {
			conflict = nil
		}
	}
	if err == nil {
		err = c.send(ctx, c.mirror.raw.Patch(types.MergePatchType).SubResource("status"), patch, result)
	}
	return cmp.Or(err, conflict)
}

// withoutConditions takes the conditions out of a status patch, wherever an API version keeps them.
func withoutConditions(patch []byte) (rest []byte, had bool, err error) {
	var fields map[string]any
	if err := utiljson.Unmarshal(patch, &fields); err != nil {
		return nil, false, err
	}
	for _, path := range []string{"status.conditions", "status.v1beta2.conditions", "status.deprecated.v1beta1.conditions"} {
		_, found, _ := unstructured.NestedFieldNoCopy(fields, strings.Split(path, ".")...)
		had = had || found
		unstructured.RemoveNestedField(fields, strings.Split(path, ".")...)
	}
	rest, err = json.Marshal(fields)
	return rest, had, err
}

// send does not decode the reply, since the mirror decodes the same object a moment later.
func (c *Client) send(ctx context.Context, request *rest.Request, body []byte, object client.Object) error {
	kind := c.KindOf(object)
	mapping, err := c.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return err
	}
	root := "/apis"
	if kind.Group == "" {
		root = "/api"
	}
	request.AbsPath(root, kind.Group, kind.Version).
		NamespaceIfScoped(object.GetNamespace(), object.GetNamespace() != "").
		Resource(mapping.Resource.Resource).Name(object.GetName()).
		Param("fieldManager", c.fieldManager).Param("fieldValidation", metav1.FieldValidationIgnore).Body(body)
	return c.write(ctx, changing("update", object, nil), func() error {
		result := request.Do(ctx)
		if err := result.Error(); err != nil {
			return err
		}
		data, _ := result.Raw()
		var reply struct {
			Metadata struct {
				ResourceVersion string `json:"resourceVersion"`
			} `json:"metadata"`
		}
		err := json.Unmarshal(data, &reply)
		object.SetResourceVersion(reply.Metadata.ResourceVersion)
		return err
	})
}

// withStatusOf returns a shallow copy of object that has the other's status, if their kind has one.
func withStatusOf(object, other client.Object) client.Object {
	mixed := reflect.New(reflect.TypeOf(object).Elem())
	mixed.Elem().Set(reflect.ValueOf(object).Elem())
	if status := mixed.Elem().FieldByName("Status"); status.IsValid() {
		status.Set(reflect.ValueOf(other).Elem().FieldByName("Status"))
	}
	return mixed.Interface().(client.Object)
}

// same tries the stricter comparison first, which is the faster and nearly always decides.
func same(a, b client.Object) bool {
	return reflect.DeepEqual(a, b) || equality.Semantic.DeepEqual(a, b)
}
