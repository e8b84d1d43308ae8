package blueprint

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/vcenter/access"
)

// ControlPlaneRole labels control plane Nodes.
const ControlPlaneRole = "node-role.kubernetes.io/control-plane"

// PodLabels select a component's pods.
func PodLabels(c component.Component) map[string]string {
	return map[string]string{"app": c.Deployment}
}

// Containers runs a release of the component. The image tag is the release.
func Containers(c component.Component, release string) (containers []corev1.Container) {
	for _, name := range c.Containers {
		containers = append(containers, corev1.Container{Name: name, Image: "registry.localhost/" + c.Deployment + ":" + release})
	}
	return containers
}

// Release reads the release from a component's pod.
func Release(pod corev1.PodSpec) string {
	image := pod.Containers[0].Image
	return image[strings.LastIndex(image, ":")+1:]
}

// Deployment runs the component on a control plane node. Unless it waits for that, the cloud provider need not have
// initialised the node.
func Deployment(c component.Component, release string) *appsv1.Deployment {
	tolerations := []corev1.Toleration{{Key: ControlPlaneRole, Operator: corev1.TolerationOpExists}}
	if !c.AfterCloudProvider {
		tolerations = append(tolerations, corev1.Toleration{Key: "node.cloudprovider.kubernetes.io/uninitialized", Operator: corev1.TolerationOpExists})
	}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: c.Deployment, Labels: PodLabels(c)},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: PodLabels(c)},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: PodLabels(c)},
				Spec: corev1.PodSpec{
					Containers:   Containers(c, release),
					NodeSelector: map[string]string{ControlPlaneRole: ""},
					Tolerations:  tolerations,
				},
			},
		},
	}
}

// Credentials is a Secret with the service account, and with vCenter's thumbprint unless that is empty.
func Credentials(key client.ObjectKey, thumbprint string) *corev1.Secret {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
		Data:       map[string][]byte{component.UsernameKey: []byte(access.ServiceAccount), component.PasswordKey: []byte(access.InitialPassword)},
	}
	if thumbprint != "" {
		secret.Data[component.ThumbprintKey] = []byte(thumbprint)
	}
	return secret
}

// StaticPod is the manifest of a static component.
func StaticPod(c component.Component, release string) corev1.Pod {
	return corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: c.Deployment, Labels: map[string]string{"component": c.Deployment, "tier": "control-plane"}},
		Spec:       corev1.PodSpec{Containers: Containers(c, release)},
	}
}
