package detect_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vrepro/vrepro/tools/detect"
)

func inTicket(t *testing.T, text string) detect.Report {
	t.Helper()
	return detect.Run(readFiles(t, map[string]string{"ticket.txt": "This is what we see.\n\n" + text}))
}

// Each failure is followed by the line with which some release reports success, for the object or for another.
func TestAnErrorEndsInEachReleasesWords(t *testing.T) {
	const (
		name      = "shop-md-0-7d9f8c6b5x-q2w4z"
		fields    = ` controller="vspherevm" controllerKind="VSphereVM" namespace="tkg" name="%[1]s"`
		oldLogger = "capv-controller-manager/vspherevm-controller/tkg/%[1]s"
		noVM      = `"Reconciler error" err="failed to reconcile VM: vm with bios uuid 42aa not found"` + fields
		noImage   = `"Reconciler error" err="failed to reconcile VM: unable to find template by name \"u\": vm 'u' not found"` + fields
		noPower   = `"Reconciler error" err="failed to trigger power on op for vm: Permission to perform this operation was denied."` + fields
		noDetach  = `failed to detach disk: "%s" from node: "w1" err the object has already been deleted`
	)
	for _, tc := range []struct{ detector, failure, success string }{
		{"vm-deleted-in-vcenter", noVM, `"VM found by bios uuid"` + fields},
		{"vm-deleted-in-vcenter", noVM, `"` + oldLogger + `: vm found by bios uuid" vmref="vm-3"`},
		{"vm-deleted-in-vcenter", noVM, oldLogger + ` "msg"="vm found by bios uuid"`},
		{"template-missing", noImage, `"Cloning Machine with clone mode fullClone"` + fields},
		{"template-missing", noImage, `"` + oldLogger + `: cloning machine" namespace="tkg" name="%[1]s"`},
		{"power-on-refused", noPower, `"VM is powered on"` + fields},
		{"power-on-refused", noPower, `"` + oldLogger + `: powered on"`},
		{"orphaned-volume-attachment", noDetach, "ControllerUnpublishVolume successful for volume ID: %s"},
		{"snapshot-blocks-detach", `failed to detach disk: "%s" from node: "w1" err Invalid configuration for device '0'.`, `DetachVolume: Volume detached successfully. volumeID: "%s"`},
		{"node-never-initialised", `"Failed to parse ProviderID" err="providerID is empty" node="%s"`,
			`"Infrastructure provider reporting spec.providerID, Kubernetes Node is now available" providerID="vsphere://1" Node="%s"`},
		{"cluster-paused", `"Pausing reconciliation for this object"` + fields, `"Unpausing reconciliation for this object"` + fields},
	} {
		for recovered, want := range map[string]string{name: "", "shop-md-0-7d9f8c6b5x-other": tc.detector} {
			log := "E0101 11:50:00.000000       1 controller.go:326] " + fmt.Sprintf(tc.failure, name) +
				"\nI0101 11:55:00.000000       1 service.go:71] " + fmt.Sprintf(tc.success, recovered) + "\n"
			for _, width := range []int{1000, 132, 100, 80} {
				if got := suspects(t, inTicket(t, hardWrap(log, width))); got != want {
					t.Errorf("%d columns: suspected %q, want %q, of\n%s", width, got, want, hardWrap(log, width))
				}
			}
		}
	}
	const renewed = `host "vc:443" thumbprint does not match "0A"` + "\n" + `"session: cached vSphere client session" server="vc"`
	if got := suspects(t, inTicket(t, renewed)); got != "" {
		t.Errorf("a session of an old release: suspected %q", got)
	}
}

func TestLikeErrorsOnLinesOfOneLengthStayApart(t *testing.T) {
	const failure = "error syncing '%s': failed to get instance metadata for node %[1]s: VM not found, requeuing\n"
	text := fmt.Sprintf(failure, "w1") + fmt.Sprintf(failure, "w2")
	for _, node := range []string{"w1", "w2"} {
		if got := suspects(t, inTicket(t, text+"Successfully initialized node "+node+" with cloud provider\n")); got != "node-never-initialised" {
			t.Errorf("only %s recovered: suspected %q", node, got)
		}
	}
}

