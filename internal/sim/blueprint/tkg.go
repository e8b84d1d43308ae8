package blueprint

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/fixtures/api/capv"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

// server is only a name: a component dials its own link.
const server = "vcenter.localhost"

func meta(cluster client.ObjectKey, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: cluster.Namespace, Name: name, Labels: map[string]string{clusterv1.ClusterNameLabel: cluster.Name}}
}

func reference(group, kind, name string) clusterv1.ContractVersionedObjectReference {
	return clusterv1.ContractVersionedObjectReference{APIGroup: group, Kind: kind, Name: name}
}

// MachineTemplateName names the VSphereMachineTemplate of a TKG cluster's nodes at one version.
func MachineTemplateName(cluster, version string) string {
	return cluster + "-" + strings.NewReplacer(".", "-", "+", "-").Replace(version)
}

func machineTemplate(cluster client.ObjectKey, shape fixtures.Cluster, thumbprint string) (*capv.VSphereMachineTemplate, clusterv1.ContractVersionedObjectReference) {
	template := &capv.VSphereMachineTemplate{ObjectMeta: meta(cluster, MachineTemplateName(shape.Name, shape.Version))}
	template.Spec.Template.Spec.VirtualMachineCloneSpec = capv.VirtualMachineCloneSpec{
		Template: fixtures.ImageName(shape.Version), Server: server, Thumbprint: thumbprint,
		Datacenter: inventory.Datacenter, Datastore: inventory.Datastore, Folder: inventory.VMFolder, ResourcePool: inventory.ResourcePool,
		Network: network(shape),
	}
	return template, reference(capv.GroupVersion.Group, "VSphereMachineTemplate", template.Name)
}

func registration(nodeLabels map[string]string) bootstrapv1.NodeRegistrationOptions {
	arguments := []bootstrapv1.Arg{{Name: "cloud-provider", Value: new("external")}}
	if len(nodeLabels) > 0 {
		arguments = append(arguments, bootstrapv1.Arg{Name: "node-labels", Value: new(labels.Set(nodeLabels).String())})
	}
	return bootstrapv1.NodeRegistrationOptions{KubeletExtraArgs: arguments}
}

// tkgCluster is a cluster with no ClusterClass. As in clusterctl's templates, the Cluster comes before its parts,
// and the thumbprint is both in the VSphereCluster and in the machine template.
func tkgCluster(shape fixtures.Cluster, address, thumbprint string) []client.Object {
	key := client.ObjectKey{Namespace: shape.Namespace, Name: shape.Name}
	template, templateRef := machineTemplate(key, shape, thumbprint)
	controlPlane := &controlplanev1.KubeadmControlPlane{
		ObjectMeta: meta(key, shape.Name+"-"+ControlPlanePool),
		Spec:       controlplanev1.KubeadmControlPlaneSpec{Replicas: &shape.ControlPlane.Replicas, Version: shape.Version},
	}
	controlPlane.Spec.MachineTemplate.Spec.InfrastructureRef = templateRef
	controlPlane.Spec.KubeadmConfigSpec.InitConfiguration.NodeRegistration = registration(nil)
	controlPlane.Spec.KubeadmConfigSpec.JoinConfiguration.NodeRegistration = registration(nil)
	if shape.ControlPlane.KubeVIP {
		addKubeVIP(&controlPlane.Spec.KubeadmConfigSpec, address, shape.Version)
	}
	objects := []client.Object{
		Credentials(key, ""),
		&clusterv1.Cluster{ObjectMeta: meta(key, shape.Name), Spec: clusterv1.ClusterSpec{
			InfrastructureRef: reference(capv.GroupVersion.Group, "VSphereCluster", shape.Name),
			ControlPlaneRef:   reference(controlplanev1.GroupVersion.Group, "KubeadmControlPlane", controlPlane.Name),
		}},
		&capv.VSphereCluster{ObjectMeta: meta(key, shape.Name), Spec: capv.VSphereClusterSpec{
			Server: server, Thumbprint: thumbprint, IdentityRef: &capv.VSphereIdentityReference{Kind: capv.SecretKind, Name: shape.Name},
			ControlPlaneEndpoint: clusterv1beta1.APIEndpoint{Host: address, Port: 6443},
		}},
		template,
		controlPlane,
	}
	objects = append(objects, addressPools(shape)...)
	objects = append(objects, healthChecks(shape)...)
	for _, pool := range shape.Pools {
		objects = slices.Concat(objects, tkgPool(key, pool, shape.Version, templateRef))
	}
	return objects
}

func tkgPool(cluster client.ObjectKey, pool fixtures.Pool, version string, template clusterv1.ContractVersionedObjectReference) []client.Object {
	name := cluster.Name + "-" + pool.Name
	bootstrap := &bootstrapv1.KubeadmConfigTemplate{ObjectMeta: meta(cluster, name)}
	bootstrap.Spec.Template.Spec.JoinConfiguration.NodeRegistration = registration(pool.Labels)
	selector := map[string]string{clusterv1.ClusterNameLabel: cluster.Name, clusterv1.MachineDeploymentNameLabel: name}
	return []client.Object{bootstrap, &clusterv1.MachineDeployment{
		ObjectMeta: meta(cluster, name),
		Spec: clusterv1.MachineDeploymentSpec{
			ClusterName: cluster.Name,
			Replicas:    &pool.Replicas,
			Selector:    metav1.LabelSelector{MatchLabels: selector},
			Template: clusterv1.MachineTemplateSpec{
				ObjectMeta: clusterv1.ObjectMeta{Labels: selector},
				Spec: clusterv1.MachineSpec{
					ClusterName: cluster.Name, Version: version, InfrastructureRef: template,
					Bootstrap: clusterv1.Bootstrap{ConfigRef: reference(bootstrapv1.GroupVersion.Group, "KubeadmConfigTemplate", name)},
				},
			},
		},
	}}
}
