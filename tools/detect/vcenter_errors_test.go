package detect_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

const permissionDenied = "ServerFaultCode: Permission to perform this operation was denied."

// reconcileFailed is CAPV's log of one error.
func reconcileFailed(at, vm, err string) string {
	return loggedAt(fmt.Sprintf(`"Reconciler error" err=%q controller="vspherevm" VSphereVM="ns/%s" name=%[2]q`, err, vm), at)
}

// silentVM has got a session, and no further.
func silentVM() []string {
	return []string{capiObject("VSphereVM", "web-1", "11:00", `}, status: {conditions: [{type: VCenterAvailable, status: "True"}]}`)}
}

func TestADeniedCallIsToldFromOtherFailures(t *testing.T) {
	const noSwitch = "failed to create EthernetCardBackingInfo for /lab/network/apps: System.Read privilege required for config.distributedVirtualSwitch"
	vm := func(created, reason, message string) []string {
		return []string{provisioningVM(created, "", reason, message)}
	}
	deleted := strings.Replace(provisioningVM("08:00", "", "DeletionFailed", permissionDenied), "}}, spec", `}, deletionTimestamp: "2025-01-01T11:00:00Z"}, spec`, 1)
	quiet, lookup := loggedAt("waiting", "11:59"), `failed to reconcile VM: error finding object by uuid "42": `+permissionDenied
	checkProvisioning(t, "privilege-missing", []provisioningCase{
		{"a clone", "vspherevms", vm("11:00", "CloningFailed", "error trigging clone op for machine web-1: "+permissionDenied), nil, "", "found"},
		{"a switch", "vspherevms", vm("11:00", "CloningFailed", noSwitch), nil, "", "found"},
		{"a storage policy", "vspherevms", vm("11:00", "CloningFailed", "unable to get storageProfileID from name gold: ServerFaultCode: NoPermission"), nil, "", "found"},
		{"a deletion", "vspherevms", []string{deleted}, nil, "", "found"},
		{"a clone's task", "vspherevms", vm("11:00", "TaskFailure", permissionDenied), []string{govcVM("web-2", "42bb", "poweredOn")}, quiet, "found"},
		{"just denied", "vspherevms", vm("11:58", "CloningFailed", permissionDenied), nil, "", "unknown"},
		{"a power-on", "vspherevms", vm("11:00", "PoweringOnFailed", permissionDenied), nil,
			reconcileFailed("11:59", "web-1", "failed to trigger power on op for vm web-1: "+permissionDenied), "clear"},
		{"a lookup", "vspherevms", silentVM(), nil, reconcileFailed("11:50", "web-1", lookup), "found"},
		{"another VM's lookup", "vspherevms", silentVM(), nil, reconcileFailed("11:50", "web-10", lookup), "clear"},
		{"granted since", "vspherevms", vm("11:00", "Cloning", ""), nil, reconcileFailed("11:50", "web-1", lookup), "clear"},
		{"a session check", "vspherevms", silentVM(), nil, loggedAt(`"unable to check if vim session is active" name="web-1" err="`+permissionDenied+`"`, "11:59"), "clear"},
		{"only VSphereMachines are shown", "vspheremachines", []string{strings.Replace(deleted, "VSphereVM", "VSphereMachine", 1)}, nil, "", "suspected"},
	})

	site := volumeSite{attachments: []string{`{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: a, creationTimestamp: "2025-01-01T10:00:00Z"},
  spec: {attacher: csi.vsphere.vmware.com, nodeName: n1}, status: {attachError: {message: "rpc error: code = Internal desc = ServerFaultCode: NoPermission"}}}`}}
	if got := detect.Run(readFiles(t, site.files())).Verdict("privilege-missing"); got != detect.Found {
		t.Errorf("a denied attach: got %s", got)
	}
}

