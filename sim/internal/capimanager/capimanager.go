// Package capimanager holds what the real core manager of Cluster API needs from a world, beyond what its fake does.
package capimanager

import (
	"bufio"
	"embed"
	"io"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

//go:embed *.yaml
var manifests embed.FS

// CRDs returns the kinds that the manager watches whatever its feature gates, and that no fake uses.
func CRDs() (crds []*apiextensionsv1.CustomResourceDefinition) {
	// The files are generated and embedded, so an error is a defect of the build.
	files, err := manifests.ReadDir(".")
	utilruntime.Must(err)
	for _, file := range files {
		data, err := manifests.ReadFile(file.Name())
		utilruntime.Must(err)
		crd := &apiextensionsv1.CustomResourceDefinition{}
		utilruntime.Must(yaml.Unmarshal(data, crd))
		crds = append(crds, crd)
	}
	return crds
}

// KubeconfigSecret is where the manager learns how to reach a workload cluster. It never dials the Cluster's own
// endpoint, which is a simulated address.
func KubeconfigSecret(cluster client.ObjectKey, kubeconfig []byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cluster.Namespace, Name: cluster.Name + "-kubeconfig",
			// The manager sees only Secrets with this label.
			Labels: map[string]string{clusterv1.ClusterNameLabel: cluster.Name},
		},
		Type: clusterv1.ClusterSecretType,
		Data: map[string][]byte{"value": kubeconfig},
	}
}

// Busy reports whether a manager's metrics show a reconcile that is running or due. One that waits for a timer
// does not count.
func Busy(metrics io.Reader) bool {
	for lines := bufio.NewScanner(metrics); lines.Scan(); {
		name, rest, _ := strings.Cut(lines.Text(), "{")
		if (name == "workqueue_depth" || name == "controller_runtime_active_workers") && !strings.HasSuffix(rest, " 0") {
			return true
		}
	}
	return false
}