func TestAMountThatTimesOut(t *testing.T) {
	const (
		incident = "powered-off-node-holds-volume"
		timeout  = "  Warning  FailedMount  41s (x9 over 32m)  kubelet  Unable to attach or mount volumes: unmounted volumes=[data]: timed out waiting for the condition\n"
		older    = `Unable to mount volumes for pod "db-0": timeout expired waiting for volumes to attach or mount for pod "a"/"db-0"` + "\n"
		drill    = "For a drill we powered off the second worker in vCenter. The pod never starts.\n\n"
	)
	for name, tc := range map[string]struct{ text, want string }{
		"alone":                     {timeout, ""},
		"after a power-off":         {drill + timeout, incident},
		"in older words":            {"The node that ran it was shut down overnight.\n\n" + older, incident},
		"beside a row that is down": {"w2   NotReady   db   9d   v1.30.1\n\n" + timeout, incident},
		"a denial":                  {"No node was powered off.\n\n" + timeout, ""},
		"a program shuts down":      {"Shut down the database first, and it still failed.\n\n" + timeout, ""},
		"CAPV deletes a VM":         {`"VM is powered off" name="w9"` + "\n\n" + timeout, ""},
		"a ConfigMap is missing":    {drill + timeout + `MountVolume.SetUp failed for volume "conf" : configmap "conf" not found`, ""},
		"the volume came":           {drill + timeout + `AttachVolume.Attach succeeded for volume "pv-7"`, ""},
	} {
		if got := suspects(t, inTicket(t, tc.text)); got != tc.want {
			t.Errorf("%s: suspected %q, want %q", name, got, tc.want)
		}
	}
}

// Many faults leave Machines and volumes waiting. Those signs must not add an incident to the one that the error names.
func TestSignsOfWaitingRaiseNoSecondIncident(t *testing.T) {
	for text, want := range map[string]string{
		"": "",
		"Cannot evict pod as it would violate the pod's disruption budget.":           "pdb-blocks-drain",
		`failed to get VirtualMachines for node: "w1". Error: "w1" not found`:         "orphaned-volume-attachment",
		`failed to get VirtualMachines for the node: "w1". Error: "w1" not found`:     "",
		"failed to initialize node w1 at cloudprovider: No VM found":                  "node-never-initialised",
		`host "vc:443" thumbprint does not match "0A"`:                                "stale-thumbprint",
		"Cannot connect to vCenter after all retry attempts with InvalidLogin error":  "password-rotated",
		"failed to create tags manager: 503 Service Unavailable":                      "session-leak",
		"Unable to find VM by BIOS UUID 42aa. The vm was removed from infra":          "vm-deleted-in-vcenter",
		"The available Memory resources in the parent resource pool are insufficient": "power-on-refused",
		`AttachVolume.Attach failed for volume "v" : File [ds] a.vmdk was not found`:  "node-deletion-destroys-disk",
		`unable to find tempate by name "u": path 'u' resolves to multiple vms`:       "template-missing",
		"error execution phase check-etcd: etcd cluster is not healthy":               "stale-etcd-member",
		`failed calling webhook "a": x509: certificate signed by unknown authority`:   "webhook-certificate-expired",
		`Error detaching volume "[ds] a.vmdk": Invalid configuration for device '0'.`: "snapshot-blocks-detach",
		"Reconciliation is paused for this object":                                    "cluster-paused",
		"Reconciliation is paused via the pause annotation":                           "",
		"Multi-Attach error for volume \"v\"\n\nNode w1 status is now: NodeNotReady":  "powered-off-node-holds-volume",
	} {
		if got := suspects(t, inTicket(t, text+"\n\n"+awaited+deleting+detach+noNode)); got != want {
			t.Errorf("%s: suspected %q, want %q", text, got, want)
		}
	}
}

func TestATaintThatWasRemovedIsOver(t *testing.T) {
	const described = "$ kubectl describe node w1 | grep Taints\nTaints:  %s\n"
	before := fmt.Sprintf(described, "node.cloudprovider.kubernetes.io/uninitialized=true:NoSchedule")
	for text, want := range map[string]string{before: "node-never-initialised", before + fmt.Sprintf(described, "<none>"): ""} {
		if got := suspects(t, inTicket(t, text)); got != want {
			t.Errorf("%s: suspected %q, want %q", text, got, want)
		}
	}
}

