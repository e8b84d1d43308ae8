package apiproxy

import (
	"bytes"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
)

func TestAProcessCannotGiveANodeAnAddressOffLoopback(t *testing.T) {
	const (
		reported = `[{"address":"a","type":"Hostname"},{"address":"240.10.0.2","type":"InternalIP"},{"address":"240.10.0.2","type":"ExternalIP"}]`
		stored   = `[{"address":"a","type":"Hostname"},{"address":"127.0.0.1","type":"InternalIP"},{"address":"127.10.0.2","type":"ExternalIP"}]`
		status   = "/api/v1/nodes/a/status"
	)
	var binary bytes.Buffer
	gomega.NewWithT(t).Expect(protobuf.NewSerializer(nil, nil).Encode(&corev1.Node{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"},
		Status:   corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "240.10.0.2"}}},
	}, &binary)).To(gomega.Succeed())

	for name, test := range map[string]struct{ path, contentType, body, want string }{
		"strategic patch": {status, string(types.StrategicMergePatchType), `{"status":{"addresses":` + reported + `}}`, stored},
		"JSON patch":      {status, string(types.JSONPatchType), `[{"op":"add","path":"/status/addresses","value":` + reported + `}]`, stored},
		"one field":       {status, string(types.JSONPatchType), `[{"op":"add","path":"/status/addresses/1/address","value":"240.10.0.2"}]`, `"value":"127.0.0.1"`},
		"apply":           {status, string(types.ApplyYAMLPatchType), "status:\n  addresses: " + reported, stored},
		"protobuf":        {status, runtime.ContentTypeProtobuf, binary.String(), `"addresses":[{"address":"127.0.0.1","type":"InternalIP"}]`},
		"a large number":  {status, runtime.ContentTypeJSON, `{"metadata":{"generation":9007199254740993}}`, "9007199254740993"},
		"another kind":    {"/apis/cluster.x-k8s.io/v1beta2/namespaces/n/machines/a/status", runtime.ContentTypeJSON, reported, reported},
	} {
		t.Run(name, func(t *testing.T) {
			g := gomega.NewWithT(t)
			request := httptest.NewRequestWithContext(t.Context(), http.MethodPatch, test.path, strings.NewReader(test.body))
			request.Header.Set("Content-Type", test.contentType)
			g.Expect(new(Disguise).request(request)).To(gomega.Succeed())
			g.Expect(io.ReadAll(request.Body)).To(gomega.ContainSubstring(test.want))
			g.Expect(request.Header.Get("Content-Type")).NotTo(gomega.Equal(runtime.ContentTypeProtobuf))
		})
	}

	unreadable := httptest.NewRequestWithContext(t.Context(), http.MethodPut, status, strings.NewReader("\xd9\xd9\xf7"))
	gomega.NewWithT(t).Expect(new(Disguise).request(unreadable)).NotTo(gomega.Succeed())
}

func TestAnAccountCanBeShownUnderItsServersName(t *testing.T) {
	disguise := Disguise{PasswordSuffix: "+", AccountKeyPrefix: "vc."}
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	shown := disguise.editSecrets([]byte(`[{"data":{"ca-file":"YQ==","password":"` + encode("p") + `","thumbprint":"Yg==","username":"dQ=="}},{"data":{"key":"Yw=="}}]`))
	gomega.NewWithT(t).Expect(shown).To(gomega.MatchJSON(`[{"data":{"vc.password":"` + encode("p+") + `","vc.username":"dQ=="}},{"data":{"key":"Yw=="}}]`))
}
