package kubelet

import (
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/vrepro/vrepro/internal/sim/component"
)

const name = "kubelet"

// Config is what a kubelet learns from its flags and its machine.
type Config struct {
	NodeName string
	// Version is the Kubernetes version that the Node reports.
	Version string
	// Address is the guest's, which is reported as the ExternalIP.
	Address    string
	SystemUUID string
	ProviderID string
	// Disks are the guest's. Without them, whatever is attached can be mounted.
	Disks Disks
	// Labels and Taints are set only on a Node that the kubelet creates.
	Labels     map[string]string
	Taints     []corev1.Taint
	StaticPods []corev1.Pod
	// Runtime defaults to one that has its network and every image.
	Runtime Runtime
}

// Component returns the kubelet of one node.
func Component(config Config) component.Component {
	return component.Component{
		Name:       name,
		Containers: []string{name},
		Releases:   []string{"v1.34.3"},
		Start:      func(env *component.Env) error { return start(env, config) },
	}
}

type kubelet struct {
	*component.Env
	config     Config
	started    time.Time
	registered bool
}

func start(env *component.Env, config Config) error {
	if config.NodeName == "" {
		return errors.New("a kubelet needs a node name")
	}
	if config.Runtime == nil {
		config.Runtime = preconfigured{}
	}
	k := &kubelet{Env: env, config: config, started: env.Now()}
	env.Beat(config.NodeName)
	k.watchNode()
	k.watchPods()
	k.watchMirrorPods()
	return nil
}

func (k *kubelet) hosts(pod *corev1.Pod) bool { return pod.Spec.NodeName == k.config.NodeName }
