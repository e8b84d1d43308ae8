package detect_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vrepro/vrepro/tools/detect"
)

// dump is kubectl's output for some kinds.
func dump(kinds string, items ...string) string {
	return "$ kubectl get " + kinds + " -A -o yaml\napiVersion: v1\nkind: List\nitems:\n- " + strings.Join(items, "\n- ") + "\n"
}

func TestWhyAMachineHasNoNode(t *testing.T) {
	const (
		meta    = `namespace: a, creationTimestamp: "2025-01-01T10:00:00Z", labels: {cluster.x-k8s.io/cluster-name: c, cluster.x-k8s.io/control-plane: ""}`
		machine = `{apiVersion: cluster.x-k8s.io/v1beta1, kind: Machine, metadata: {name: %s, ` + meta + `}, spec: {providerID: "vsphere://%[1]s"}, status: {%s}}`
		plane   = `{apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlane, metadata: {name: c, ` + meta + `}, spec: {kubeadmConfigSpec: {%s}},
  status: {conditions: [{type: EtcdClusterHealthyCondition, status: "False", lastTransitionTime: "2025-01-01T%s:00Z", message: %q}]}}`
		oldNode = `{apiVersion: v1, kind: Node, metadata: {name: c-old}, spec: {providerID: "vsphere://c-old"}}`
		newNode = `{apiVersion: v1, kind: Node, metadata: {name: c-new, creationTimestamp: "2025-01-01T10:02:00Z"},
  spec: {taints: [{key: node.cloudprovider.kubernetes.io/uninitialized, effect: NoSchedule}]}}`
		both     = "mounts: [[/dev/sdb1, /var/lib/etcd]], preKubeadmCommands: [machineadm apply]"
		newEntry = "* Machine c-new:\n  * EtcdMemberHealthy: Waiting for a Node\n* Etcd member c-new does not have a corresponding Machine"
		oldEntry = "etcd member c-lost does not have a corresponding machine"
	)
	for _, tc := range []struct {
		name, config, since, message string
		nodes                        []string
		// want is the verdict of dual-mounts, stale-etcd-member and node-never-initialised.
		want string
	}{
		{"mounted twice", both, "10:02", newEntry, []string{oldNode}, "found clear clear"},
		{"mounted twice, without Nodes", both, "10:02", newEntry, nil, "found clear unknown"},
		{"a lost member", "", "10:02", oldEntry, []string{oldNode}, "clear found clear"},
		{"a lost member, without Nodes", "", "10:02", oldEntry, nil, "clear found unknown"},
		{"a member just lost", "", "11:58", oldEntry, []string{oldNode}, "clear unknown clear"},
		{"not initialised", "", "10:02", newEntry, []string{oldNode, newNode}, "clear clear found"},
		{"not initialised, with harmless mounts", both, "10:02", newEntry, []string{oldNode, newNode}, "clear clear found"},
		{"not initialised, without Nodes", "", "10:02", newEntry, nil, "clear clear suspected"},
	} {
		files := map[string]string{"management/all.yaml": dump("machines,kubeadmcontrolplanes",
			fmt.Sprintf(machine, "c-old", "nodeRef: {name: c-old}"), fmt.Sprintf(machine, "c-new", ""), fmt.Sprintf(plane, tc.config, tc.since, tc.message))}
		if tc.nodes != nil {
			files["workload/nodes.yaml"] = dump("nodes", tc.nodes...)
		}
		report := detect.Run(readFiles(t, files))
		if got := fmt.Sprintf("%s %s %s", report.Verdict("dual-mounts"), report.Verdict("stale-etcd-member"), report.Verdict("node-never-initialised")); got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.name, got, tc.want)
		}
	}
}

func TestWhyADrainDoesNotEnd(t *testing.T) {
	const (
		machine = `{apiVersion: cluster.x-k8s.io/v1beta1, kind: Machine, spec: {providerID: "vsphere://1"}, status: {nodeRef: {name: m}, conditions: [%s]},
  metadata: {namespace: a, name: m, deletionTimestamp: "2025-01-01T%s:00Z", labels: {cluster.x-k8s.io/cluster-name: c}}}`
		node   = `{apiVersion: v1, kind: Node, metadata: {name: m}, spec: {providerID: "vsphere://1"}}`
		pod    = `{apiVersion: v1, kind: Pod, metadata: {namespace: b, name: p, labels: {app: web}}, spec: {nodeName: m}, status: {phase: Running}}`
		budget = `{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {namespace: b, name: web}, spec: {selector: {matchLabels: {app: %s}}}, status: {disruptionsAllowed: 0}}`

		silent   = `{type: DrainingSucceeded, status: "False", reason: Draining, message: Draining the node before deletion}`
		timedOut = silent + `, {type: VolumeDetachSucceeded, status: "False", reason: WaitingForVolumeDetach}`
		refused  = `{type: Deleting, status: "True", reason: DrainingNode, message: "Drain not completed yet: cannot evict pod as it would violate the pod's disruption budget."}`
		lingers  = `{type: Deleting, status: "True", reason: DrainingNode, message: "Drain not completed yet: deletionTimestamp set"}`
	)
	for _, tc := range []struct {
		name, conditions, since, selects string
		want                             detect.Verdict
	}{
		{"an old release", silent, "10:00", "web", detect.Found},
		{"an old release, without the workload cluster", silent, "10:00", "", detect.Suspected},
		{"a budget for other pods", silent, "10:00", "db", detect.Clear},
		{"a drain that timed out", timedOut, "10:00", "web", detect.Clear},
		{"the condition alone", refused, "10:00", "", detect.Found},
		{"a young drain", refused, "11:58", "web", detect.Unknown},
		{"a pod that does not end", lingers, "10:00", "", detect.Clear},
	} {
		files := map[string]string{"management/all.yaml": dump("machines", fmt.Sprintf(machine, tc.conditions, tc.since))}
		if tc.selects != "" {
			files["workload/all.yaml"] = dump("nodes,pods,poddisruptionbudgets", node, pod, fmt.Sprintf(budget, tc.selects))
		}
		if got := detect.Run(readFiles(t, files)).Verdict("pdb-blocks-drain"); got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.name, got, tc.want)
		}
	}
}
