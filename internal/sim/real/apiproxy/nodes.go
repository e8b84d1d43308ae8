package apiproxy

import (
	"encoding/json"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/vrepro/vrepro/internal/sim/controlplane/apipath"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

// confineNode keeps the addresses in a write to a Node on loopback, as a kubelet of the world does. The API server
// dials the InternalIP for logs, and a cloud provider copies vCenter's label for the guest into it.
func confineNode(r *http.Request, body []byte) ([]byte, error) {
	if target := apipath.Parse(r.URL.Path); target.Group != "" || target.Resource != "nodes" || r.Method == http.MethodDelete || len(body) == 0 {
		return body, nil
	}
	body, err := apipath.AsJSON(r, body)
	if err != nil {
		return nil, err
	}
	var document any
	if err := utiljson.Unmarshal(body, &document); err != nil {
		return nil, err
	}
	return json.Marshal(confineAddresses(document))
}

// confineAddresses looks everywhere, because each kind of patch has the addresses in another place.
func confineAddresses(value any) any {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			confineAddresses(item)
		}
	case map[string]any:
		if address, ok := value["address"].(string); ok {
			if value["address"] = inventory.GuestAddress(address); value["type"] == string(corev1.NodeInternalIP) {
				value["address"] = "127.0.0.1"
			}
		}
		// A JSON patch can set an address without saying of which type it is.
		if path, _ := value["path"].(string); strings.HasPrefix(path, "/status/addresses/") && strings.HasSuffix(path, "/address") && value["value"] != nil {
			value["value"] = "127.0.0.1"
		}
		for _, item := range value {
			confineAddresses(item)
		}
	}
	return value
}
