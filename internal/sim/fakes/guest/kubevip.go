package guest

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"
)

const (
	kubeVIPManifest = "/etc/kubernetes/manifests/kube-vip.yaml"
	kubeVIPLog      = "/var/log/containers/kube-vip.log"
	systemLog       = "/var/log/syslog"
	nic             = "eth0"
)

// kubeVIP is the static pod that announces a cluster's address from its control plane nodes.
type kubeVIP struct {
	Image string
	// Works says that it will announce the right address, once it has its image.
	Works bool
	// output is what it logs.
	output string
}

// readKubeVIP returns nil for a node without the manifest, which is taken to be behind a load balancer.
func (b *firstBoot) readKubeVIP(node *nodeConfig, kubernetes string) *kubeVIP {
	manifest, ok := b.Files[kubeVIPManifest]
	if !ok {
		return nil
	}
	var pod corev1.Pod
	if err := yaml.Unmarshal([]byte(manifest), &pod); err != nil || len(pod.Spec.Containers) == 0 {
		b.Files[systemLog] += fmt.Sprintf("kubelet: \"Could not process manifest file\" path=%q\n", kubeVIPManifest)
		return &kubeVIP{}
	}
	env := map[string]string{}
	for _, variable := range pod.Spec.Containers[0].Env {
		env[variable.Name] = variable.Value
	}
	mounts := func(file string) bool {
		return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.HostPath != nil && v.HostPath.Path == file })
	}
	// From 1.29, kubeadm init writes super-admin.conf, and grants admin.conf its rights through the endpoint.
	parsed, err := version.ParseGeneric(kubernetes)
	hasSuperAdmin := node.First && err == nil && parsed.AtLeast(version.MajorMinor(1, 29))
	vip := &kubeVIP{Image: pod.Spec.Containers[0].Image}
	switch device, address := cmp.Or(env["vip_interface"], nic), cmp.Or(env["address"], env["vip_address"]); {
	case device != nic:
		vip.output = fmt.Sprintf("%s is not valid interface, reason: get %[1]s failed, error: Link not found", device)
	case hasSuperAdmin && mounts("/etc/kubernetes/admin.conf"):
		vip.output = `error retrieving resource lock kube-system/plndr-cp-lock: leases.coordination.k8s.io "plndr-cp-lock" is forbidden: ` +
			`User "kubernetes-admin" cannot get resource "leases" in API group "coordination.k8s.io" in the namespace "kube-system"`
	case !hasSuperAdmin && mounts("/etc/kubernetes/super-admin.conf"):
		vip.output = "invalid configuration: no configuration has been provided"
	default:
		vip.output, vip.Works = fmt.Sprintf("Gratuitous Arp broadcast will repeat every 3 seconds for [%s]", address), address == node.ClusterAddress
	}
	return vip
}

// balance puts a control plane node behind its endpoint if it can, and leaves in the logs how that went.
func (g *Guests) balance(guest *system, vip *kubeVIP, logs files) {
	switch {
	case vip == nil:
		guest.Balanced = true
	case vip.Image == "":
	case g.state.faults.strike(guest, NoPull):
		logs[systemLog] += fmt.Sprintf("kubelet: Error syncing pod, skipping: failed to \"StartContainer\" for \"kube-vip\" with ImagePullBackOff: Back-off pulling image %q\n", vip.Image)
	default:
		guest.Balanced, logs[kubeVIPLog] = vip.Works, vip.output+"\n"
	}
}
