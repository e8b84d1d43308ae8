package kubeadm

import (
	"context"
	"crypto/tls"
	"net"
	"testing"
	"time"

	"github.com/onsi/gomega"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/cluster-api/controlplane/kubeadm/pkg/etcd"
	"sigs.k8s.io/cluster-api/controlplane/kubeadm/pkg/proxy"
	"sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/loopback"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/tokens"
	"github.com/vrepro/vrepro/internal/sim/real/apiproxy"
	"github.com/vrepro/vrepro/internal/sim/testbed"
)

const offset = 48 * time.Hour

// site has the nodes a, b and c, and is reached as KubeadmControlPlane would, with upstream's own clients.
type site struct {
	*gomega.WithT
	*Clusters
	plane  *controlPlane
	tunnel proxy.Proxy
	posted chan func()
}

func newAuthority(g *gomega.WithT) *corev1.Secret {
	authority := &secret.Certificate{Purpose: secret.EtcdCA, KeyEncryptionAlgorithm: "ECDSA-P256"}
	g.Expect(authority.Generate()).To(gomega.Succeed())
	return authority.AsSecret(client.ObjectKey{Namespace: "prod", Name: "shop"}, metav1.OwnerReference{})
}

func newSite(t *testing.T) *site {
	s := &site{WithT: gomega.NewWithT(t), posted: make(chan func(), 1)}
	cluster := &component.Cluster{Key: client.ObjectKey{Namespace: "prod", Name: "shop"}}
	s.plane = &controlPlane{
		cluster: cluster, post: func(f func()) { s.posted <- f }, authority: newAuthority(s.WithT),
		nodes: map[string]string{}, kubelets: map[string]bool{}, expiries: map[string]time.Time{"a": testbed.Epoch()},
	}
	for _, node := range []string{"a", "b", "c"} {
		s.plane.nodes["etcd-"+node], s.plane.nodes["kube-apiserver-"+node], s.plane.kubelets[node] = node, node, true
		s.Expect(cluster.Etcd.Add(node, node)).To(gomega.Succeed())
	}
	s.plane.etcd.Reset(cluster.Etcd.Members()...)
	s.Clusters = &Clusters{offset: func() time.Duration { return offset }, planes: map[*component.Cluster]*controlPlane{cluster: s.plane}}
	link, err := apiproxy.Open(apiproxy.Options{Pods: func(pod client.ObjectKey) (func(net.Conn), *apierrors.StatusError) { return s.Forward(cluster, pod) }})
	s.Expect(err).NotTo(gomega.HaveOccurred())
	t.Cleanup(link.Close)
	s.tunnel = proxy.Proxy{Kind: "pods", Namespace: metav1.NamespaceSystem, Port: 2379}
	s.tunnel.KubeConfig, err = clientcmd.RESTConfigFromKubeConfig(link.Kubeconfig)
	s.Expect(err).NotTo(gomega.HaveOccurred())
	return s
}

func (s *site) clientOf(authority *corev1.Secret) *tls.Config {
	issuer, err := keyPair(authority)
	s.Expect(err).NotTo(gomega.HaveOccurred())
	certificate, err := loopback.IssueClient(issuer, "cluster-api")
	s.Expect(err).NotTo(gomega.HaveOccurred())
	return &tls.Config{Certificates: []tls.Certificate{certificate}, InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
		served, _ := keyPair(s.plane.authority)
		return state.PeerCertificates[0].CheckSignatureFrom(served.Leaf)
	}}
}

func (s *site) etcdOn(t *testing.T, node string) *etcd.Client {
	c, err := etcd.NewClient(t.Context(), etcd.ClientConfiguration{Endpoint: "etcd-" + node, Proxy: s.tunnel, TLSConfig: s.clientOf(s.plane.authority), Logger: zap.NewNop()})
	s.Expect(err).NotTo(gomega.HaveOccurred())
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func (s *site) dial(ctx context.Context, pod string, config *tls.Config) (*tls.Conn, error) {
	dialer, err := proxy.NewDialer(s.tunnel)
	s.Expect(err).NotTo(gomega.HaveOccurred())
	tunnel, err := dialer.DialContextWithAddr(ctx, pod)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = tunnel.Close() })
	conn := tls.Client(tunnel, config)
	return conn, conn.HandshakeContext(ctx)
}

