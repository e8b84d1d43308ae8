package hostcluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/vrepro/vrepro/internal/sim/controlplane/apipath"
)

// guard is the transport of a hosted plane's clients. It labels what they create, and keeps them off all else.
type guard struct {
	host *Host
	next http.RoundTripper
}

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	target := apipath.Parse(request.URL.Path)
	// An access review stores nothing.
	if request.Method == http.MethodGet || target.Group == authorizationv1.GroupName {
		return g.next.RoundTrip(request)
	}
	g.host.writing.RLock()
	defer g.host.writing.RUnlock()
	if request.Body != nil {
		defer func(body io.Closer) { _ = body.Close() }(request.Body)
	}
	if g.host.closed {
		return nil, errors.New("the cluster has been given back")
	}
	if err := errors.Join(request.Context().Err(), context.Cause(g.host.alive)); err != nil {
		return nil, err
	}
	ctx, cancel := uninterrupted(request.Context())
	defer cancel()
	request = request.Clone(ctx)
	if err := g.admit(request, target); err != nil {
		return nil, err
	}
	response, err := g.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func(body io.Closer) { _ = body.Close() }(response.Body)
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(reply))
	if target.GroupVersionResource == namespaceResource && response.StatusCode == http.StatusCreated && !request.URL.Query().Has("dryRun") {
		var namespace metav1.PartialObjectMetadata
		if err := json.Unmarshal(reply, &namespace); err != nil {
			return nil, err
		}
		g.host.namespaces.Store(namespace.Name, true)
	}
	return response, nil
}

func (g guard) admit(request *http.Request, target apipath.Target) error {
	resource := target.GroupResource()
	_, hosted := g.host.find(resource)
	setting := target.GroupVersionResource == definitionResource || slices.Contains(webhookResources, target.GroupVersionResource)
	if !hosted && !setting || target.Subresource == "binding" {
		return fmt.Errorf("a world cannot write %s on a host cluster", strings.TrimSuffix(resource.String()+"/"+target.Subresource, "/"))
	}
	creates := request.Method == http.MethodPost && target.Name == ""
	applies := strings.HasPrefix(request.Header.Get("Content-Type"), "application/apply-patch") && target.Subresource == ""
	owned := g.host.ownsAll(resource, target.Namespace)
	if !creates && !owned {
		if target.Name == "" {
			return fmt.Errorf("the host cluster has %s of its own there", resource)
		}
		present, err := g.host.Metadata.Resource(target.GroupVersionResource).Namespace(target.Namespace).Get(request.Context(), target.Name, metav1.GetOptions{})
		if err == nil && !isMade(present) {
			return fmt.Errorf("%s %s is the host cluster's own", resource, target.Name)
		} else if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	podSpec, runs := map[string][]string{
		"pods": {"spec"}, "deployments.apps": {"spec", "template", "spec"}, "replicasets.apps": {"spec", "template", "spec"},
	}[resource.String()]
	switch {
	case !creates && !applies || owned && !runs:
		return nil
	case runs && !owned:
		// Their pods would have no label, and so would not be known as the harness's.
		return fmt.Errorf("on a host cluster, a world's %s must be in a namespace of its own", resource)
	}
	return editBody(request, func(object *unstructured.Unstructured) error {
		if runs {
			return keepUnscheduled(object, podSpec)
		}
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{madeLabel: "true"}))
		return nil
	})
}

// keepUnscheduled keeps pods from every real kubelet. No scheduler has that name, and the API server binds no pod with a gate.
func keepUnscheduled(object *unstructured.Unstructured, podSpec []string) error {
	value, _, err := unstructured.NestedFieldNoCopy(object.Object, podSpec...)
	spec, ok := value.(map[string]any)
	if err != nil || !ok {
		return fmt.Errorf("%s has no %s", object.GetName(), strings.Join(podSpec, "."))
	}
	delete(spec, "nodeName")
	spec["schedulerName"], spec["schedulingGates"] = "vrepro", []any{map[string]any{"name": "vrepro.io/simulated"}}
	return nil
}

func editBody(request *http.Request, edit func(*unstructured.Unstructured) error) error {
	if request.Body == nil {
		return errors.New("the request has no object")
	}
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return err
	}
	object := &unstructured.Unstructured{}
	if body, err = apipath.AsJSON(request, body); err == nil {
		err = object.UnmarshalJSON(body)
	}
	if err != nil {
		return fmt.Errorf("reading the request's object: %w", err)
	}
	if err := edit(object); err != nil {
		return err
	}
	if body, err = object.MarshalJSON(); err != nil {
		return err
	}
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return nil
}
