package detect_test

import (
	"strings"
	"testing"

	"github.com/vrepro/vrepro/tools/detect"
)

func TestASignCountsOnlyInItsContext(t *testing.T) {
	const (
		taint    = "node.cloudprovider.kubernetes.io/uninitialized"
		noLogin  = "login failed: ServerFaultCode: Cannot complete login due to an incorrect user name or password.\n"
		noVM     = `rpc error: code = Internal desc = failed to find VirtualMachine for node:"w3". Error: node wasn't found` + "\n"
		noID     = "error syncing 'w1': failed to get instance metadata for node w1: VM not found, requeuing\n"
		budget   = `error when evicting pods/"q-1" -n "mq": Cannot evict pod as it would violate the pod's disruption budget.` + "\n"
		x509     = `: Post "https://hook.svc": x509: certificate has expired or is not yet valid: current time 2024-02-02T00:00:00Z is `
		held     = `Warning FailedAttachVolume Multi-Attach error for volume "pv-7" Volume is already used by pod(s) q-0` + "\n"
		nodes    = "NAME  STATUS  ROLES  AGE  VERSION\nw1  NotReady  <none>  9d  v1.30.1\n\n\n"
		lostVM   = `"Reconciler error" name="w1" err="vm with bios uuid 42aa not found"` + "\n"
		pinned   = `DetachVolume.Detach failed for volume "pv-7" : Invalid configuration for device '0'.` + "\n"
		neverSet = "node-never-initialised"
	)
	for name, test := range map[string]struct{ text, want string }{
		"one refusal":           {noLogin, "password-rotated"},
		"then a login":          {noLogin + "New session ID for 'k8s' = 52\n", ""},
		"a login, then refused": {"New session ID for 'k8s' = 52\n" + noLogin, "password-rotated"},
		"a search for it":       {"$ kubectl logs csi | grep 'thumbprint does not match'\n", ""},

		"a described taint":       {"Taints:  a=b:NoSchedule\n         " + taint + "=true:NoSchedule\n", neverSet},
		"a taint in YAML":         {"taints:\n- effect: NoSchedule\n  key: " + taint + "\n", neverSet},
		"a taint in columns":      {"NAME  TAINTS\nw1    " + taint + "\n", neverSet},
		"a toleration in YAML":    {"tolerations:\n\n- effect: NoSchedule\n\n  key: " + taint + "\n", ""},
		"a toleration in JSON":    {`[{"key":"` + taint + `","operator":"Exists"}]`, ""},
		"a toleration, a taint":   {"Tolerations: " + taint + "=true:NoSchedule\n$ oc describe no\nTaints: " + taint + "=true:NoSchedule\n", neverSet},
		"a taint being set":       {"We tried kubectl taint no w1 " + taint + "=true:NoSchedule first.\n", ""},
		"a kubelet's flag":        {"--register-with-taints=" + taint + "=true:NoSchedule\n", ""},
		"the provider fails":      {noID, neverSet},
		"and then succeeds":       {noID + "Successfully initialized node w1 with cloud provider\n", ""},
		"but for another Node":    {noID + "Successfully initialized node w10 with cloud provider\n", neverSet},
		"a detach":                {`DetachVolume.Detach failed for volume "pv-7" : ` + noVM, "orphaned-volume-attachment"},
		"an attach":               {`AttachVolume.Attach failed for volume "pv-7" : ` + noVM, "csi-cannot-find-node"},
		"an attach, in the log":   {"ControllerPublishVolume: called with args\n\n" + noVM, ""},
		"a VM that was destroyed": {"failed to detach disk 7: the object has already been deleted or has not been completely created", "orphaned-volume-attachment"},

		"a refused eviction":  {budget, "pdb-blocks-drain"},
		"another pod evicted": {budget + "pod/q-10 evicted\n", "pdb-blocks-drain"},
		"that pod evicted":    {budget + "pod/q-1 evicted\n", ""},
		"a second drain":      {"node/w1 drained\n" + budget, "pdb-blocks-drain"},

		"expired":        {"conversion webhook for Machine failed" + x509 + "after 2024-01-01T00:00:00Z", "webhook-certificate-expired"},
		"not yet valid":  {`failed calling webhook "a"` + x509 + "before 2024-03-01T00:00:00Z", ""},
		"a node is down": {nodes + held, "powered-off-node-holds-volume"},
		"a pod moves":    {strings.Replace(nodes, "NotReady", "Ready", 1) + held, ""},
		"it has moved":   {nodes + held + `AttachVolume.Attach succeeded for volume "pv-7"`, ""},

		"no CPU":          {"The amount of CPU resource available in the parent resource pool is insufficient for the operation.", "power-on-refused"},
		"no session left": {"error vpxd[1] SOAP session count limit reached", "session-leak"},
		"vCenter is down": {"POST https://vc/sdk: 503 Service Unavailable", ""},
		"a lost VM":       {lostVM + `"VM found by bios uuid" name="w2"`, "vm-deleted-in-vcenter"},
		"it is back":      {lostVM + `"VM found by bios uuid" name="w1"`, ""},
		"a pinned disk":   {pinned, "snapshot-blocks-detach"},
		"it was freed":    {pinned + `DetachVolume.Detach succeeded for volume "pv-7"`, ""},
		"a pause ends":    {`"Unpausing reconciliation for this object" name="c"`, ""},
	} {
		for _, width := range []int{1000, 80, 61} {
			if got := suspects(t, judgeText(t, hardWrap(test.text, width))); got != test.want {
				t.Errorf("%s, %d columns: suspected %q, want %q", name, width, got, test.want)
			}
		}
	}
}