func TestWhatAFragmentShowsToBeStuck(t *testing.T) {
	const (
		planes = "NAME   CLUSTER   INITIALIZED   API SERVER AVAILABLE   REPLICAS   READY   UPDATED   UNAVAILABLE   AGE   VERSION\n" +
			"web    web                                            1          %s       1         1             %s    v1.27.3\n"
		folded = "  conditions:\n  - lastTransitionTime: \"2025-01-01T09:00:00Z\"\n    message: 'no room on\n      the datastore'\n    reason: %s\n    severity: %s\n" +
			"    status: \"False\"\n    type: VMProvisioned\n  - status: \"True\"\n    type: VCenterAvailable\n"
	)
	for text, want := range map[string]string{
		fmt.Sprintf(folded, "CloningFailed", "Warning"):                                                                  "An object reports an error: no room on the datastore",
		fmt.Sprintf(folded, "TaskFailure", "Info"):                                                                       "An object reports an error: no room on the datastore",
		"Error from server (InternalError): the webhook is down\ncluster/web created\n":                                  "",
		"LAST SEEN   TYPE      REASON   OBJECT   MESSAGE\n3m          Warning   Failed   pod/p    no NAME OR ID\n":       "Pod p has a warning: Failed: no NAME OR ID",
		fmt.Sprintf(folded, "Cloning", "Info"):                                                                           "",
		"    Message:  no such \"net\"\n    Reason:   CloningFailed\n    Status:   False\n    Type:     Ready\n":         `An object reports an error: no such "net"`,
		"status:\n  failureMessage: it broke\n  phase: Failed\n":                                                         "An object reports an error: it broke",
		"Error from server (InternalError): the webhook is down\n":                                                       "A program logs an error: Error from server (InternalError): the webhook is down",
		"Error from server (NotFound): pods \"typo\" not found\n":                                                        "",
		"[2025-01-01 11:00:00] error execution phase preflight: no route\n":                                              "A program logs an error: error execution phase preflight: no route",
		"panic: runtime error: index out of range\n":                                                                     "A program logs an error: panic: runtime error: index",
		"2025/01/01 11:00:00 [ERROR] error syncing 'c/m': no folder\n":                                                   "A program logs an error: error syncing 'c/m': no folder",
		"2025-01-01T11:59:00.123Z        ERROR   a/b.go:5       no shared datastore\n":                                   "A program logs an error: ERROR a/b.go:5 no shared datastore",
		"NAME   PHASE     TYPE   REGION   ZONE   AGE\nw-1    Failed                           4h\nw-2    Running   4h\n": "w-1 is Failed",
		"NAME   NAMESPACE   STATUS          WORKERS\nweb    default     createStalled   0/3\n":                           "web is createStalled",

		fmt.Sprintf(planes, " ", "5h"):                                                                              "KubeadmControlPlane web is not ready: has no ready Machine",
		fmt.Sprintf(planes, " ", "5m"):                                                                              "",
		fmt.Sprintf(planes, "1", "5h"):                                                                              "",
		"NAME   READY   SERVER       AGE\nweb    false   vc.example   5h\n":                                         "VSphereCluster web is not ready",
		"NAME   READY   SERVER       AGE\nweb    true    vc.example   5h\n":                                         "",
		"NAME   CONTROL PLANE   WORKER   AGE   READY\nweb    3               3        5h    False\n":                "TanzuKubernetesCluster web is not ready",
		"NAME   CLUSTERCLASS   AVAILABLE   PHASE         AGE\nweb                   False       Provisioned   5h\n": "Cluster web is not ready",
		"NAME   NODE NAME   READY   PHASE     AGE\nw-1    w-1         False   Running   5h\n":                       "Machine w-1 is not ready",
	} {
		var listed []string
		for _, s := range inTicket(t, text).Unexplained {
			listed = append(listed, s.Object+" "+s.State+": "+s.Cause.Text)
		}
		if want == "" && len(listed) > 0 || want != "" && (len(listed) != 1 || !strings.HasPrefix(listed[0], want)) {
			t.Errorf("got %q, want %q, of\n%s", listed, want, text)
		}
	}
}
