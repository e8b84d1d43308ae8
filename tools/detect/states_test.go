package detect_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
	"github.com/vrepro/vrepro/tools/internal/testsite"
)

// Each case is a state that no simulation reaches, and names the rule that must judge it by words of its summary.
func TestRulesForStatesThatOnlyRealSitesReach(t *testing.T) {
	const (
		management, workload = "management/all.yaml", "workload/all.yaml"
		capi, capv, vmop     = "management/capi.log", "management/capv.log", "management/vmop.log"
		csi, kcm             = "workload/csi.log", "workload/kcm.log"

		node     = `{apiVersion: v1, kind: Node, metadata: {name: n1}, spec: {providerID: "vsphere://1"}}`
		refused  = "Cannot complete login due to an incorrect user name or password."
		noTags   = "failed to create tags manager: POST https://vc/rest/com/vmware/cis/session: 503 Service Unavailable"
		denied   = `"unable to check if vim session is active" err="ServerFaultCode: Permission to perform this operation was denied."`
		mismatch = `host "vc:443" thumbprint does not match "0A"`
		hook     = `failed calling webhook "a.example": failed to call webhook: x509: `
		stranger = hook + "certificate signed by unknown authority"
		invalid  = hook + "certificate has expired or is not yet valid: current time 2025-01-01T11:59:00Z is "
	)
	failing := func(conditionType, since, message string) string {
		return fmt.Sprintf(`status: {conditions: [{type: %s, status: "False", lastTransitionTime: "2025-01-01T%s:00Z", message: %q}]}`, conditionType, since, message)
	}
	cluster := func(body string) string { return dump("clusters", capiObject("Cluster", "web", "08:00", body)) }
	plane := func(message string) string {
		return dump("kubeadmcontrolplanes,machines", "{apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlane, "+
			"metadata: {namespace: ns, name: web, labels: {cluster.x-k8s.io/cluster-name: web}}, "+failing("EtcdClusterHealthy", "10:00", message)+"}")
	}
	attachment := func(metadata, node, status string) string {
		return fmt.Sprintf(`{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: a%s},
  spec: {attacher: csi.vsphere.vmware.com, nodeName: %s, source: {persistentVolumeName: v}}, status: {%s}}`, metadata, node, status)
	}
	detaching := func(since, message string) string {
		return dump("nodes,volumeattachments", node,
			attachment(`, deletionTimestamp: "2025-01-01T`+since+`:00Z"`, "n1", fmt.Sprintf("detachError: {message: %q}", message)))
	}
	warning := func(message string) string {
		return dump("clusters,events", capiObject("Cluster", "web", "08:00", "}"),
			fmt.Sprintf(`{apiVersion: v1, kind: Event, metadata: {namespace: ns, name: e}, lastTimestamp: "2025-01-01T11:58:00Z", message: %q}`, message))
	}
	nodes := dump("nodes", node)
	type files = map[string]string

	for _, tc := range []struct {
		detector, want, says string
		files                files
	}{
		{"cluster-paused", "suspected", "has the paused annotation",
			files{management: cluster(`, deletionTimestamp: "2025-01-01T10:00:00Z", annotations: {cluster.x-k8s.io/paused: ""}}`)}},
		{"image-deletion", "suspected", "webhook denies volume changes",
			files{workload: nodes, csi: loggedAt("denied the request: error validating image hardware version for PVC: gone", "11:55")}},
		{"node-never-initialised", "unknown", "too young to judge", files{workload: dump("nodes", `{apiVersion: v1, kind: Node,
  metadata: {name: n1, creationTimestamp: "2025-01-01T11:58:00Z"}, spec: {taints: [{key: node.cloudprovider.kubernetes.io/uninitialized}]}}`)}},
		{"node-never-initialised", "suspected", "lacks the uninitialized taint", files{
			management: dump("machines", capiObject("Machine", "n1", "10:00", `}, spec: {providerID: "vsphere://1"}`)),
			workload: dump("nodes", `{apiVersion: v1, kind: Node, metadata: {name: n1, creationTimestamp: "2025-01-01T10:05:00Z"},
  status: {conditions: [{type: Ready, status: "True"}]}}`)}},
		{"orphaned-volume-attachment", "suspected", "no detach has been asked for", files{
			workload: dump("nodes,pods,persistentvolumes,volumeattachments", node, attachment("", "gone", "attached: true"),
				`{apiVersion: v1, kind: PersistentVolume, metadata: {name: v}, spec: {claimRef: {namespace: a, name: data}}}`,
				`{apiVersion: v1, kind: Pod, metadata: {namespace: a, name: p, creationTimestamp: "2025-01-01T10:00:00Z"},
  spec: {volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]}, status: {phase: Pending}}`)}},

		{"password-rotated", "found", "that CAPV has for this cluster", files{management: cluster("}, " + failing("InfrastructureReady", "11:00", refused))}},
		{"password-rotated", "found", "of the in-tree provider", files{workload: nodes, kcm: loggedAt(refused, "11:30", "11:45", "11:58")}},
		{"password-rotated", "found", "of vm-operator", files{management: cluster("}"), vmop: loggedAt(refused, "11:20", "11:37", "11:54")}},
		{"password-rotated", "suspected", "no later login shows", files{workload: detaching("11:00", refused)}},
		{"password-rotated", "unknown", "has just refused a login", files{management: accessSite("", ""), workload: nodes, csi: loggedAt(refused, "11:58")}},

		{"powered-off-node-holds-volume", "unknown", "not for long enough", files{workload: dump("nodes,pods",
			`{apiVersion: v1, kind: Node, metadata: {name: n1}, spec: {taints: [{key: node.cloudprovider.kubernetes.io/shutdown}]},
  status: {volumesAttached: [{name: d}], conditions: [{type: Ready, status: Unknown, lastTransitionTime: "2025-01-01T11:57:00Z"}]}}`,
			`{apiVersion: v1, kind: Pod, metadata: {namespace: a, name: p}, spec: {nodeName: n1, volumes: [{name: d, persistentVolumeClaim: {claimName: d}}]}}`)}},
		{"template-missing", "unknown", "has just failed to resolve", files{
			management: dump("vspherevms", provisioningVM("11:58", "template: u", "CloningFailed", `unable to find template by name "u": vm 'u' not found`))}},
		{"pdb-blocks-drain", "suspected", "a budget allows no disruption of a pod", files{
			management: dump("machines", capiObject("Machine", "n1", "08:00",
				`, deletionTimestamp: "2025-01-01T10:00:00Z"}, spec: {providerID: "vsphere://1"}, status: {phase: Deleting, nodeRef: {name: n1}}`)),
			workload: budgeted(node)}},
		{"pdb-blocks-drain", "risk", "even with every pod healthy", files{
			management: dump("machines", capiObject("Machine", "n1", "08:00", `}, spec: {providerID: "vsphere://1"}, status: {nodeRef: {name: n1}}`)),
			workload:   budgeted(node)}},
		{"power-on-refused", "unknown", "should be on, and is off", files{management: dump("vspherevms,virtualmachines",
			`{apiVersion: vmoperator.vmware.com/v1alpha2, kind: VirtualMachine, metadata: {namespace: ns, name: a, creationTimestamp: "2025-01-01T10:00:00Z"},
  spec: {powerState: PoweredOn}, status: {powerState: PoweredOff}}`)}},

		{"session-leak", "unknown", "too recently to tell", files{management: accessSite("11:58", noTags)}},
		{"session-leak", "unknown", "Its vpxd.log tells which", files{management: accessSite("11:58", `POST "/sdk": 503 Service Unavailable`)}},
		{"session-leak", "found", "has used up its vCenter sessions",
			files{management: cluster("}, " + failing("InfrastructureReady", "11:00", noTags)), capv: loggedAt(denied, "10:00", "10:10", "10:20")}},
		{"session-leak", "found", "has used up its vCenter sessions",
			files{management: accessSite("", ""), capv: loggedAt(denied, "10:00", "10:10", "10:20") + loggedAt(noTags+` name="web-x1"`, "11:30", "11:50")}},
		{"session-leak", "risk", "may not check its vCenter session", files{management: accessSite("", ""), capv: loggedAt(denied, "11:40", "11:50", "11:59")}},

		{"snapshot-blocks-detach", "unknown", "not for long enough", files{workload: detaching("11:58", "Invalid configuration for device '0'.")}},
		{"snapshot-blocks-detach", "unknown", "the error does not blame that", files{workload: detaching("11:00", "context deadline exceeded"),
			"vms.json": `{"virtualMachines": [{"name": "n1", "config": {"uuid": "1"}, "runtime": {"connectionState": "connected"}, "snapshot": {"rootSnapshotList": [{"name": "a"}]}}]}`}},
		{"snapshot-blocks-detach", "suspected", "an in-tree volume", files{workload: nodes,
			kcm: loggedAt(`DetachVolume.Detach failed for volume "v" (UniqueName: "kubernetes.io/vsphere-volume/a") : Invalid configuration for device '0'.`, "11:58")}},
		{"stale-etcd-member", "suspected", "a member that never started",
			files{management: plane("etcd member 4711 (Name not yet assigned) does not have a corresponding machine")}},
		{"stale-etcd-member", "unknown", "names no member", files{management: plane("Failed to connect to etcd")}},
		{"stale-thumbprint", "found", "The cluster pins", files{management: cluster("}, " + failing("InfrastructureReady", "11:00", mismatch))}},
		{"stale-thumbprint", "found", "The cluster pins", files{management: accessSite("11:00", mismatch)}},
		{"stale-thumbprint", "found", "The cloud provider or the CSI driver", files{workload: nodes, kcm: loggedAt(mismatch, "11:58")}},

		{"webhook-certificate-expired", "found", "has expired, so the API server refuses the controllers'",
			files{management: cluster("}"), capi: loggedAt(invalid+"after 2024-12-31T00:00:00Z", "11:59")}},
		{"webhook-certificate-expired", "unknown", "compare the clocks", files{management: cluster("}"), capi: loggedAt(invalid+"before 2025-01-02T00:00:00Z", "11:59")}},
		{"webhook-certificate-expired", "found", "longer than a rotation takes", files{management: cluster("}"), capi: loggedAt(stranger, "11:45", "11:59")}},
		{"webhook-certificate-expired", "unknown", "has just begun to distrust", files{management: cluster("}"), capi: loggedAt(stranger, "11:58", "11:59")}},
		{"webhook-certificate-expired", "found", "has expired, so the API server refuses writes", files{management: warning(invalid + "after 2024-12-31T00:00:00Z")}},
		{"webhook-certificate-expired", "suspected", "has long been reporting", files{management: cluster("}, " + failing("TopologyReconciled", "11:00", stranger))}},
	} {
		expectRule(t, detect.Run(readFiles(t, tc.files)), tc.detector, tc.want, tc.says)
	}
}

