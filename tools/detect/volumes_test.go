package detect_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/vrepro/vrepro/tools/detect"
)

// volumeSite is a cluster's dump at noon. Its node is called by another name in vCenter.
type volumeSite struct {
	nodes, attachments, pods, volumes, events []string
	// vm is the end of the VM's record. Without it, vCenter was not read.
	vm string
}

func (s volumeSite) files() map[string]string {
	files := map[string]string{"workload/all.yaml": "$ kubectl get nodes,volumeattachments,pods,persistentvolumes,events -A -o yaml\n" +
		"apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Node, metadata: {name: other}}\n- " +
		strings.Join(slices.Concat(s.nodes, s.attachments, s.pods, s.volumes, s.events), "\n- ") + "\n"}
	if s.vm != "" {
		files["vms.json"] = `{"virtualMachines": [{"name": "K8S-01", "config": {"uuid": "42AA", "hardware": {"device": []}}, ` + s.vm + `}]}`
	}
	return files
}

func TestVolumeDetectorsDecideByTheCause(t *testing.T) {
	const (
		orphaned, snapshotted = "orphaned-volume-attachment", "snapshot-blocks-detach"
		poweredOff, destroyed = "powered-off-node-holds-volume", "node-deletion-destroys-disk"

		noNode  = `rpc error: code = Internal desc = failed to find VirtualMachine for node:"n1". Error: node wasn't found`
		refused = `rpc error: code = Internal desc = failed to detach disk: "d" from node: "n1" err Invalid configuration for device '0'.`
		noLogin = `rpc error: code = Internal desc = ServerFaultCode: Cannot complete login due to an incorrect user name or password.`

		on, off  = `"runtime": {"powerState": "poweredOn", "connectionState": "connected"}`, `"runtime": {"powerState": "poweredOff", "connectionState": "connected"}`
		backedUp = `"runtime": {"powerState": "poweredOn", "connectionState": "connected"}, "snapshot": {"rootSnapshotList": [{"name": "backup"}]}`
		cutOff   = `"runtime": {"powerState": "poweredOn", "connectionState": "disconnected"}`
	)
	node := func(ready, taint string) []string {
		return []string{fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: n1}, spec: {providerID: "vsphere://42aa", taints: [{key: %q}]},
  status: {volumesAttached: [{name: d}], conditions: [{type: Ready, status: %q, lastTransitionTime: "2025-01-01T10:00:00Z"}]}}`, taint, ready)}
	}
	detaching := func(since, message string) []string {
		return []string{fmt.Sprintf(`{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: a, deletionTimestamp: "2025-01-01T%s:00Z"},
  spec: {attacher: csi.vsphere.vmware.com, nodeName: n1, source: {persistentVolumeName: v}}, status: {attached: true, detachError: {message: %q}}}`, since, message)}
	}
	healthy, down := node("True", "none"), node("Unknown", "none")
	terminating := []string{`{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: db-0, deletionTimestamp: "2025-01-01T10:05:00Z"},
  spec: {nodeName: n1, volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}`}
	inTree := []string{`{apiVersion: v1, kind: PersistentVolume, metadata: {name: v}, spec: {vsphereVolume: {volumePath: "[ds] kubevols/v.vmdk"}}, status: {phase: Bound}}`}
	notFound := []string{`{apiVersion: v1, kind: Event, metadata: {namespace: shop, name: e}, reason: FailedAttachVolume, lastTimestamp: "2025-01-01T11:59:00Z",
  message: 'AttachVolume.Attach failed for volume "v" : File [ds] kubevols/v.vmdk was not found'}`}

	for name, tc := range map[string]struct {
		site     volumeSite
		detector string
		want     detect.Verdict
	}{
		"a deleted node":                 {volumeSite{attachments: detaching("10:00", noNode)}, orphaned, detect.Found},
		"a node deleted just now":        {volumeSite{attachments: detaching("11:59", noNode)}, orphaned, detect.Unknown},
		"a node that is there after all": {volumeSite{nodes: healthy, attachments: detaching("10:00", noNode), vm: on}, orphaned, detect.Clear},
		"a deleted node and no login":    {volumeSite{attachments: detaching("10:00", noLogin)}, orphaned, detect.Clear},
		"a snapshot":                     {volumeSite{nodes: healthy, attachments: detaching("10:00", refused), vm: backedUp}, snapshotted, detect.Found},
		"a refusal and no vCenter":       {volumeSite{nodes: healthy, attachments: detaching("10:00", refused)}, snapshotted, detect.Suspected},
		"a refusal and no snapshot":      {volumeSite{nodes: healthy, attachments: detaching("10:00", refused), vm: on}, snapshotted, detect.Clear},
		"a snapshot and no login":        {volumeSite{nodes: healthy, attachments: detaching("10:00", noLogin), vm: backedUp}, snapshotted, detect.Clear},
		"a VM that is off":               {volumeSite{nodes: down, pods: terminating, vm: off}, poweredOff, detect.Found},
		"a shutdown taint":               {volumeSite{nodes: node("Unknown", "node.cloudprovider.kubernetes.io/shutdown"), pods: terminating}, poweredOff, detect.Found},
		"a silent node and no vCenter":   {volumeSite{nodes: down, pods: terminating}, poweredOff, detect.Suspected},
		"a disconnected host":            {volumeSite{nodes: down, pods: terminating, vm: cutOff}, poweredOff, detect.Suspected},
		"a dead kubelet":                 {volumeSite{nodes: down, pods: terminating, vm: on}, poweredOff, detect.Clear},
		"a file that is not found":       {volumeSite{volumes: inTree, events: notFound}, destroyed, detect.Suspected},
		"a file that nobody looked for":  {volumeSite{volumes: inTree}, destroyed, detect.Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			report := detect.Run(readFiles(t, tc.site.files()))
			if got := report.Verdict(tc.detector); got != tc.want {
				t.Errorf("got %s, want %s: %+v", got, tc.want, resultsOf(report, tc.detector))
			}
			for _, other := range []string{orphaned, snapshotted, poweredOff, destroyed, "image-deletion", "shutdown-node-detach"} {
				if got := report.Verdict(other); other != tc.detector && (got == detect.Found || got == detect.Suspected) {
					t.Errorf("%s says %s", other, got)
				}
			}
		})
	}
}
