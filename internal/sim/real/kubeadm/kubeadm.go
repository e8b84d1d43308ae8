package kubeadm

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/blueprint"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/tokens"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/testbed"
)

// StartTime is how long after Start the static pods are running.
const StartTime = 5 * time.Second

const configName = "kubeadm-config"

// Clusters are a world's workload clusters, as kubeadm would have left them.
type Clusters struct {
	// offset is what the programs' wall clocks add to the virtual time.
	offset      func() time.Duration
	authorities *component.Env
	planes      map[*component.Cluster]*controlPlane
}

// StaticPods are those that control plane nodes must run too.
func StaticPods() (pods []corev1.Pod) {
	for _, name := range []string{component.EtcdPod, component.APIServerPod} {
		pods = append(pods, blueprint.StaticPod(component.Component{Namespace: metav1.NamespaceSystem, Deployment: name, Containers: []string{name}}, "simulated"))
	}
	return pods
}

// Start completes the clusters that exist, and those that come later.
func Start(bed *testbed.Testbed) (_ *Clusters, err error) {
	start := func(in *component.Cluster, controllers func(*component.Env)) (*component.Env, error) {
		return bed.Start(component.Component{Name: "kubeadm", Containers: []string{"kubeadm"}, Start: func(env *component.Env) error {
			controllers(env)
			return nil
		}}, in, "", "")
	}
	c := &Clusters{offset: bed.Offset, planes: map[*component.Cluster]*controlPlane{}}
	for _, cluster := range bed.Workloads {
		c.planes[cluster] = &controlPlane{cluster: cluster, post: bed.Engine.Post}
		if _, err := start(cluster, func(env *component.Env) {
			c.planes[cluster].follow(env)
			uploadConfig(env)
			tokens.Clean(env)
		}); err != nil {
			return nil, err
		}
	}
	c.authorities, err = start(bed.Management, createAuthorities)
	return c, err
}

// LeaveAuthorities is for when a real controller makes those of new clusters.
func (c *Clusters) LeaveAuthorities() { c.authorities.Stop() }

func createAuthorities(env *component.Env) {
	env.Controller("authorities", component.Reconciling(env.Client, func(ctx context.Context, plane *controlplanev1.KubeadmControlPlane) (reconcile.Result, error) {
		cluster := objects.Owner[clusterv1.Cluster](env.Client, plane)
		if cluster == nil || objects.Deleting(plane) {
			return reconcile.Result{}, nil
		}
		// RSA keys would take a second to find.
		authorities := secret.NewCertificatesForInitialControlPlane(&bootstrapv1.ClusterConfiguration{EncryptionAlgorithm: bootstrapv1.EncryptionAlgorithmECDSAP256})
		return reconcile.Result{}, authorities.LookupOrGenerate(ctx, env.Client, client.ObjectKeyFromObject(cluster), objects.ControllerReference(env.Client, plane))
	})).For(&controlplanev1.KubeadmControlPlane{})
}

// uploadConfig does so once, when the cluster has its first Node, and makes kubeadm's two role bindings.
func uploadConfig(env *component.Env) {
	uploaded := false
	bind := func(name, role, kind, subject string) client.Object {
		return &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: name}, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
			Subjects: []rbacv1.Subject{{Kind: kind, Name: subject}},
		}
	}
	env.Controller("upload-config", reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		node := kube.Find[corev1.Node](env.Client, "", request.Name)
		if uploaded || node == nil {
			return reconcile.Result{}, nil
		}
		for _, object := range []client.Object{
			bind("kubeadm:cluster-admins", "cluster-admin", rbacv1.GroupKind, "kubeadm:cluster-admins"),
			bind("kubeadm:apiserver-kubelet-client", "system:kubelet-api-admin", rbacv1.UserKind, "kube-apiserver-kubelet-client"),
			&corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: configName},
				Data: map[string]string{"ClusterConfiguration": fmt.Sprintf(
					"apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nclusterName: %q\nkubernetesVersion: %q\n",
					env.Cluster.Key.Name, node.Status.NodeInfo.KubeletVersion)},
			},
		} {
			if err := client.IgnoreAlreadyExists(env.Client.Create(ctx, object)); err != nil {
				return reconcile.Result{}, err
			}
		}
		uploaded = true
		return reconcile.Result{}, nil
	})).For(&corev1.Node{})
}

// Adds reports whether an object is of those that a world has only beside a real kubeadm provider.
func Adds(kind, name string) bool {
	switch kind {
	case "Secret":
		return secret.HasPurposeSuffix(name) || strings.HasPrefix(name, "bootstrap-token-")
	case "ConfigMap":
		return name == configName || strings.HasSuffix(name, "-lock")
	case "Pod":
		return strings.HasPrefix(name, component.EtcdPod+"-") || strings.HasPrefix(name, component.APIServerPod+"-")
	}
	return kind == "ClusterRoleBinding" && strings.HasPrefix(name, "kubeadm:")
}
