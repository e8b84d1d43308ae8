package blueprint

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/pods"
)

// DefaultNetworkPlugin names the DaemonSet of a cluster whose shape does not.
const DefaultNetworkPlugin = "network-plugin"

// NetworkPlugin is the DaemonSet that gives each of a cluster's nodes its CNI configuration.
func NetworkPlugin(cluster fixtures.Cluster) *appsv1.DaemonSet {
	name := cmp.Or(cluster.NetworkPlugin, DefaultNetworkPlugin)
	labels := map[string]string{"app": name}
	return &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name},
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: corev1.PodSpec{
					HostNetwork: true,
					Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
					Containers: []corev1.Container{{
						Name: "agent", Image: "registry.localhost/" + name,
						VolumeMounts: []corev1.VolumeMount{{Name: "cni", MountPath: "/host" + pods.CNIDirectory}},
					}},
					Volumes: []corev1.Volume{{Name: "cni", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: pods.CNIDirectory}}}},
				},
			},
		},
	}
}
