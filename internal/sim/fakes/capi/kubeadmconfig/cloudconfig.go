package kubeadmconfig

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/blang/semver/v4"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/bootstrap/kubeadm/pkg/cloudinit"
	kubeadmtypes "sigs.k8s.io/cluster-api/bootstrap/kubeadm/pkg/types"
	"sigs.k8s.io/cluster-api/bootstrap/kubeadm/pkg/types/upstream"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/kube"
)

// userData is the part of a cloud-config that does not depend on kubeadm's command.
func (p *pass) userData() (cloudinit.BaseUserData, error) {
	spec := p.config.Spec.DeepCopy()
	data := cloudinit.BaseUserData{
		AdditionalFiles: spec.Files, Mounts: spec.Mounts, BootCommands: spec.BootCommands,
		PreKubeadmCommands: spec.PreKubeadmCommands, PostKubeadmCommands: spec.PostKubeadmCommands,
	}
	if spec.Format == bootstrapv1.Ignition {
		return data, reconcile.TerminalError(errors.New("the ignition format is not modelled"))
	}
	if spec.Verbosity != nil {
		data.KubeadmVerbosity = fmt.Sprint("--v ", *spec.Verbosity)
	}
	var err error
	for i := 0; i < len(spec.Files) && err == nil; i++ {
		data.AdditionalFiles[i].Content, err = p.content(spec.Files[i])
	}
	return data, err
}

func (p *pass) content(f bootstrapv1.File) (string, error) {
	source := f.ContentFrom.Secret
	if source.Name == "" {
		return f.Content, nil
	}
	if secret := kube.Find[corev1.Secret](p.env.Client, p.config.Namespace, source.Name); secret != nil {
		if data, ok := secret.Data[source.Key]; ok {
			return string(data), nil
		}
	}
	if p.env.Chooses(missingFile, "empty") {
		return "", nil
	}
	return "", fmt.Errorf("file %s: there is no Secret %s with the key %q", f.Path, source.Name, source.Key)
}

// v1beta4 returns the first Kubernetes version whose kubeadm reads that API.
func v1beta4() semver.Version { return semver.Version{Major: 1, Minor: 31} }

func (p *pass) initialize(data cloudinit.BaseUserData) ([]byte, error) {
	spec, network := p.config.Spec.DeepCopy(), p.cluster.Spec.ClusterNetwork
	spec.ClusterConfiguration.ControlPlaneEndpoint = cmp.Or(spec.ClusterConfiguration.ControlPlaneEndpoint, p.cluster.Spec.ControlPlaneEndpoint.String())
	clusterPart, clusterErr := kubeadmtypes.MarshalClusterConfigurationForVersion(&spec.ClusterConfiguration, v1beta4(), &upstream.AdditionalData{
		ClusterName:       &p.cluster.Name,
		KubernetesVersion: &p.machine.Spec.Version,
		DNSDomain:         &network.ServiceDomain,
		ServiceSubnet:     new(network.Services.String()),
		PodSubnet:         new(network.Pods.String()),
	})
	initPart, initErr := kubeadmtypes.MarshalInitConfigurationForVersion(&spec.InitConfiguration, v1beta4())
	config, err := cloudinit.NewInitControlPlane(&cloudinit.ControlPlaneInput{BaseUserData: data, ClusterConfiguration: clusterPart, InitConfiguration: initPart})
	return config, errors.Join(clusterErr, initErr, err)
}

func (p *pass) join(data cloudinit.BaseUserData) ([]byte, error) {
	join := p.config.Spec.JoinConfiguration.DeepCopy()
	discovery := &join.Discovery.BootstrapToken
	discovery.APIServerEndpoint = cmp.Or(discovery.APIServerEndpoint, p.cluster.Spec.ControlPlaneEndpoint.String())
	discovery.Token = cmp.Or(discovery.Token, p.token())
	switch taints := ptr.Deref(join.NodeRegistration.Taints, nil); {
	case util.IsControlPlaneMachine(p.machine):
		join.ControlPlane = cmp.Or(join.ControlPlane, &bootstrapv1.JoinControlPlane{})
	case join.ControlPlane != nil:
		return nil, fmt.Errorf("joinConfiguration.controlPlane is set, but Machine %s is a worker", p.machine.Name)
	case p.env.Chooses(workerTaint, "add") && !slices.Contains(taints, clusterv1.NodeUninitializedTaint):
		join.NodeRegistration.Taints = new(append(taints, clusterv1.NodeUninitializedTaint))
	}
	content, err := kubeadmtypes.MarshalJoinConfigurationForVersion(join, v1beta4())
	if err != nil {
		return nil, err
	}
	// Without certificates, a control plane node's differs from a worker's only in kubeadm's configuration.
	return cloudinit.NewNode(&cloudinit.NodeInput{BaseUserData: data, JoinConfiguration: content})
}
