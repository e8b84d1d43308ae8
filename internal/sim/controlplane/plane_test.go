package controlplane

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/vrepro/vrepro/internal/binaries"
	"github.com/vrepro/vrepro/internal/loopback"
	"github.com/vrepro/vrepro/internal/sim/controlplane/webhooks"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func TestAStartedPlane(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts an API server")
	}
	log.SetLogger(logr.Discard())
	programs := must(binaries.Provision(t.Context(), binaries.Options{Progress: t.Output()}))(t)
	// This is too long for the address of a socket.
	deep := filepath.Join(t.TempDir(), strings.Repeat("deep ", 25))
	gomega.NewWithT(t).Expect(os.Mkdir(deep, 0o755)).To(gomega.Succeed())
	t.Setenv("TMPDIR", deep)
	onPods := webhooks.Webhook{Owner: "owner", Name: "guard.example.com", Path: "/guard", Rule: admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Update},
		Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
	}}
	p := must(Start(t.Context(), Options{Binaries: programs, Scheme: scheme.Scheme, Webhooks: []webhooks.Webhook{onPods}}))(t)
	defer func() { gomega.NewWithT(t).Expect(p.Stop()).To(gomega.Succeed()) }()

	t.Run("has certificates that are valid from 2020 until 2100", func(t *testing.T) { checkCertificates(t, p) })
	t.Run("serves etcd's keys only in its private directory", func(t *testing.T) { checkEtcd(t, p) })
	t.Run("serves webhooks and logs only to the API server", func(t *testing.T) { checkRoutes(t, p) })
}

func checkEtcd(t *testing.T, p *Plane) {
	g := gomega.NewWithT(t)
	g.Expect(os.Stat(p.Dir())).To(gomega.HaveField("Mode()", fs.ModeDir|0o700))
	member := must(p.Etcd.MemberList(t.Context()))(t).Members[0]
	g.Expect(member.ClientURLs).To(gomega.ConsistOf(etcdURL))
	for _, socket := range []string{etcdURL, peerURL} {
		info := must(os.Stat(filepath.Join(p.Dir(), strings.TrimPrefix(socket, "unix://"))))(t)
		g.Expect(info.Mode().Type()).To(gomega.Equal(fs.ModeSocket))
	}
	response := must(http.Post(p.envtest.Etcd.URL.String()+"/v3/kv/range", "application/json", strings.NewReader(`{"key": "YQ=="}`)))(t)
	g.Expect(response).To(gomega.HaveHTTPStatus(http.StatusNotFound))
	_ = response.Body.Close()
}

func checkRoutes(t *testing.T, p *Plane) {
	g, ctx := gomega.NewWithT(t), t.Context()
	p.Routes.Handle(webhooks.LogsPath, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "a log line") }))
	p.Routes.Handle("/guard", &admission.Webhook{Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response {
		return admission.Denied("the guard says no")
	})})
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node"}}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: loopbackAddress}}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "pod"}}
	pod.Spec = corev1.PodSpec{NodeName: "node", Containers: []corev1.Container{{Name: "main", Image: "image"}}}
	g.Expect(errors.Join(p.Client.Create(ctx, node), p.Client.Create(ctx, pod))).To(gomega.Succeed())
	g.Expect(p.Client.Update(ctx, pod)).To(gomega.MatchError(gomega.ContainSubstring("the guard says no")))
	g.Expect(p.HTTP.Get(p.Config.Host + "api/v1/namespaces/default/pods/pod/log")).To(gomega.HaveHTTPBody("a log line"))

	var configuration admissionv1.ValidatingWebhookConfiguration
	g.Expect(p.Client.Get(ctx, client.ObjectKey{Name: "owner-validating-webhook-configuration"}, &configuration)).To(gomega.Succeed())
	service := configuration.Webhooks[0].ClientConfig
	guard := must(url.Parse(*service.URL))(t)
	config := &tls.Config{RootCAs: must(cert.NewPoolFromBytes(append(service.CABundle, p.Routes.Conversion("").CABundle...)))(t)}
	for _, certificates := range [][]tls.Certificate{nil, {must(loopback.NewCertificate("localhost"))(t)}} {
		config.Certificates = certificates
		other := &http.Client{Transport: &http.Transport{TLSClientConfig: config.Clone(), DisableKeepAlives: true}}
		for _, address := range []string{p.Routes.Address(), guard.Host} {
			for _, path := range []string{"/guard", "/" + rand.Text() + "/guard", webhooks.LogsPath + "/default/pod/main", strings.TrimSuffix(guard.Path, "/guard") + webhooks.LogsPath + "/default/pod/main"} {
				response := must(other.Get("https://" + address + path))(t)
				g.Expect(response).To(gomega.HaveHTTPStatus(http.StatusUnauthorized), path)
				_ = response.Body.Close()
			}
		}
	}
}

func checkCertificates(t *testing.T, p *Plane) {
	user := must(cert.ParseCertsPEM(p.Config.CertData))(t)[0]
	servers := map[string][]byte{must(url.Parse(p.Config.Host))(t).Host: p.Config.CAData, p.Routes.Address(): p.Routes.Conversion("").CABundle}
	for _, year := range []int{2020, 2100} {
		now := time.Date(year, time.January, 1, 0, 0, 0, 0, time.UTC)
		for address, authority := range servers {
			config := &tls.Config{RootCAs: must(cert.NewPoolFromBytes(authority))(t), Time: func() time.Time { return now }}
			_ = must(tls.Dial("tcp", address, config))(t).Close()
		}
		roots := must(cert.NewPoolFromBytes(p.Config.CAData))(t)
		must(user.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: now, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}))(t)
	}
}