func TestEtcdHandsOverItsLeadershipAndKeepsItsQuorum(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	a := s.etcdOn(t, "a")
	members, err := a.Members(ctx)
	s.Expect(members, err).To(gomega.HaveLen(3))
	s.Expect(a.LeaderID).To(gomega.Equal(members[0].ID))
	s.Expect(a.Alarms(ctx)).To(gomega.BeEmpty())

	s.Expect(s.etcdOn(t, "b").MoveLeader(ctx, members[1].ID)).To(gomega.MatchError(gomega.ContainSubstring("not leader")))
	s.Expect(a.MoveLeader(ctx, members[1].ID)).To(gomega.Succeed())
	s.Expect(s.etcdOn(t, "c").LeaderID).To(gomega.Equal(members[1].ID))

	s.plane.mu.Lock()
	s.plane.etcd.Listen("b", "")
	s.plane.mu.Unlock()
	s.Expect(s.etcdOn(t, "c").LeaderID).To(gomega.Equal(members[0].ID))
	s.Expect(a.RemoveMember(ctx, members[2].ID)).To(gomega.MatchError(gomega.ContainSubstring("unhealthy cluster")))
	s.Expect(a.RemoveMember(ctx, members[1].ID)).To(gomega.Succeed())
	s.Expect(a.RemoveMember(ctx, members[1].ID)).To(gomega.MatchError(gomega.ContainSubstring("member not found")))
	(<-s.posted)()
	s.Expect(s.plane.cluster.Etcd.Members()).To(gomega.HaveExactElements(gomega.HaveField("Name", "a"), gomega.HaveField("Name", "c")))
}

func TestWhatAPortForwardMeets(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	s.plane.kubelets["b"] = false
	s.plane.etcd.Listen("c", "")
	for pod, want := range map[string]string{"etcd-d": `pods "etcd-d" not found`, "etcd-b": "no route to host", "etcd-c": "EOF"} {
		_, err := s.dial(ctx, pod, s.clientOf(s.plane.authority))
		s.Expect(err).To(gomega.MatchError(gomega.ContainSubstring(want)), pod)
	}

	stranger, err := s.dial(ctx, "etcd-a", s.clientOf(newAuthority(s.WithT)))
	s.Expect(err).NotTo(gomega.HaveOccurred())
	s.Expect(stranger.Read(make([]byte, 1))).Error().To(gomega.MatchError(gomega.ContainSubstring("bad certificate")))

	server, err := s.dial(ctx, "kube-apiserver-a", &tls.Config{InsecureSkipVerify: true})
	s.Expect(err).NotTo(gomega.HaveOccurred())
	s.Expect(server.ConnectionState().PeerCertificates).To(gomega.ConsistOf(gomega.And(
		gomega.HaveField("Subject.CommonName", "kube-apiserver"), gomega.HaveField("NotAfter", testbed.Epoch().Add(offset)))))
}

func TestStoredSecretsLeadNowhereAndKeepVirtualTime(t *testing.T) {
	s := newSite(t)
	kubeconfig := component.KubeconfigSecret(s.plane.cluster.Key)
	kubeconfig.Data["value"] = []byte("server: https://127.9.0.2:6443")
	s.Store(kubeconfig)
	s.Expect(string(kubeconfig.Data["value"])).To(gomega.Equal(component.StoredKubeconfig(s.plane.cluster.Key)))

	s.Store(s.plane.authority)
	s.Expect(keyPair(s.plane.authority)).To(gomega.HaveField("Leaf.NotBefore", testbed.Epoch()))

	token := tokens.New("abcdef.0123456789abcdef")
	tokens.SetExpiry(token, testbed.Epoch().Add(offset))
	s.Store(token)
	s.Expect(string(token.Data["expiration"])).To(gomega.Equal("2025-01-01T00:00:00Z"))
	s.Show(token)
	s.Expect(string(token.Data["expiration"])).To(gomega.Equal("2025-01-03T00:00:00Z"))
}
