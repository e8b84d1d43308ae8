package apipath

import (
	"encoding/json"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"
)

// AsJSON returns a request's body as JSON, for a proxy to edit, and mends its Content-Type to suit.
func AsJSON(r *http.Request, body []byte) ([]byte, error) {
	if !strings.HasPrefix(r.Header.Get("Content-Type"), runtime.ContentTypeProtobuf) {
		return yaml.YAMLToJSON(body)
	}
	object, kind, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
	if err != nil {
		return nil, err
	}
	r.Header.Set("Content-Type", runtime.ContentTypeJSON)
	object.GetObjectKind().SetGroupVersionKind(*kind)
	return json.Marshal(object)
}
