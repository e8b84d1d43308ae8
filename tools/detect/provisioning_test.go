package detect_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/vrepro/vrepro/tools/detect"
)

// capiObject is of the cluster ns/web. The evidence is read at 12:00.
func capiObject(kind, name, created, body string) string {
	group := "cluster.x-k8s.io"
	if strings.HasPrefix(kind, "VSphere") {
		group = "infrastructure." + group
	}
	return fmt.Sprintf(`{apiVersion: %s/v1beta1, kind: %s, metadata: {namespace: ns, name: %s, creationTimestamp: "2025-01-01T%s:00Z", `+
		`labels: {cluster.x-k8s.io/cluster-name: web}%s}`, group, kind, name, created, body)
}

func provisioningVM(created, spec, reason, message string) string {
	return capiObject("VSphereVM", "web-1", created, fmt.Sprintf(`}, spec: {%s}, status: {conditions: [{type: VMProvisioned, status: "False", `+
		`reason: %s, message: %q, lastTransitionTime: "2025-01-01T11:59:00Z"}]}`, spec, reason, message))
}

func govcVM(name, uuid, power string) string {
	return fmt.Sprintf(`{"name": %q, "config": {"uuid": %q}, "runtime": {"powerState": %q, "connectionState": "connected"}}`, name, uuid, power)
}

type provisioningCase struct {
	name, kinds string
	objects     []string
	// vms is nil if vCenter was not asked.
	vms       []string
	log, want string
}

func checkProvisioning(t *testing.T, detector string, cases []provisioningCase) {
	t.Helper()
	for _, tc := range cases {
		files := map[string]string{
			"management/all.yaml": "$ kubectl get " + tc.kinds + " -A -o yaml\napiVersion: v1\nkind: List\nitems:\n- " + strings.Join(tc.objects, "\n- ") + "\n",
		}
		if tc.vms != nil {
			// A listing of one VM would not count as the whole inventory.
			files["vms.json"] = `{"virtualMachines": [` + strings.Join(append(tc.vms, govcVM("vcsa", "4200", "poweredOn")), ", ") + "]}"
		}
		if tc.log != "" {
			files["management/capv.log"] = tc.log
		}
		report := detect.Run(readFiles(t, files))
		got := string(report.Verdict(detector))
		if slices.ContainsFunc(report.Risks, func(r detect.Risk) bool { return r.Detector == detector }) {
			got += " with a risk"
		}
		if got != tc.want {
			t.Errorf("%s: got %s, want %s: %+v", tc.name, got, tc.want, resultsOf(report, detector))
		}
	}
}

func TestADeletedVMIsToldFromAnInaccessibleOne(t *testing.T) {
	const failure = "status: {ready: true, failureReason: UpdateError, failureMessage: Unable to find VM by BIOS UUID 42aa. The vm was removed from infra}"
	failed := []string{capiObject("VSphereVM", "web-1", "08:00", "}, spec: {biosUUID: 42aa}, "+failure)}
	notFound := []string{provisioningVM("08:00", "biosUUID: 42aa", "NotFoundByBIOSUUID", "vm with bios uuid 42aa not found")}
	silent := []string{capiObject("VSphereVM", "web-1", "08:00", "}, spec: {biosUUID: 42aa}, status: {ready: true}")}
	machine := []string{capiObject("Machine", "web-1", "08:00", `}, spec: {providerID: "vsphere://42AA"}, `+failure)}
	other := govcVM("web-2", "42bb", "poweredOn")
	inaccessible := func(name string) string {
		return fmt.Sprintf(`{"name": %q, "runtime": {"connectionState": "inaccessible"}}`, name)
	}
	checkProvisioning(t, "vm-deleted-in-vcenter", []provisioningCase{
		{"deleted", "vspherevms", failed, []string{other}, "", "found"},
		{"deleted, in a later release", "vspherevms", notFound, []string{other}, "", "found"},
		{"deleted, and only Machines are shown", "machines", machine, []string{other}, "", "suspected"},
		{"no inventory", "vspherevms", failed, nil, "", "suspected"},
		{"another vCenter", "vspherevms", failed, []string{govcVM("mail", "42cc", "poweredOn")}, "", "suspected"},
		{"renamed", "vspherevms", failed, []string{other, govcVM("keep", "42AA", "poweredOn")}, "", "clear with a risk"},
		{"inaccessible", "vspherevms", failed, []string{other, inaccessible("web-1")}, "", "clear with a risk"},
		{"inaccessible, and named by its file", "vspherevms", failed, []string{other, inaccessible("/vmfs/volumes/5f/web-1/web-1.vmx")}, "", "clear with a risk"},
		{"perhaps renamed and inaccessible", "vspherevms", failed, []string{other, inaccessible("keep")}, "", "suspected"},
		{"not noticed yet", "vspherevms", silent, []string{other}, "", "unknown"},
		{"healthy, with no inventory", "vspherevms", silent, nil, "", "clear"},
	})
}