func TestARefusedLoginInALog(t *testing.T) {
	const (
		refused  = "Cannot complete login due to an incorrect user name or password."
		csi, cpi = "workload/vsphere-csi-controller-x.log", "workload/vsphere-cloud-controller-manager-x.log"
	)
	for name, test := range map[string]struct {
		file, log string
		alone     bool
		want      detect.Verdict
	}{
		"a crash loop":     {csi, loggedAt("failed to init controller. Error: "+refused, "11:58"), false, detect.Suspected},
		"one in a log":     {cpi, loggedAt(refused, "11:58"), false, detect.Unknown},
		"one, sent alone":  {cpi, loggedAt(refused, "11:58"), true, detect.Suspected},
		"a VM found since": {cpi, loggedAt(refused, "11:40", "11:50", "11:57") + loggedAt("Discovered VM using normal UUID format", "11:58"), false, detect.Unknown},
		"no driver's log":  {cpi, loggedAt(refused+" Fetching credentials from secrets", "11:56", "11:57", "11:58"), false, detect.Suspected},
		"a lasting one":    {csi, loggedAt(refused, "11:40", "11:50", "11:57"), false, detect.Found},
		"one put to right": {csi, loggedAt(refused, "11:40", "11:50", "11:57") + loggedAt("New session ID for 'k8s' = 52", "11:58"), false, detect.Unknown},
	} {
		files := map[string]string{test.file: test.log}
		if !test.alone {
			files["management/all.yaml"] = accessSite("", "")
		}
		if report := detect.Run(readFiles(t, files)); report.Verdict("password-rotated") != test.want {
			t.Errorf("%s: got %+v, want %s", name, resultsOf(report, "password-rotated"), test.want)
		}
	}
}

func TestOtherWordsRuleNothingOut(t *testing.T) {
	off := []string{govcVM("web-1", "42aa", "poweredOff")}
	bothForms := capiObject("VSphereVM", "web-1", "11:00", `}, status: {conditions: [{type: VMProvisioned, status: "False", reason: TaskFailure, `+
		`message: Failed to lock the file}], v1beta2: {conditions: [{type: VirtualMachineProvisioned, status: "False", reason: TaskFailed}]}}`)
	checkProvisioning(t, "power-on-refused", []provisioningCase{
		{"in German", "vspherevms", []string{provisioningVM("11:00", "", "TaskFailure", "Nicht genug Ressourcen")}, off, "", "unknown"},
		{"a locked disk, in a later release", "vspherevms", []string{bothForms}, nil, "", "clear"},
	})
	checkProvisioning(t, "vm-deleted-in-vcenter", []provisioningCase{
		{"a Machine of a later release", "machines", []string{strings.Replace(provisioningVM("08:00", "", "NotFoundByBIOSUUID", ""),
			"infrastructure.cluster.x-k8s.io/v1beta1, kind: VSphereVM", "cluster.x-k8s.io/v1beta1, kind: Machine", 1)}, nil, "", "suspected"},
	})
	checkProvisioning(t, "node-never-initialised", []provisioningCase{
		{"external etcd", "machines", []string{capiObject("Machine", "web-etcd", "08:00",
			`, ownerReferences: [{kind: EtcdadmCluster, name: e}]}, spec: {providerID: "vsphere://1"}`)}, nil, "", "unknown"},
	})
	site := volumeSite{attachments: []string{`{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: a, deletionTimestamp: "2025-01-01T10:00:00Z"},
  spec: {attacher: csi.vsphere.vmware.com, nodeName: n1}, status: {detachError: {message: no such machine}}}`}}
	if got := detect.Run(readFiles(t, site.files())).Verdict("orphaned-volume-attachment"); got != detect.Unknown {
		t.Errorf("a detach from a missing Node, in other words: got %s", got)
	}
}

func TestANodeIsDownWhateverItsRole(t *testing.T) {
	const ticket = "NAME   STATUS     ROLES   AGE   VERSION\nw1     NotReady   db      3d    v1.28.1\n\nMulti-Attach error for volume \"pv-7\"\n"
	if got := detect.Run(readFiles(t, map[string]string{"ticket": ticket})).Verdict("powered-off-node-holds-volume"); got != detect.Suspected {
		t.Errorf("got %s", got)
	}
}
