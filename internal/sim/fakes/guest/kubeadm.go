package guest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/vrepro/vrepro/internal/sim/blueprint"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/nodes"
)

// nodeConfig is what kubeadm leaves on the disk for the kubelet.
type nodeConfig struct {
	// ClusterAddress is the host of the control plane endpoint.
	ClusterAddress string
	ControlPlane   bool
	// Token is empty if it joins without one.
	Token string
	// First says that it ran kubeadm init.
	First bool
	// CloudProvider is the kubelet's flag of that name.
	CloudProvider string
	Labels        map[string]string
	Taints        []corev1.Taint
	// KubeVIP is nil if the node has none.
	KubeVIP *kubeVIP
}

// kubeadmDocument has the fields of kubeadm's three kinds that matter here.
type kubeadmDocument struct {
	Kind                 string    `json:"kind"`
	ControlPlaneEndpoint string    `json:"controlPlaneEndpoint"`
	KubernetesVersion    string    `json:"kubernetesVersion"`
	ControlPlane         *struct{} `json:"controlPlane"`
	Discovery            struct {
		BootstrapToken struct {
			APIServerEndpoint string `json:"apiServerEndpoint"`
			Token             string `json:"token"`
		} `json:"bootstrapToken"`
	} `json:"discovery"`
	NodeRegistration nodeRegistration `json:"nodeRegistration"`
}

type nodeRegistration struct {
	Taints           []corev1.Taint `json:"taints"`
	KubeletExtraArgs arguments      `json:"kubeletExtraArgs"`
}

// arguments are a list in kubeadm's v1beta4, and a map before it.
type arguments map[string]string

func (a *arguments) UnmarshalJSON(data []byte) error {
	var list []struct{ Name, Value string }
	if json.Unmarshal(data, &list) != nil {
		return json.Unmarshal(data, (*map[string]string)(a))
	}
	*a = arguments{}
	for _, argument := range list {
		(*a)[argument.Name] = argument.Value
	}
	return nil
}

func (b *firstBoot) kubeadm(config string) error {
	var endpoint, kubernetes string
	var registration nodeRegistration
	node := &nodeConfig{}
	for text := range strings.SplitSeq(config, "\n---\n") {
		var document kubeadmDocument
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			return fmt.Errorf("error: invalid configuration: %w", err)
		}
		switch document.Kind {
		case "ClusterConfiguration":
			endpoint, node.ControlPlane, node.First = document.ControlPlaneEndpoint, true, true
			kubernetes = document.KubernetesVersion
		case "InitConfiguration":
			registration = document.NodeRegistration
		case "JoinConfiguration":
			endpoint, node.ControlPlane = document.Discovery.BootstrapToken.APIServerEndpoint, document.ControlPlane != nil
			registration, node.Token = document.NodeRegistration, document.Discovery.BootstrapToken.Token
		}
	}
	var err error
	if node.ClusterAddress, _, err = net.SplitHostPort(endpoint); err != nil {
		return errors.New("error: the configuration has no control plane endpoint")
	}
	if err := node.register(registration); err != nil {
		return err
	}
	if node.ControlPlane {
		node.KubeVIP = b.readKubeVIP(node, kubernetes)
	}
	if b.joinErr = b.join(node, b.Files); b.joinErr != nil {
		return b.joinErr
	}
	b.Node = node
	if node.First {
		b.print("Your Kubernetes control-plane has initialized successfully!")
	}
	b.print("This node has joined the cluster")
	return nil
}

func (n *nodeConfig) register(registration nodeRegistration) (err error) {
	n.CloudProvider = registration.KubeletExtraArgs["cloud-provider"]
	if n.Labels, err = labels.ConvertSelectorToLabelsMap(registration.KubeletExtraArgs["node-labels"]); err != nil {
		return fmt.Errorf("kubelet: invalid --node-labels: %w", err)
	}
	n.Taints = registration.Taints
	if n.ControlPlane {
		n.Labels[blueprint.ControlPlaneRole] = ""
		// An empty list, unlike a missing one, asks for no taints.
		if n.Taints == nil {
			n.Taints = []corev1.Taint{{Key: blueprint.ControlPlaneRole, Effect: corev1.TaintEffectNoSchedule}}
		}
	}
	if n.CloudProvider == "external" {
		n.Taints = append(n.Taints, corev1.Taint{Key: nodes.UninitializedTaint, Value: "true", Effect: corev1.TaintEffectNoSchedule})
	}
	return nil
}
