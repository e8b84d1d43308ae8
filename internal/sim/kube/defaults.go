package kube

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/json"
)

// withDefaults returns a new object as the API server shows it.
//
// The server fills in defaults whenever it decodes, from a request or from etcd. In between, a creation drops the status
// and fills in generated fields, so a claim's phase and a Job's labels appear only on reading. An update starts from what
// was read, and so stores them. Only the server knows its defaults, so it is asked, once for each object.
func (m *Mirror) withDefaults(stored *unstructured.Unstructured, revision int64) (map[string]any, error) {
	kind := stored.GroupVersionKind()
	if m.watches != nil || kind.Kind == "Event" {
		return stored.Object, nil
	}
	mapping, err := m.plane.Mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if meta.IsNoMatchError(err) {
		return stored.Object, nil
	} else if err != nil {
		return nil, err
	}
	// The world's own definitions give a status no default, which a test checks.
	if m.plane.IsInstalledCRD(mapping.Resource.GroupResource().String()) {
		return stored.Object, nil
	}
	body, err := m.readAt(mapping, stored, revision)
	if body == nil || err != nil {
		return stored.Object, err
	}
	var list struct {
		Items []map[string]any `json:"items"`
	}
	if err := json.Unmarshal(shiftTimes(body, -m.StoredOffset()), &list); err != nil || len(list.Items) != 1 {
		return stored.Object, err
	}
	shown := &unstructured.Unstructured{Object: list.Items[0]}
	shown.SetGroupVersionKind(kind)
	shown.SetResourceVersion("")
	return shown.Object, nil
}

// readAt lists one object as it was at a revision, since an outsider may have written again. It returns nil if the kind
// or the revision is no longer served.
func (m *Mirror) readAt(mapping *meta.RESTMapping, object *unstructured.Unstructured, revision int64) ([]byte, error) {
	path := []string{"apis", mapping.Resource.Group, mapping.Resource.Version}
	if mapping.Resource.Group == "" {
		path[0] = "api"
	}
	if object.GetNamespace() != "" {
		path = append(path, "namespaces", object.GetNamespace())
	}
	address, err := url.JoinPath(m.plane.Config.Host, append(path, mapping.Resource.Resource)...)
	if err != nil {
		return nil, err
	}
	query := url.Values{
		"fieldSelector":   {fields.OneTermEqualSelector("metadata.name", object.GetName()).String()},
		"resourceVersion": {strconv.FormatInt(revision, 10)}, "resourceVersionMatch": {"Exact"},
	}
	request, err := http.NewRequestWithContext(m.plane.Alive(), http.MethodGet, address+"?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	response, err := m.plane.Writer.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	switch response.StatusCode {
	case http.StatusOK:
		return body, err
	case http.StatusNotFound, http.StatusGone:
		return nil, nil
	}
	return nil, fmt.Errorf("the API server answered %s: %.200s", response.Status, body)
}
