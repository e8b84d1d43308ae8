package blueprint

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
)

const (
	kubeVIPPath     = "/etc/kubernetes/manifests/kube-vip.yaml"
	kubeVIPManifest = `apiVersion: v1
kind: Pod
metadata: {name: kube-vip, namespace: kube-system}
spec:
  hostNetwork: true
  containers:
  - name: kube-vip
    image: registry.localhost/kube-vip
    env: [{name: address, value: %s}, {name: vip_interface, value: eth0}]
    volumeMounts: [{name: kubeconfig, mountPath: /etc/kubernetes/admin.conf}]
  volumes:
  - name: kubeconfig
    hostPath:
      path: /etc/kubernetes/admin.conf
`
	// From Kubernetes 1.29 admin.conf has no rights until kubeadm init is over. Only the node that runs that has the first file.
	useSuperAdmin = "if [ -f /run/kubeadm/kubeadm.yaml ]; then " +
		"sed -i 's#path: /etc/kubernetes/admin.conf#path: /etc/kubernetes/super-admin.conf#' " + kubeVIPPath + "; fi"
)

// addKubeVIP has the control plane's nodes announce the address, as CAPV's templates do.
func addKubeVIP(spec *bootstrapv1.KubeadmConfigSpec, address, kubernetes string) {
	spec.Files = append(spec.Files, bootstrapv1.File{Path: kubeVIPPath, Content: fmt.Sprintf(kubeVIPManifest, address)})
	if version.MustParseGeneric(kubernetes).AtLeast(version.MajorMinor(1, 29)) {
		spec.PreKubeadmCommands = append(spec.PreKubeadmCommands, useSuperAdmin)
	}
}
