package guest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	joinFile = `
write_files:
- path: /join.yaml
  content: |
    kind: JoinConfiguration
    discovery: {bootstrapToken: {apiServerEndpoint: "127.9.0.2:6443"}}
    nodeRegistration: {kubeletExtraArgs: [{name: node-labels, value: "a=b,c=d"}]}
- {path: /volumes.yaml, content: "[{name: etcd, mountPath: /var/lib/etcd}]"}
`
	machineadm = "machineadm apply --config /volumes.yaml, "
	join       = "kubeadm join --config /join.yaml]\n"
	conflict   = "Unit /run/systemd/generator/var-lib-etcd.mount is transient or generated."
)

func TestFirstBoot(t *testing.T) {
	for _, tc := range []struct {
		name, config    string
		joins, conflict bool
	}{
		{"mounts alone", "mounts: [[LABEL=etcd, /var/lib/etcd]]\nruncmd: [" + join, true, false},
		{"machineadm alone", "runcmd: [set -e, " + machineadm + join, true, false},
		{"both", "mounts: [[LABEL=etcd, /var/lib/etcd/]]\nruncmd: [set -e, " + machineadm + join, false, true},
		{"both, on different paths", "mounts: [[LABEL=data, /data]]\nruncmd: [set -e, " + machineadm + join, true, false},
		{"both, in a script that goes on", "mounts: [[LABEL=etcd, /var/lib/etcd]]\nruncmd: [" + machineadm + join, true, true},
		{"no such configuration", "runcmd: [kubeadm join --config /other.yaml]", false, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			boot := runCloudInit([]byte(joinFile+tc.config), func(*nodeConfig, files) error { return nil })
			log := boot.Files[outputLog]
			if (boot.Node != nil) != tc.joins || strings.Contains(log, "Failed to run module") == tc.joins || strings.Contains(log, conflict) != tc.conflict {
				t.Fatalf("joined: %t, with the log:\n%s", boot.Node != nil, log)
			}
			if tc.joins && (boot.Node.ClusterAddress != "127.9.0.2" || boot.Node.Labels["c"] != "d") {
				t.Errorf("joined as %+v", boot.Node)
			}
		})
	}
}

func TestEnableAgreesWithSystemctl(t *testing.T) {
	systemctl, err := exec.LookPath("systemctl")
	if err != nil {
		t.Skip("systemctl is not installed")
	}
	const where = "/var/lib/my-etcd"
	unit := mountUnitName(where)
	if unit != `var-lib-my\x2detcd.mount` {
		t.Errorf("the unit is named %s", unit)
	}
	for _, second := range unitPath {
		for _, generated := range []bool{false, true} {
			guest := files{filepath.Join(second.dir, unit): mountUnit("LABEL=etcd", where)}
			if generated {
				guest["/etc/fstab"] = "LABEL=etcd " + where
				guest.reloadDaemon()
			}
			root := t.TempDir()
			for name, content := range guest {
				if err := os.MkdirAll(filepath.Dir(root+name), 0o700); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(root+name, []byte(content), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			output, realErr := exec.CommandContext(t.Context(), systemctl, "--root", root, "enable", unit).CombinedOutput()
			err := guest.enable(unit)
			if (err == nil) != (realErr == nil) || err != nil && !strings.Contains(string(output), "is transient or generated") {
				t.Errorf("unit in %s, generated too: %t: the guest says %v, and systemctl %s", second.dir, generated, err, output)
			}
		}
	}
}

func TestKubeletArgumentsAreAListOrBeforeV1Beta4AMap(t *testing.T) {
	for _, arguments := range []string{"{node-labels: a=b}", "[{name: node-labels, value: a=b}]"} {
		boot := firstBoot{Files: files{}, join: func(*nodeConfig, files) error { return nil }}
		err := boot.kubeadm("{kind: JoinConfiguration, discovery: {bootstrapToken: {apiServerEndpoint: '127.9.0.2:6443'}}, nodeRegistration: {kubeletExtraArgs: " + arguments + "}}")
		if err != nil || boot.Node.Labels["a"] != "b" {
			t.Errorf("%s: got %+v, %v", arguments, boot.Node, err)
		}
	}
}