func TestRulesThatCompareObjectsWithVCenter(t *testing.T) {
	const pinned = "thumbprint: '0A:21'"
	renewed := func(t *testing.T, kind snapshot.Kind, body string) detect.Report {
		s := emptySite()
		s.VCenter.Certificate = snapshot.Fact[snapshot.Certificate]{Collected: true, Value: snapshot.Certificate{Host: "vc", SHA1: "FF:01"}}
		testsite.Add(t, &s.Management, kind, "v1beta1", part("web", "web", body))
		testsite.Add(t, &s.Management, snapshot.KindPod, "v1", part("none", string(snapshot.CAPV), "status: {phase: Running}"))
		return run(s)
	}
	expectRule(t, renewed(t, snapshot.KindVSphereCluster, "spec: {server: vc, "+pinned+"}"), "stale-thumbprint", "risk", "its next connection fails")
	expectRule(t, renewed(t, snapshot.KindVSphereVM, "spec: {server: vc, "+pinned+"}"), "stale-thumbprint", "suspected", "VSphereVMs pin")
	expectRule(t, renewed(t, snapshot.KindVSphereVM, "spec: {server: vc, "+pinned+`}, status: {conditions: [{type: Ready, status: "True"}]}`),
		"stale-thumbprint", "risk", "its next connection fails")

	s := emptySite()
	s.VCenter.VMs.Items, s.VCenter.Templates.Items = []snapshot.VM{{Name: "web-1"}}, []snapshot.VM{{Name: "other"}}
	s.VCenter.Templates.Close(nil)
	testsite.Add(t, &s.Management, snapshot.KindVSphereVM, "v1beta1", part("web", "web-1", "spec: {template: gone}, status: {ready: true}"))
	testsite.Add(t, &s.Management, snapshot.ParseKind("VSphereMachineTemplate.infrastructure.cluster.x-k8s.io"), "v1beta1", part("web", "workers", "spec: {template: {spec: {template: gone}}}"))
	testsite.Add(t, &s.Management, snapshot.KindMachineDeployment, "v1beta1", part("web", "web", "spec: {template: {spec: {infrastructureRef: {name: workers}}}}"))
	expectRule(t, run(s), "template-missing", "risk", "The next Machine")

	held := newSite(t, "shutdown-node-detach", "")
	held.VCenter.VMs.Items, held.w.Of(snapshot.KindNode).Items = held.VCenter.VMs.Items[1:], nil
	expectRule(t, run(held.Snapshot), "shutdown-node-detach", "risk", "which no Node reports")
}

