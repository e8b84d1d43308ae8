// Package blueprint turns a world's shape into the objects and inventory that an operator would create.
package blueprint

import (
	"encoding/base64"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/testbed"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

// Library is the name of a Supervisor's content library.
const Library = "kubernetes"

const storageClass = "vsphere"

func libraryID() string { return component.StableUUID("library", Library) }

// Inventory is the vCenter before any controller has run.
func Inventory(world fixtures.World) (contents inventory.Inventory) {
	versions := slices.Clone(world.Images)
	for _, cluster := range world.Clusters {
		versions = append(versions, cluster.Version)
	}
	slices.Sort(versions)
	var images []string
	for _, version := range slices.Compact(versions) {
		images = append(images, fixtures.ImageName(version))
	}
	switch world.Flavour {
	case fixtures.Supervisor:
		contents.Libraries = []inventory.Library{{ID: libraryID(), Name: Library, Items: images}}
	case fixtures.TKG:
		for _, image := range images {
			template := newVM(image)
			template.Template, template.GuestInfo = true, map[string]string{component.ImageKey: image}
			contents.VMs = append(contents.VMs, template)
		}
	case fixtures.Plain:
		for i, cluster := range world.Clusters {
			contents.VMs = append(contents.VMs, plainVMs(cluster, testbed.ClusterAddress(i+1))...)
		}
	}
	return contents
}

func newVM(name string) inventory.VM {
	return inventory.VM{
		Name: name, UUID: component.StableUUID("bios", name), InstanceUUID: component.StableUUID("instance", name),
		RootDisk: inventory.RootDiskOf(name), MACs: []string{""}, ExtraConfig: map[string]string{inventory.DiskUUIDKey: "TRUE"},
	}
}

const plainUserData = `#cloud-config
write_files:
- path: /etc/kubeadm.yaml
  content: |
    kind: JoinConfiguration
    discovery: {bootstrapToken: {apiServerEndpoint: "%s:6443"}}
    controlPlane: %s
    nodeRegistration: {taints: [], kubeletExtraArgs: [{name: node-labels, value: %q}]}
runcmd: [kubeadm join --config /etc/kubeadm.yaml]
`

// plainVMs are named CLUSTER-control-plane-N and CLUSTER-POOL-N. All of them take pods.
func plainVMs(cluster fixtures.Cluster, address string) (vms []inventory.VM) {
	add := func(pool fixtures.Pool, controlPlane string) {
		for i := range pool.Replicas {
			vm := newVM(fmt.Sprintf("%s-%s-%d", cluster.Name, pool.Name, i))
			userData := fmt.Sprintf(plainUserData, address, controlPlane, labels.Set(pool.Labels).String())
			vm.PoweredOn, vm.GuestInfo = true, map[string]string{
				component.UserDataKey: base64.StdEncoding.EncodeToString([]byte(userData)),
				component.ImageKey:    fixtures.ImageName(cluster.Version),
			}
			vms = append(vms, vm)
		}
	}
	add(fixtures.Pool{Name: ControlPlanePool, Replicas: cluster.ControlPlane.Replicas}, "{}")
	for _, pool := range cluster.Pools {
		add(pool, "null")
	}
	return vms
}

// ControlPlanePool stands for the control plane where a pool is named.
const ControlPlanePool = "control-plane"

// Namespace returns a Namespace object.
func Namespace(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// Platform is what the management cluster holds before any cluster is created.
func Platform(world fixtures.World) ([]client.Object, error) {
	var namespaces []string
	var objects []client.Object
	for _, cluster := range world.Clusters {
		if world.Flavour != fixtures.Plain && !slices.Contains(namespaces, cluster.Namespace) {
			namespaces, objects = append(namespaces, cluster.Namespace), append(objects, Namespace(cluster.Namespace))
		}
	}
	if world.Flavour != fixtures.Supervisor {
		return objects, nil
	}
	supervisor, err := supervisorPlatform(namespaces)
	return append(objects, supervisor...), err
}

// Cluster is what an operator creates in the management cluster to get the cluster, whose endpoint is to be at address.
func Cluster(flavour fixtures.Flavour, cluster fixtures.Cluster, address, thumbprint string) []client.Object {
	kubeconfig := component.KubeconfigSecret(client.ObjectKey{Namespace: cluster.Namespace, Name: cluster.Name})
	switch {
	case flavour == fixtures.Plain:
		return nil
	case flavour == fixtures.TKG:
		return append(tkgCluster(cluster, address, thumbprint), kubeconfig)
	case cluster.Class == "":
		return []client.Object{tanzuKubernetesCluster(cluster), kubeconfig}
	}
	return []client.Object{classCluster(cluster), kubeconfig}
}
