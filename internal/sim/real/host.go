package real

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/fixtures/api/capv"
	"github.com/vrepro/vrepro/fixtures/api/capvsupervisor"
	"github.com/vrepro/vrepro/fixtures/api/cns"
	"github.com/vrepro/vrepro/fixtures/api/tkc"
	"github.com/vrepro/vrepro/fixtures/api/vmop"
	"github.com/vrepro/vrepro/internal/loopback"
	"github.com/vrepro/vrepro/internal/sim/blueprint"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/controlplane/webhooks"
	"github.com/vrepro/vrepro/internal/sim/real/apiproxy"
	"github.com/vrepro/vrepro/internal/sim/real/kubeadm"
	"github.com/vrepro/vrepro/internal/sim/testbed"
	"github.com/vrepro/vrepro/internal/sim/vcenter"
	"github.com/vrepro/vrepro/internal/worldclock"
)

// host is all that a real program is given in one cluster. It outlasts the program's restarts.
type host struct {
	program Program
	release string
	bed     *testbed.Testbed
	// component is the one that it stands in for.
	component component.Component
	cluster   *component.Cluster
	dir       string

	proxies        map[*component.Cluster]*apiproxy.Proxy
	vcenter        *vcenter.Link
	passwordSuffix string
	ports          map[string]int
	reservations   []io.Closer
	// restoreCRDs gives the cluster back the definitions that the program has replaced.
	restoreCRDs func(context.Context) error
	// requests and objects are set if the process is on the world's clock.
	requests    *worldclock.Requests
	objects     map[*component.Cluster]*apiproxy.Objects
	certificate tls.Certificate
	// probe asks whether the process is ready.
	probe *http.Client
	// ownCalls counts its calls among the world's first seenCalls to vCenter.
	seenCalls, ownCalls int

	// life is nil while no process runs.
	life    *life
	starts  int
	crashes []string
	output  output
	writes  writeLog
	// failure is why the process could not be started.
	failure error
}

