package kubebuilder

import (
	"context"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim/component"
)

// withReader is a client that takes its reads elsewhere.
type withReader struct {
	client.Client
	// reader chooses where an object or a list is read.
	reader func(runtime.Object) (client.Reader, error)
}

func (c withReader) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	reader, err := c.reader(object)
	if err != nil {
		return err
	}
	return reader.Get(ctx, key, object, options...)
}

func (c withReader) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	reader, err := c.reader(list)
	if err != nil {
		return err
	}
	return reader.List(ctx, list, options...)
}

// cachedClient reads Unstructured objects through the component's view.
func cachedClient(env *component.Env) client.Client {
	return withReader{env.Client, func(object runtime.Object) (client.Reader, error) {
		if isPartlyMirrored(object) {
			return env.APIReader(), nil
		}
		return env.Client, nil
	}}
}

// uncachedClient reads Unstructured objects as they are now, if the component's link is up.
func uncachedClient(env *component.Env) client.Client {
	return withReader{env.Client, func(object runtime.Object) (client.Reader, error) {
		if isPartlyMirrored(object) {
			return env.APIReader(), env.Client.Unreachable()
		}
		return env.Client.Live(), nil
	}}
}

// isPartlyMirrored reports whether the mirror lacks objects of the kind, which belong to the API server and outlast worlds.
func isPartlyMirrored(object runtime.Object) bool {
	kind := itemKind(object.GetObjectKind().GroupVersionKind()).GroupKind()
	return kind == schema.GroupKind{Kind: "Namespace"} || kind.Group == apiextensionsv1.GroupName || kind.Group == registrationv1.GroupName
}