func TestAMissingPlaceIsFoundInAConditionOrTheLog(t *testing.T) {
	const noFolder = "failed to reconcile VM: folder '/lab/vm/apps' not found"
	vm := func(created, reason, message string) []string {
		return []string{provisioningVM(created, "", reason, message)}
	}
	quiet := loggedAt("waiting", "11:59")
	checkProvisioning(t, "inventory-path-missing", []provisioningCase{
		{"a pool", "vspherevms", vm("11:00", "CloningFailed", `unable to get resource pool for "web-1": resource pool '*/Apps' not found`), nil, "", "found"},
		{"two networks", "vspherevms", vm("11:00", "CloningFailed", `unable to find network "apps": path 'apps' resolves to multiple networks`), nil, "", "found"},
		{"just missed", "vspherevms", vm("11:58", "CloningFailed", "network 'apps' not found"), nil, "", "unknown"},
		{"a folder", "vspherevms", silentVM(), nil, reconcileFailed("11:50", "web-1", noFolder), "found"},
		{"a folder, in an old release", "vspherevms", silentVM(), nil,
			loggedAt(`controller/vspherevm "msg"="Reconciler error" "error"="`+noFolder+`" "name"="web-1"`, "11:50"), "found"},
		{"a datacenter", "vspherevms", silentVM(), nil, reconcileFailed("11:50", "web-1", `failed to find datacenter "lab": datacenter 'lab' not found`), "found"},
		{"no log", "vspherevms", silentVM(), nil, "", "unknown"},
		{"an old error", "vspherevms", silentVM(), nil, reconcileFailed("11:05", "web-1", noFolder) + quiet, "clear"},
		{"restored since", "vspherevms", vm("11:00", "Cloning", ""), nil, reconcileFailed("11:50", "web-1", noFolder), "clear"},
		{"a template", "vspherevms", vm("11:00", "CloningFailed", `unable to find template by name "base": vm 'base' not found`), nil, quiet, "clear"},
		{"a broken link", "vspherevms", vm("11:00", "CloningFailed", `unable to get folder for "web-1": Post "https://vc/sdk": EOF`), nil, quiet, "clear"},
	})
}

func TestAnUntrustedVCenterIsToldFromOtherCertificates(t *testing.T) {
	const (
		csi, cpi = "workload/vsphere-csi-controller-x.log", "workload/vsphere-cloud-controller-manager-x.log"
		unknown  = "x509: certificate signed by unknown authority"
		oldGo    = "failed to init controller. Error: Post https://vc:443/sdk: " + unknown
	)
	for name, test := range map[string]struct {
		file, log string
		found     bool
	}{
		"an old driver":      {csi, loggedAt(oldGo, "11:58"), true},
		"a new driver":       {csi, `{"level":"error","time":"2025-01-01T11:58:00Z","msg":"failed to run the driver. Err: +Post \"https://vc:443/sdk\": tls: failed to verify certificate: ` + unknown + "\"}\n", true},
		"an address":         {cpi, loggedAt(`Post "https://vc:443/sdk": x509: cannot validate certificate for 10.0.0.9 because it doesn't contain any IP SANs`, "11:58"), true},
		"a login since":      {csi, loggedAt(oldGo, "11:55") + loggedAt("New session ID for 'k8s' = 52", "11:58"), false},
		"long ago":           {cpi, loggedAt(oldGo, "09:00") + loggedAt("waiting", "11:58"), false},
		"the API server's":   {cpi, loggedAt(`Get "https://10.96.0.1:443/api": `+unknown, "11:58"), false},
		"an expired vCenter": {cpi, loggedAt(`Post "https://vc:443/sdk": x509: certificate has expired or is not yet valid`, "11:58"), false},
	} {
		report := detect.Run(readFiles(t, map[string]string{"management/all.yaml": accessSite("", ""), test.file: test.log}))
		if got := report.Verdict("vcenter-ca-untrusted"); (got == detect.Found) != test.found || got == detect.Suspected {
			t.Errorf("%s: got %+v", name, resultsOf(report, "vcenter-ca-untrusted"))
		}
	}
}

func TestVCentersErrorsInPastedText(t *testing.T) {
	for text, want := range map[string]string{
		"failed to destroy VM: " + permissionDenied:                                             "privilege-missing",
		`Privilege check failed for user LAB\k8s for missing permission Network.Assign.`:        "privilege-missing",
		"failed to reconcile VM: failed to trigger power on op for vm a: " + permissionDenied:   "power-on-refused",
		"error checking if session is active: " + permissionDenied:                              "",
		"failed to reconcile VM: folder 'apps' not found":                                       "inventory-path-missing",
		`unable to find network "apps": network 'apps' not found`:                               "inventory-path-missing",
		`Post "https://vc:443/sdk": x509: certificate signed by unknown authority, requeuing`:   "vcenter-ca-untrusted",
		`Post \"https://vc:443/sdk\": x509: certificate signed by unknown authority`:            "vcenter-ca-untrusted",
		`Get "https://registry.example/v2/": x509: certificate signed by unknown authority now`: "",
	} {
		for _, width := range []int{1000, 61} {
			if got := suspects(t, run(&snapshot.Snapshot{Text: pastedLines(hardWrap(text+"\n", width))})); got != want {
				t.Errorf("%s, %d columns: suspected %q, want %q", text, width, got, want)
			}
		}
	}
}