func (r *Runner) newHost(program Program, release string, c component.Component, in *component.Cluster) (_ *host, err error) {
	h := &host{
		program: program, release: release, bed: r.bed, component: c, cluster: in, seenCalls: len(r.world.Calls()),
		proxies: map[*component.Cluster]*apiproxy.Proxy{}, ports: map[string]int{},
		// A process may make its own certificate for its health port, and is sent nothing.
		probe: &http.Client{
			Transport:     &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	if h.dir, err = os.MkdirTemp(h.bed.Management.Mirror.Plane().Dir(), "real-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			h.close()
		}
	}()
	if h.vcenter, err = h.bed.VCenter.Link(c.Name, true); err != nil {
		return nil, err
	}
	if program.onWorldClock {
		h.requests, h.objects = r.lockstep.requests, r.lockstep.objects
	}
	h.passwordSuffix = h.vcenter.AdmitProcess(h.requests)
	// The management cluster comes last, because its Secrets lead to the other proxies.
	for _, cluster := range slices.Backward(h.bed.Clusters()) {
		if err := h.openProxy(cluster, r.kubeadm); err != nil {
			return nil, err
		}
	}
	if h.certificate, err = loopback.NewCertificate(); err != nil {
		return nil, err
	}
	return h, h.writeCredentials()
}

func (h *host) openProxy(cluster *component.Cluster, clusters *kubeadm.Clusters) error {
	plane := cluster.Mirror.Plane()
	disguise := &apiproxy.Disguise{HiddenGroups: otherFlavoursGroups(h.bed.Flavour), SecretValues: map[string][]byte{}}
	if h.component.ConfigSecret != "" {
		disguise.Server, disguise.Address, disguise.PasswordSuffix = blueprint.Server(), h.vcenter.URL().Host, h.passwordSuffix
	}
	if h.program.accountByServer {
		disguise.AccountKeyPrefix = h.vcenter.URL().Hostname() + "."
	}
	for workload, proxy := range h.proxies {
		disguise.SecretValues[component.StoredKubeconfig(workload.Key)] = proxy.Kubeconfig
	}
	var pods apiproxy.Pods
	if h.program.isKubeadmProvider() {
		disguise.Secrets = clusters
		pods = func(pod types.NamespacedName) (func(net.Conn), *apierrors.StatusError) {
			return clusters.Forward(cluster, pod)
		}
	}
	proxy, err := apiproxy.Open(apiproxy.Options{
		Server: plane.Config.Host, Transport: h.transport(cluster), Disguise: disguise, Requests: h.requests, Objects: h.objects[cluster],
		Lag: h.newLag(cluster), Pods: pods,
	})
	if err != nil {
		return err
	}
	h.proxies[cluster] = proxy
	modelled := cluster.Link(h.component.Name, "")
	follow := func() bool {
		proxy.Set(modelled.Condition())
		return true
	}
	follow()
	modelled.OnChange(follow)
	expire := func() {
		var at *time.Time
		if expired, ok := errors.AsType[component.ExpiredError](cluster.Endpoint.Outage()); ok {
			at = new(expired.Shown(h.bed.Offset()))
		}
		proxy.Expire(at)
	}
	expire()
	cluster.Endpoint.Observe(expire)
	return nil
}

// otherFlavoursGroups lists what a management cluster of the flavour would not serve. All flavours share API servers,
// and a program may choose its mode by what it discovers.
func otherFlavoursGroups(flavour fixtures.Flavour) []string {
	if flavour == fixtures.Supervisor {
		return []string{capv.GroupVersion.Group}
	}
	return []string{capvsupervisor.GroupVersion.Group, vmop.GroupVersion.Group, cns.GroupVersion.Group, tkc.GroupVersion.Group}
}

func (h *host) kubeconfigPath(cluster *component.Cluster) string {
	return filepath.Join(h.dir, url.PathEscape(cluster.Name())+".kubeconfig")
}

// certDir is where controller-runtime looks by default, since TMPDIR is the host's directory.
func (h *host) certDir() string {
	return filepath.Join(h.dir, "k8s-webhook-server", "serving-certs")
}

func (h *host) vcenterCAPath() string { return filepath.Join(h.dir, "vcenter.pem") }

func (h *host) writeCredentials() error {
	key, err := loopback.KeyPEM(h.certificate)
	if err != nil {
		return err
	}
	files := map[string][]byte{
		filepath.Join(h.certDir(), "tls.crt"): loopback.PEM(h.certificate),
		filepath.Join(h.certDir(), "tls.key"): key,
		h.vcenterCAPath():                     h.vcenter.CertificatePEM(),
	}
	for cluster, proxy := range h.proxies {
		files[h.kubeconfigPath(cluster)] = proxy.Kubeconfig
	}
	for path, content := range files {
		err = errors.Join(err, writePrivate(path, content))
	}
	return err
}

func writePrivate(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}

// install gives the cluster the program's CRDs, webhooks and objects.
func (h *host) install(ctx context.Context) error {
	address, err := h.expand(webhookAddress)
	if err != nil {
		return err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(h.certificate.Leaf)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: address})
	proxy.Transport, proxy.ErrorLog = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}}, log.New(io.Discard, "", 0)
	server := webhooks.StandIn{Owner: cmp.Or(testbed.WebhookOwner(h.component.Name), h.component.Name), Handler: proxy}

	plane := h.cluster.Mirror.Plane()
	h.restoreCRDs, err = plane.AdoptCRDs(ctx, server, slices.DeleteFunc(slices.Clone(h.program.CRDs), func(crd *apiextensionsv1.CustomResourceDefinition) bool {
		return slices.Contains(otherFlavoursGroups(h.bed.Flavour), crd.Spec.Group)
	}))
	if err != nil {
		return err
	}
	if err := plane.Webhooks.Adopt(ctx, server, h.program.Webhooks); err != nil {
		return fmt.Errorf("installing its webhooks: %w", err)
	}
	for _, manifest := range h.program.Objects {
		object := &unstructured.Unstructured{}
		expanded, err := h.expand(manifest)
		if err := errors.Join(err, yaml.Unmarshal([]byte(expanded), object)); err != nil {
			return err
		}
		if err := h.cluster.Ensure(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

func (h *host) close() {
	if h.life != nil {
		h.life.process.Kill()
	}
	for _, proxy := range h.proxies {
		proxy.Close()
	}
	for _, reservation := range h.reservations {
		_ = reservation.Close()
	}
	_ = os.RemoveAll(h.dir)
}

func (h *host) report() Report {
	report := Report{
		Component: h.component.Name, Cluster: h.cluster.Name(), Command: h.program.Command, Version: h.program.Version, Release: h.release,
		WorldClock: h.program.onWorldClock, Starts: h.starts, Crashes: h.crashes, FailedRequests: map[string]int{},
	}
	report.Lacking, report.Errors, report.Blocked = h.output.findings()
	for _, method := range h.vcenter.Unmodelled() {
		report.Lacking = append(report.Lacking, "vCenter has no "+method)
	}
	for cluster, proxy := range h.proxies {
		traffic := proxy.Traffic()
		for _, resource := range traffic.Unserved {
			report.Lacking = append(report.Lacking, "the "+cluster.Name()+" cluster serves no "+resource)
		}
		report.Writes += traffic.Writes
		if report.Requests += traffic.Requests; traffic.Failed > 0 {
			report.FailedRequests[cluster.Name()] = traffic.Failed
		}
	}
	slices.Sort(report.Lacking)
	return report
}
