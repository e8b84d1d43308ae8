package guest

import (
	"strings"
	"testing"
)

func TestKubeVIPNeedsItsAddressInterfaceAndRights(t *testing.T) {
	const config = `
write_files:
- {path: /init.yaml, content: "{kind: ClusterConfiguration, controlPlaneEndpoint: '127.9.0.2:6443', kubernetesVersion: v1.28.0}"}
- path: /etc/kubernetes/manifests/kube-vip.yaml
  content: |
    spec:
      containers: [{image: kube-vip, env: [{name: address, value: 127.9.0.2}, {name: vip_interface, value: eth0}]}]
      volumes: [{hostPath: {path: /etc/kubernetes/admin.conf}}]
runcmd:
- "if [ -f /absent ]; then sed -i 's#/admin.conf#/super-admin.conf#' /etc/kubernetes/manifests/kube-vip.yaml; fi"
- kubeadm init --config /init.yaml
`
	for _, tc := range []struct {
		edits []string
		works bool
		says  string
	}{
		{nil, true, "[127.9.0.2]"},
		{[]string{"value: 127.9.0.2", "value: 127.9.0.7"}, false, "[127.9.0.7]"},
		{[]string{"eth0", "ens192"}, false, "ens192 is not valid interface"},
		{[]string{"v1.28.0", "v1.29.0"}, false, "is forbidden"},
		{[]string{"v1.28.0", "v1.29.0", "/absent", "/init.yaml"}, true, "[127.9.0.2]"},
		{[]string{"/absent", "/init.yaml"}, false, "invalid configuration"},
	} {
		boot := runCloudInit([]byte(strings.NewReplacer(tc.edits...).Replace(config)), func(*nodeConfig, files) error { return nil })
		if vip := boot.Node.KubeVIP; vip.Works != tc.works || !strings.Contains(vip.output, tc.says) {
			t.Errorf("with %q: %+v", tc.edits, vip)
		}
	}
}
