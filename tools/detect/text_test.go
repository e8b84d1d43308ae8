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

const (
	awaited  = "I0303 08:00:01.000001 1 vimmachine.go:147] \"vspheremachine-controller/a/b-1: waiting for ready state\"\n"
	updated  = "I0303 08:00:01.000002 1 vimmachine.go:432] \"vspheremachine-controller/a/b-2: updated vm\"\n"
	deleting = "NAME  CLUSTER  NODENAME  PROVIDERID  PHASE  AGE\nb-1  b  b-1  vsphere://1  Deleting  3d\n\n\n"
	detach   = "I0303 08:00:02.000001 1 machine_controller.go:1] \"Waiting for node volumes to be detached\"\n"
	denial   = "E0303 08:00:03.000001 1 controller.go:1] denied the request: error validating image hardware version for PVC: image \\\"ubuntu\\\" not found\n"
	noVM     = "Mar  3 08:00:04 master kcm[1]: E0303 08:00:04.000001 1 attacher.go:274] Error detaching volume \"[ds] vols/db.vmdk\": No VM found\n"
	noUnit   = "error applying task var-lib-db.mount: unit with key var-lib-db.mount could not be enabled\n"
	noNode   = "* NodeHealthy: Waiting for a Node with spec.providerID vsphere://1 to exist\n* Etcd member b-0 does not have a corresponding Machine\n"
	sets     = "NAME  CLUSTER  REPLICAS  READY  AVAILABLE  AGE  VERSION\n"
	vms      = "NAME  POWERSTATE  IMAGE\nb-1  poweredOn  ubuntu\n\n\nNAME  VERSION  OSTYPE  FORMAT  AGE\n"
	mounts   = "    Mounts:\n      /dev/sdb1\n      /var/lib/etcd\n    Pre Kubeadm Commands:\n      set -xe\n      /usr/bin/machineadm apply\n"
	hang     = "E0303 08:00:05.000001 1 session.go:1] failed to keep alive govmomi client\n" +
		"I0303 08:00:05.000002 1 session.go:2] performing session log out and clearing session\n" +
		"I0303 08:05:05.000002 1 session.go:2] performing session log out and clearing session\n"
)

const laterHang = "E0303 08:00:05.000001 1 session.go:1] Failed to keep alive govmomi client, Clearing the session now\n" +
	"I0303 08:05:05.000002 1 session.go:2] Logout the session because it is inactive\n"

const phaseEvent = "  Normal  PhaseChanged  %s  tanzukubernetescluster-status-controller  cluster changes from running phase to updating phase\n"

func rotated(template string) string {
	return "I0303 08:00:06.000001 1 state.go:1] Rotating KubeadmConfigTemplate/" + template + ", new name next\n"
}

func rotatedTo(template string) string {
	return `I0303 08:00:06.000001 1 state.go:1] "Rotating KubeadmConfigTemplate, new name ` + template + `" controller="topology/cluster"` + "\n"
}

func pastedLines(text string) []snapshot.Line {
	var lines []snapshot.Line
	for i, line := range strings.Split(text, "\n") {
		lines = append(lines, snapshot.Line{Text: line, Origin: snapshot.Origin{File: "ticket", Line: i + 1}})
	}
	return lines
}

// judgeText judges a table as the objects that the reader makes of it.
func judgeText(t *testing.T, text string) detect.Report {
	if strings.HasPrefix(text, "NAME") {
		return detect.Run(readFiles(t, map[string]string{"ticket": text}))
	}
	return run(&snapshot.Snapshot{Text: pastedLines(text)})
}

func hardWrap(text string, width int) string {
	var wrapped strings.Builder
	for line := range strings.Lines(text) {
		for ; len(line) > width+1; line = line[width:] {
			wrapped.WriteString(line[:width] + "\n")
		}
		wrapped.WriteString(line)
	}
	return wrapped.String()
}

// suspects fails the test if text alone has decided anything.
func suspects(t *testing.T, report detect.Report) string {
	t.Helper()
	var names []string
	for _, result := range report.Results {
		if result.Verdict == detect.Unknown {
			continue
		}
		if result.Verdict != detect.Suspected || result.Evidence[0].Line == 0 || result.Next == "" || result.Versions == nil {
			t.Errorf("got %+v, want suspected with its grounds", result)
		}
		names = append(names, result.Detector)
	}
	return strings.Join(names, " ")
}