func TestUnsortedLabelsAreARisk(t *testing.T) {
	s := emptySite()
	testsite.Add(t, &s.Management, snapshot.KindTanzuCluster, "v1alpha3", part("web", "web", "spec: {topology: {nodePools: [{name: p, labels: {a: x, b: x}}]}}"))
	testsite.Add(t, &s.Management, snapshot.KindCluster, "v1beta1", part("web", "web", `spec: {topology: {class: c, workers: {machineDeployments: [
  {name: p, variables: {overrides: [{name: nodePoolLabels, value: [{key: b, value: x}, {key: a, value: x}]}]}}]}}}`))
	expectRule(t, run(s), "label-reorder", "risk", "unsorted")
}

// expectRule wants that verdict, or a risk, with some words in its summary.
func expectRule(t *testing.T, report detect.Report, detector, want, says string) {
	t.Helper()
	var said []string
	for _, result := range resultsOf(report, detector) {
		said = append(said, fmt.Sprint(result.Verdict, ": ", result.Summary))
	}
	for _, risk := range report.Risks {
		if risk.Detector == detector {
			said = append(said, "risk: "+risk.Summary)
		}
	}
	if !slices.ContainsFunc(said, func(text string) bool { return strings.HasPrefix(text, want) && strings.Contains(text, says) }) {
		t.Errorf("%s: got %q, want %s with %q", detector, said, want, says)
	}
}

// budgeted is a cluster whose one pod may not be evicted from n1.
func budgeted(node string) string {
	return dump("nodes,pods,poddisruptionbudgets", node,
		`{apiVersion: v1, kind: Pod, metadata: {namespace: b, name: p, labels: {app: web}}, spec: {nodeName: n1}, status: {phase: Running}}`,
		`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: b, name: web}, spec: {selector: {matchLabels: {app: web}}},
  status: {disruptionsAllowed: 0, expectedPods: 1, desiredHealthy: 1}}`)
}
