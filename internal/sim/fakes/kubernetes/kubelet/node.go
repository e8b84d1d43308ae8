package kubelet

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/nodes"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/pods"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

const (
	managedAttachAnnotation = "volumes.kubernetes.io/controller-managed-attach-detach"
	// internalIP is where the API server asks for logs.
	internalIP = "127.0.0.1"
)

func (k *kubelet) watchNode() {
	c := k.Controller("node-status", reconcile.Func(k.syncNode))
	self := client.ObjectKey{Name: k.config.NodeName}
	c.Enqueue(self)
	k.OnStop(k.Cluster.Endpoint.Observe(func() { c.Enqueue(self) }))
	component.Watch(c, k.Client, func(node *corev1.Node) []client.ObjectKey {
		return keyIf(node.Name == self.Name, self)
	})
	component.Watch(c, k.Client, func(pod *corev1.Pod) []client.ObjectKey {
		return keyIf(k.hosts(pod) && (hasClaims(pod) || pods.ConfiguresNetwork(&pod.Spec)), self)
	})
	component.Watch(c, k.Client, func(claim *corev1.PersistentVolumeClaim) []client.ObjectKey {
		return keyIf(len(k.usersOf(claim)) > 0, self)
	})
}

func keyIf(condition bool, key client.ObjectKey) []client.ObjectKey {
	if !condition {
		return nil
	}
	return []client.ObjectKey{key}
}

func (k *kubelet) node() *corev1.Node { return kube.Find[corev1.Node](k.Client, "", k.config.NodeName) }

func (k *kubelet) syncNode(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	if node := k.node(); node != nil {
		k.registered = true
		k.describe(node)
		return reconcile.Result{}, k.Client.Save(ctx, node)
	}
	if k.registered {
		k.Log.Error(nil, "Error updating node status, will retry", "node", k.config.NodeName, "err", "node not found")
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, k.register(ctx)
}

func (k *kubelet) register(ctx context.Context) error {
	defaults := labels.Set{corev1.LabelHostname: k.config.NodeName, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name:        k.config.NodeName,
			Labels:      labels.Merge(defaults, k.config.Labels),
			Annotations: map[string]string{managedAttachAnnotation: "true"},
		},
		Spec: corev1.NodeSpec{ProviderID: k.config.ProviderID, Taints: slices.Clone(k.config.Taints)},
	}
	k.describe(node)
	if err := k.Client.Create(ctx, node); err != nil {
		return err
	}
	k.registered = true
	k.Log.Info("Successfully registered node", "node", node.Name)
	return nil
}

// describe fills in the kubelet's part of the status.
func (k *kubelet) describe(node *corev1.Node) {
	status := &node.Status
	status.NodeInfo = corev1.NodeSystemInfo{
		SystemUUID: k.config.SystemUUID, KubeletVersion: k.config.Version, OperatingSystem: "linux", Architecture: "amd64",
		OSImage: "VMware Photon OS/Linux", ContainerRuntimeVersion: "containerd://2.1.4",
	}
	status.Addresses = []corev1.NodeAddress{
		{Type: corev1.NodeHostName, Address: node.Name},
		{Type: corev1.NodeInternalIP, Address: internalIP},
	}
	// Upstream it is the cloud provider that adds this address, as it initializes the Node.
	if k.config.Address != "" && !nodes.HasTaint(node, nodes.UninitializedTaint) {
		status.Addresses = append(status.Addresses, corev1.NodeAddress{Type: corev1.NodeExternalIP, Address: k.config.Address})
	}
	status.Capacity = corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("2"), corev1.ResourceMemory: resource.MustParse("8Gi"), corev1.ResourcePods: resource.MustParse("110"),
	}
	status.Allocatable = status.Capacity
	status.VolumesInUse = k.volumesInUse()
	for _, condition := range []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory", Message: "kubelet has sufficient memory available"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure", Message: "kubelet has no disk pressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID", Message: "kubelet has sufficient PID available"},
		k.readiness(),
	} {
		condition.LastHeartbeatTime = metav1.NewTime(k.Now())
		nodes.SetCondition(node, condition, k.Now())
	}
}