func TestPastedText(t *testing.T) {
	for name, test := range map[string]struct{ text, want string }{
		"polling":                     {awaited + updated + awaited, "vcenter-disconnect"},
		"two logouts":                 {"thumbprint does not match\n" + hang, "vcenter-disconnect stale-thumbprint"},
		"one reconcile":               {updated + awaited, ""},
		"polling, stale thumbprint":   {awaited + updated + awaited + "host vc thumbprint does not match", "stale-thumbprint"},
		"polling, paused":             {"Spec:\n  Paused:  true\n" + awaited + updated + awaited, ""},
		"polling, cloning":            {"vspherevm-controller/a/b-1: starting clone process\n" + awaited + updated + awaited, ""},
		"logouts, then a login error": {hang + "Cannot complete login due to an incorrect user name or password", "password-rotated"},
		"one logout, then polling":    {"failed to keep alive govmomi client\nperforming session log out\n" + awaited, "vcenter-disconnect"},
		"a later hang":                {laterHang, "vcenter-disconnect"},
		"a logout that returned":      {laterHang + "I0303 08:05:06.000001 1 session.go:3] Logout session succeed\n", ""},
		"goroutines":                  {"govmomi/session/keepalive.(*handler).Stop(0xc0)\n\npkg/session.GetOrCreate({0x1})\n", "vcenter-disconnect"},

		"the first denial":        {strings.Replace(denial, "hardware version ", "", 1), "image-deletion"},
		"denial":                  {denial, "image-deletion"},
		"condition and wait":      {"Failed to get VirtualMachineImage ubuntu:\n  image not found\n" + detach, "image-deletion"},
		"tables without an image": {deleting + vms + "photon  v1  linux  ovf  9d", "image-deletion"},
		"tables with the image":   {deleting + vms + "ubuntu  v1  linux  ovf  9d", ""},
		"a snapshot blocks":       {deleting + detach + "Invalid configuration for device '0'", ""},

		"rotations":            {rotated("b-p-aaaaa") + rotated("b-p-bbbbb") + rotated("b-p-ccccc"), "label-reorder"},
		"in later words":       {rotatedTo("b-p-aaaaa") + rotatedTo("b-p-bbbbb") + rotatedTo("b-p-ccccc"), "label-reorder"},
		"later, for each pool": {rotatedTo("b-p-aaaaa") + rotatedTo("b-q-bbbbb") + rotatedTo("b-r-ccccc"), ""},
		"one, with events":     {rotated("b-p-aaaaa") + fmt.Sprintf(phaseEvent, "4m (x3 over 20m)"), "label-reorder"},
		"one, with its event":  {rotated("b-p-aaaaa") + fmt.Sprintf(phaseEvent, "4m"), ""},
		"one for each pool":    {rotated("b-p-aaaaa") + rotated("b-q-bbbbb") + rotated("b-r-ccccc"), ""},
		"one, pasted thrice":   {strings.Repeat(rotated("b-p-aaaaa"), 3), ""},
		"many recent sets":     {sets + "b-p-1 b 0 50m v1.30.1\nb-p-2 b 0 31m v1.30.1\nb-p-3 b 1 1 1 9m v1.30.1\nb-p-4 b 1 70s v1.30.1", "label-reorder"},
		"sets of a long life":  {sets + "b-p-1 b 0 90d v1.30.1\nb-p-2 b 0 31d v1.30.1\nb-p-3 b 1 1 1 9d v1.30.1\nb-p-4 b 1 70s v1.30.1", ""},
		"sets of four upgrade": {sets + "b-p-1 b 0 50m v1.27.1\nb-p-2 b 0 31m v1.28.1\nb-p-3 b 1 1 1 9m v1.29.1\nb-p-4 b 1 70s v1.30.1", ""},

		"cloud-init":         {noUnit, "dual-mounts"},
		"described":          {mounts + noNode, "dual-mounts"},
		"described, at rest": {mounts, ""},
		"stale etcd member":  {noNode, ""},

		"vCenter has no such VM": {"Unable to find VM by UUID. VM UUID: 42\n" + noVM, ""},
		"a locked volume":        {"Module 'Disk' power on failed. Cannot open the disk '/vmfs/volumes/1/kubevols/db.vmdk'. Failed to lock the file", "shutdown-node-detach"},
		"detach without a VM":    {noVM, "shutdown-node-detach"},
		"the VM was deleted":     {noVM + "Unable to find VM by BIOS UUID", "vm-deleted-in-vcenter"},
		"orphaned attachment":    {"node wasn't found\nmaxWaitForUnmountDuration 6m0s expired, force detaching", ""},
	} {
		for _, width := range []int{1000, 80, 61} {
			if got := suspects(t, judgeText(t, hardWrap(test.text, width))); got != test.want {
				t.Errorf("%s, %d columns: suspected %q, want %q", name, width, got, test.want)
			}
		}
	}
}

func TestTextNeverOverridesObjects(t *testing.T) {
	everything := pastedLines(hang + denial + rotated("b-p-aaaaa") + rotated("b-p-bbbbb") + rotated("b-p-ccccc") + noUnit + noVM)
	if got := strings.Fields(suspects(t, run(&snapshot.Snapshot{Text: everything}))); !slices.Equal(got, testsite.Incidents()) {
		t.Fatalf("the text alone raises only %v", got)
	}
	for _, incident := range testsite.Incidents() {
		s := testsite.Broken(t, incident, "")
		s.Text = everything
		for _, result := range run(s).Results {
			if own := result.Detector == incident; own && result.Verdict != detect.Found || !own && result.Verdict != detect.Clear {
				t.Errorf("%s: got %+v", incident, result)
			}
		}
	}
}

func TestTablesDoNotHideALogsSigns(t *testing.T) {
	const table = "$ kubectl get clusters\nNAME   CLUSTERCLASS   PHASE         AGE   VERSION\nb                     Provisioned   3d\n\n"
	if got := detect.Run(readFiles(t, map[string]string{"ticket.txt": table + awaited + updated + awaited})).Verdict("vcenter-disconnect"); got != detect.Suspected {
		t.Errorf("got %s", got)
	}
}
