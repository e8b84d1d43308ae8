package kubeadm

import (
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/loopback"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

// controlPlane is what answers in one cluster's static pods. Connections arrive while the engine is busy, or is waiting
// for their program, so they work on a copy of the cluster's state.
type controlPlane struct {
	cluster *component.Cluster
	// post has the engine call a function.
	post func(func())

	mu sync.Mutex
	// nodes has each pod's Node by the pod's name, and kubelets says which of those answer.
	nodes     map[string]string
	kubelets  map[string]bool
	expiries  map[string]time.Time
	authority *corev1.Secret
	etcd      component.Etcd
	leader    string
}

func (p *controlPlane) follow(env *component.Env) {
	key, management := p.cluster.Key, env.ClientFor(env.Management())
	c := env.Controller("static-pods", reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.nodes, p.kubelets, p.expiries = map[string]string{}, map[string]bool{}, maps.Clone(p.cluster.Endpoint.Expiries)
		for _, pod := range kube.List[corev1.Pod](env.Client, client.InNamespace(metav1.NamespaceSystem)) {
			p.nodes[pod.Name], p.kubelets[pod.Spec.NodeName] = pod.Spec.NodeName, p.cluster.Heartbeats.Beating(pod.Spec.NodeName)
		}
		p.authority = kube.Find[corev1.Secret](management, key.Namespace, secret.Name(key.Name, secret.EtcdCA))
		p.etcd.Reset(p.cluster.Etcd.Members()...)
		return reconcile.Result{}, nil
	}))
	component.Watch(c, env.Client, func(*corev1.Pod) []client.ObjectKey { return []client.ObjectKey{key} })
	component.Watch(c, management, func(*corev1.Secret) []client.ObjectKey { return []client.ObjectKey{key} })
	p.cluster.Etcd.OnChange(env, func() { c.Enqueue(key) })
	env.OnHeartbeat(func(string) { c.Enqueue(key) })
}

// Forward returns what serves a connection to a pod, or the error with which the API server would refuse a port-forward.
// It is safe for concurrent use.
func (c *Clusters) Forward(cluster *component.Cluster, pod client.ObjectKey) (serve func(net.Conn), refusal *apierrors.StatusError) {
	p := c.planes[cluster]
	if p == nil || pod.Namespace != metav1.NamespaceSystem {
		return nil, apierrors.NewBadRequest("only the static pods of a workload cluster have ports")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	node, found := p.nodes[pod.Name]
	switch {
	case !found:
		return nil, apierrors.NewNotFound(corev1.Resource("pods"), pod.Name)
	case !p.kubelets[node]:
		return nil, apierrors.NewServiceUnavailable(fmt.Sprintf("error dialing backend: dial tcp %s:10250: connect: no route to host", node))
	}
	authority, expiry := p.authority, p.expiries[node].Add(c.offset())
	switch program := strings.TrimSuffix(pod.Name, "-"+node); {
	case !p.etcd.Runs(node):
	case program == component.APIServerPod:
		return func(conn net.Conn) { showCertificate(conn, expiry) }, nil
	case program == component.EtcdPod && authority != nil:
		return func(conn net.Conn) { (&member{plane: p, name: node}).serve(conn, authority) }, nil
	}
	return func(net.Conn) {}, nil // Nothing listens.
}

func showCertificate(conn net.Conn, expiry time.Time) {
	if certificate, err := loopback.IssueAs(component.APIServerPod, tls.Certificate{}, expiry); err == nil {
		server := tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{certificate}})
		_, _ = server.Read(make([]byte, 1))
	}
}