func TestARefusedPowerOnIsToldFromOtherFailedTasks(t *testing.T) {
	const noRoom = "The host does not have sufficient memory resources to satisfy the reservation."
	vm := func(created, reason, message string) []string {
		return []string{provisioningVM(created, "", reason, message)}
	}
	off, none := []string{govcVM("web-1", "42aa", "poweredOff")}, []string{govcVM("web-2", "42bb", "poweredOn")}
	checkProvisioning(t, "power-on-refused", []provisioningCase{
		{"no capacity", "vspherevms", vm("11:00", "TaskFailure", noRoom), off, "", "found"},
		{"no inventory", "vspherevms", vm("11:00", "TaskFailure", noRoom), nil, "", "suspected"},
		{"between retries, with no tasks", "vspherevms", vm("11:00", "PoweringOn", ""), off, "", "suspected"},
		{"no privilege", "vspherevms", vm("11:00", "PoweringOnFailed", "ServerFaultCode: Permission to perform this operation was denied."), nil, "", "found"},
		{"just refused", "vspherevms", vm("11:58", "TaskFailure", noRoom), off, "", "unknown"},
		{"a failed clone", "vspherevms", vm("11:00", "TaskFailure", "Insufficient disk space on datastore 'a'."), none, "", "clear"},
		{"a locked disk", "vspherevms", vm("11:00", "TaskFailure", "Failed to lock the file"), off, "", "clear"},
		{"a broken link", "vspherevms", vm("11:00", "PoweringOnFailed", `Post "https://vc/sdk": EOF`), off, "", "clear"},
	})
}

func TestAMissingTemplateIsToldFromAStaleCondition(t *testing.T) {
	const notFound = `unable to find template by name "ubuntu": vm 'ubuntu' not found`
	vm := func(template, message string) []string {
		return []string{provisioningVM("11:00", "template: "+template, "CloningFailed", message)}
	}
	template, other := govcVM("ubuntu", "42aa", "poweredOff"), govcVM("web-2", "42bb", "poweredOn")
	logged := func(at string) string {
		return "E0101 " + at + `:00.000000 1 controller.go:326] "Reconciler error" err="` + notFound + `" name="web-1"` + "\n"
	}
	checkProvisioning(t, "template-missing", []provisioningCase{
		{"missing", "vspherevms", vm("ubuntu", notFound), []string{other}, "", "found"},
		{"an old release's spelling", "vspherevms", vm("ubuntu", strings.Replace(notFound, "template", "tempate", 1)), []string{other}, "", "found"},
		{"ambiguous", "vspherevms", vm("ubuntu", `unable to find template by name "ubuntu": path 'ubuntu' resolves to multiple vms`), []string{template, govcVM("ubuntu", "42cc", "poweredOff")}, "", "found"},
		{"restored", "vspherevms", vm("ubuntu", notFound), []string{template}, logged("11:55"), "clear"},
		{"restored, and named by its path", "vspherevms", vm("/dc/vm/images/ubuntu", notFound), []string{template}, "", "clear"},
		{"only VSphereMachines are shown", "vspheremachines", []string{strings.Replace(vm("ubuntu", notFound)[0], "VSphereVM", "VSphereMachine", 1)}, nil, "", "suspected"},
		{"a fresh error", "vspherevms", vm("ubuntu", notFound), nil, logged("11:55"), "found"},
		{"an old error", "vspherevms", vm("ubuntu", notFound), nil, logged("11:05"), "suspected"},
		{"a broken link", "vspherevms", vm("ubuntu", `unable to find template by name "ubuntu": Post "https://vc/sdk": EOF`), nil, "", "clear"},
	})
}

func TestAClusterLeftPausedIsToldFromAShortPause(t *testing.T) {
	const kinds = "clusters,machines,machinedeployments,kubeadmcontrolplanes"
	undated := capiObject("Cluster", "web", "08:00", "}, spec: {paused: true}")
	since := func(at string) string {
		return capiObject("Cluster", "web", "08:00", `}, spec: {paused: true}, status: {v1beta2: {conditions: [{type: Paused, status: "True", `+
			`lastTransitionTime: "2025-01-01T`+at+`:00Z"}]}}`)
	}
	deleted := func(phase string) string {
		return capiObject("Machine", "web-1", "08:00", `, deletionTimestamp: "2025-01-01T10:00:00Z"}, status: {nodeRef: {name: web-1}, phase: `+phase+"}")
	}
	scaled := capiObject("MachineDeployment", "web", "08:00", "}, spec: {replicas: 3}, status: {replicas: 2}")
	checkProvisioning(t, "cluster-paused", []provisioningCase{
		{"a scale-up waits", kinds, []string{since("09:00"), scaled}, nil, "", "found"},
		{"an old release, dated by a deletion", kinds, []string{undated, deleted("Running")}, nil, "", "found"},
		{"an old release, with a deletion stuck from before", kinds, []string{undated, deleted("Deleting")}, nil, "", "suspected"},
		{"only Clusters are shown", "clusters", []string{since("09:00")}, nil, "", "suspected"},
		{"a repair has just paused it", kinds, []string{since("11:55"), deleted("Deleting")}, nil, "", "unknown"},
		{"only Machines are shown", "machines", []string{capiObject("Machine", "web-1", "08:00", `}, status: {conditions: [{type: Paused, status: "True", `+
			`message: Cluster spec.paused is set to true, lastTransitionTime: "2025-01-01T09:00:00Z"}]}`)}, nil, "", "suspected"},
		{"a move is running", kinds, []string{since("11:55")}, nil, "", "clear"},
		{"nothing waits", kinds, []string{since("09:00")}, nil, "", "clear with a risk"},
		{"not paused", kinds, []string{capiObject("Cluster", "web", "08:00", "}"), deleted("Running")}, nil, "", "clear"},
	})
}
