package kubelet

import (
	corev1 "k8s.io/api/core/v1"
)

// networkNotReady is what the kubelet makes of containerd's answer while /etc/cni/net.d is empty.
const networkNotReady = "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady message:Network plugin returns error: cni plugin not initialized"

// Runtime is the machine's container runtime, which outlasts its kubelet.
type Runtime interface {
	// HasNetwork reports whether there is a CNI configuration, and ConfigureNetwork writes one.
	HasNetwork() bool
	ConfigureNetwork()
	// Pull reports whether an image can be fetched.
	Pull() bool
}

// preconfigured has all that it needs.
type preconfigured struct{}

func (preconfigured) HasNetwork() bool  { return true }
func (preconfigured) ConfigureNetwork() {}
func (preconfigured) Pull() bool        { return true }

func (k *kubelet) readiness() corev1.NodeCondition {
	if !k.config.Runtime.HasNetwork() {
		return corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionFalse, Reason: "KubeletNotReady", Message: networkNotReady}
	}
	return corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status"}
}
