package kubelet

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/pods"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

func (k *kubelet) watchMirrorPods() {
	c := k.Controller("mirror-pods", reconcile.Func(k.syncMirrorPods))
	self := client.ObjectKey{Name: k.config.NodeName}
	component.Watch(c, k.Client, func(node *corev1.Node) []client.ObjectKey {
		return keyIf(node.Name == self.Name && len(k.config.StaticPods) > 0, self)
	})
	component.Watch(c, k.Client, func(pod *corev1.Pod) []client.ObjectKey { return keyIf(k.mirrors(pod), self) })
}

func (k *kubelet) mirrors(pod *corev1.Pod) bool {
	return k.hosts(pod) && metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey)
}

func (k *kubelet) needsEtcd(pod *corev1.Pod) bool {
	program := pod.Labels["component"]
	return k.mirrors(pod) && (program == component.EtcdPod || program == component.APIServerPod)
}

func (k *kubelet) syncMirrorPods(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	node := k.node()
	if node == nil {
		return reconcile.Result{}, nil
	}
	var wanted []*corev1.Pod
	for _, static := range k.config.StaticPods {
		wanted = append(wanted, mirrorPod(static, node))
	}
	for _, pod := range objects.Where(k.Client, k.mirrors) {
		current := slices.ContainsFunc(wanted, func(w *corev1.Pod) bool {
			return w.Annotations[corev1.MirrorPodAnnotationKey] == pod.Annotations[corev1.MirrorPodAnnotationKey]
		})
		if !current && !pods.Released(pod) {
			if err := k.remove(ctx, pod); err != nil {
				return reconcile.Result{}, err
			}
		}
	}
	for _, pod := range wanted {
		if kube.Find[corev1.Pod](k.Client, pod.Namespace, pod.Name) == nil {
			if err := k.Client.Create(ctx, pod); err != nil {
				return reconcile.Result{}, err
			}
		}
	}
	return reconcile.Result{}, nil
}

func mirrorPod(static corev1.Pod, node *corev1.Node) *corev1.Pod {
	hash := pods.TemplateHash(&corev1.PodTemplateSpec{ObjectMeta: static.ObjectMeta, Spec: static.Spec}, 0)
	pod := static.DeepCopy()
	pod.Namespace, pod.Name = cmp.Or(pod.Namespace, metav1.NamespaceDefault), pod.Name+"-"+node.Name
	pod.Annotations = labels.Merge(pod.Annotations, labels.Set{
		corev1.MirrorPodAnnotationKey: hash, "kubernetes.io/config.hash": hash, "kubernetes.io/config.source": "file",
	})
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID, Controller: new(true)}}
	pod.Spec.NodeName = node.Name
	pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute})
	return pod
}
