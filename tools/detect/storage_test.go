package detect_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
	"github.com/vrepro/vrepro/tools/internal/testsite"
)

const diskMoved, diskInvisible, nodeUnknownToCSI = "disk-moved", "disk-invisible-to-guest", "csi-cannot-find-node"

func TestAMovedDiskIsNotDestroyed(t *testing.T) {
	const destroyed = "node-deletion-destroys-disk"
	task := func(operation, entity string) snapshot.Task {
		return snapshot.Task{Operation: operation, Entity: entity}
	}
	relocated := task("VirtualMachine.relocate", "node-b")
	for name, test := range map[string]struct {
		disk, annotations string
		attached          bool
		tasks             []snapshot.Task
		moved, destroyed  detect.Verdict
	}{
		"relocated, and the pod has left":  {disk: "[b] node-b/node-b_2.vmdk", tasks: []snapshot.Task{relocated}, moved: detect.Found, destroyed: detect.Clear},
		"still in use, the task forgotten": {disk: "[b] node-b/node-b_2.vmdk", attached: true, moved: detect.Found, destroyed: detect.Clear},
		"in use, under no likely name":     {disk: "[b] x/y.vmdk", attached: true, moved: detect.Suspected, destroyed: detect.Clear},
		"a numbered disk alone":            {disk: "[b] node-b/node-b_2.vmdk", moved: detect.Clear, destroyed: detect.Suspected},
		"relocated without it":             {disk: "[b] node-b/node-b.vmdk", tasks: []snapshot.Task{relocated}, moved: detect.Clear, destroyed: detect.Suspected},
		"moved by hand":                    {tasks: []snapshot.Task{task("VirtualDiskManager.moveVirtualDisk", testsite.Disk)}, moved: detect.Suspected, destroyed: detect.Clear},
		"relocated, and a node destroyed": {
			disk: "[b] node-b/node-b_2.vmdk", tasks: []snapshot.Task{relocated, task("VirtualMachine.destroy", "node-a")}, moved: detect.Suspected, destroyed: detect.Suspected,
		},
		"CSI follows it": {
			disk: "[b] node-b/node-b_2.vmdk", attached: true, annotations: `"pv.kubernetes.io/migrated-to":"csi.vsphere.vmware.com"`, moved: detect.Clear, destroyed: detect.Clear,
		},
	} {
		s := testsite.Broken(t, "shutdown-node-detach", "")
		s.VCenter.VMs.Items = []snapshot.VM{{Name: "node-b", Disks: []snapshot.Disk{{Path: test.disk}}}}
		s.VCenter.Volumes.Items, s.VCenter.Tasks.Items = []snapshot.Volume{{Handle: testsite.Disk}}, test.tasks
		for i := range test.tasks {
			test.tasks[i].At = s.Now
		}
		var attached string
		if test.attached {
			attached = `{"name":"kubernetes.io/vsphere-volume/` + testsite.Disk + `"}`
		}
		testsite.Add(t, s.Workloads[0], snapshot.KindNode, "v1",
			`{"metadata":{"name":"node-b"},"status":{"conditions":[{"type":"Ready","status":"True"}],"volumesAttached":[`+attached+`]}}`)
		testsite.Add(t, s.Workloads[0], snapshot.KindPersistentVolume, "v1", fmt.Sprintf(`{"metadata":{"name":"data","creationTimestamp":"2024-01-01T00:00:00Z",`+
			`"annotations":{%s}},"spec":{"vsphereVolume":{"volumePath":%q}},"status":{"phase":"Bound"}}`, test.annotations, testsite.Disk))
		testsite.Add(t, s.Workloads[0], snapshot.KindEvent, "v1", `{"metadata":{"namespace":"default","name":"e"},"involvedObject":{"kind":"Node","name":"node-a"}}`)
		if report := run(s); report.Verdict(diskMoved) != test.moved || report.Verdict(destroyed) != test.destroyed {
			t.Errorf("%s: got %+v and %+v, want %s and %s", name, resultsOf(report, diskMoved), resultsOf(report, destroyed), test.moved, test.destroyed)
		}
	}
}

func TestAFailedMountIsJudgedByTheVMsFlag(t *testing.T) {
	const (
		csi    = `MountVolume.MountDevice failed for volume "v" : rpc error: code = NotFound desc = disk: 6000c29aa not attached to node`
		inTree = `MountVolume.WaitForAttach failed for volume "v" : Could not find attached VMDK "[ds] v.vmdk". Timeout waiting for mount paths to be created.`
	)
	for name, test := range map[string]struct {
		created, failed, message, flags string
		want                            detect.Verdict
	}{
		"unset":               {"10:00", "11:58", csi, `, "flags": {}`, detect.Found},
		"off, in-tree":        {"10:00", "11:58", inTree, `, "flags": {"diskUuidEnabled": false}`, detect.Found},
		"on":                  {"10:00", "11:58", csi, `, "flags": {"diskUuidEnabled": true}`, detect.Suspected},
		"not collected":       {"10:00", "11:58", csi, ``, detect.Suspected},
		"a new pod":           {"11:58", "11:59", csi, `, "flags": {}`, detect.Unknown},
		"an earlier namesake": {"11:00", "10:30", csi, `, "flags": {}`, detect.Clear},
		"another failure":     {"10:00", "11:58", "wrong fs type, bad option", `, "flags": {}`, detect.Clear},
	} {
		files := volumeSite{
			nodes: []string{`{apiVersion: v1, kind: Node, metadata: {name: n1}, spec: {providerID: "vsphere://42aa"}}`},
			pods: []string{fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: db-0, creationTimestamp: "2025-01-01T%s:00Z"},
  spec: {nodeName: n1, volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}, status: {phase: Pending}}`, test.created)},
			events: []string{fmt.Sprintf(`{apiVersion: v1, kind: Event, metadata: {namespace: shop, name: e}, reason: FailedMount, message: %q,
  lastTimestamp: "2025-01-01T%s:00Z", involvedObject: {kind: Pod, namespace: shop, name: db-0}}`, test.message, test.failed)},
		}.files()
		files["vms.json"] = `{"virtualMachines": [{"name": "K8S-01", "config": {"uuid": "42AA", "hardware": {"device": []}` + test.flags + `}}]}`
		if report := detect.Run(readFiles(t, files)); report.Verdict(diskInvisible) != test.want {
			t.Errorf("%s: got %+v, want %s", name, resultsOf(report, diskInvisible), test.want)
		}
	}
}

func TestANodeThatCSICannotFindIsNoOrphan(t *testing.T) {
	const noVM = `rpc error: code = Internal desc = Failed to find VirtualMachine for node:"n1". Error: virtual machine wasn't found`
	node := func(ready, providerID string) []string {
		return []string{fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: n1}, spec: {providerID: %q}, status: {conditions: [{type: Ready, status: %q}]}}`, providerID, ready)}
	}
	attachment := func(created, metadata, field string) []string {
		return []string{fmt.Sprintf(`{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: a, creationTimestamp: "2025-01-01T%s:00Z"%s},
  spec: {attacher: csi.vsphere.vmware.com, nodeName: n1}, status: {%s: {message: %q}}}`, created, metadata, field, noVM)}
	}
	attaching, detaching := attachment("10:00", "", "attachError"), attachment("10:00", `, deletionTimestamp: "2025-01-01T11:00:00Z"`, "detachError")
	claim := []string{
		`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: shop, name: data, creationTimestamp: "2025-01-01T10:00:00Z"}, status: {phase: Pending}}`,
		`{apiVersion: v1, kind: Event, metadata: {namespace: shop, name: e}, reason: ProvisioningFailed, involvedObject: {kind: PersistentVolumeClaim, namespace: shop, name: data},
  message: "failed to get shared datastores in kubernetes cluster. Error: empty List of Node VMs returned from nodeManager"}`,
	}
	for name, test := range map[string]struct {
		site volumeSite
		log  string
		want detect.Verdict
	}{
		"an attach":                 {site: volumeSite{nodes: node("True", ""), attachments: attaching}, want: detect.Found},
		"a detach":                  {site: volumeSite{nodes: node("True", ""), attachments: detaching, vm: `"runtime": {}`}, want: detect.Found},
		"a Node with its ID":        {site: volumeSite{nodes: node("True", "vsphere://1"), attachments: attaching}, want: detect.Suspected},
		"a new attachment":          {site: volumeSite{nodes: node("True", ""), attachments: attachment("11:59", "", "attachError")}, want: detect.Unknown},
		"a Node that is down":       {site: volumeSite{nodes: node("Unknown", "vsphere://1"), attachments: attaching}, want: detect.Clear},
		"a claim, and no ID":        {site: volumeSite{nodes: node("True", ""), events: claim}, want: detect.Found},
		"a claim, and an ID":        {site: volumeSite{nodes: node("True", "vsphere://1"), events: claim}, want: detect.Suspected},
		"a claim, and a later ID":   {volumeSite{nodes: node("True", "vsphere://1"), events: claim}, `Successfully registered node: "n1" with nodeUUID ""`, detect.Found},
		"a claim, and a timely one": {volumeSite{nodes: node("True", "vsphere://1"), events: claim}, `Successfully registered node: "n1" with nodeUUID "1"`, detect.Suspected},
	} {
		files := test.site.files()
		files["workload/all.yaml"] = strings.NewReplacer("get nodes,", "get nodes,persistentvolumeclaims,", "{name: other}", `{name: other}, spec: {providerID: "vsphere://2"}`).Replace(files["workload/all.yaml"])
		if test.log != "" {
			files["workload/vsphere-csi-controller-0.log"] = loggedAt(test.log, "09:00")
		}
		if report := detect.Run(readFiles(t, files)); report.Verdict(nodeUnknownToCSI) != test.want || report.Verdict("orphaned-volume-attachment") != detect.Clear {
			t.Errorf("%s: got %+v and %+v, want %s", name, resultsOf(report, nodeUnknownToCSI), resultsOf(report, "orphaned-volume-attachment"), test.want)
		}
	}
}

func TestTicketsAboutStorage(t *testing.T) {
	const (
		noFile  = `AttachVolume.Attach failed for volume "pv-7" : File []/vmfs/volumes/5c-c1/kubevols/pv-7.vmdk was not found` + "\n"
		noDisk  = `MountVolume.MountDevice failed for volume "pv-7" : rpc error: code = NotFound desc = disk: 6000c29aa not attached to node` + "\n"
		noNodes = "Failed to get shared datastores in kubernetes cluster. Error: Empty List of Node VMs returned from nodeManager\n"
	)
	for name, test := range map[string]struct{ text, want string }{
		"a file is missing":       {noFile, "node-deletion-destroys-disk"},
		"after a move":            {"We emptied the old array with Storage vMotion.\n\n" + noFile, diskMoved},
		"and it was put back":     {"Storage DRS moved it.\n\n" + noFile + `AttachVolume.Attach succeeded for volume "pv-7"`, ""},
		"a move alone":            {"Is Storage vMotion supported?\n", ""},
		"a mount fails":           {noDisk, diskInvisible},
		"and then the pod starts": {noDisk + "Normal Started kubelet Started container app\n", ""},
		"no VM is known":          {noNodes, nodeUnknownToCSI},
		"until a restart":         {noNodes + "Successfully provisioned volume pvc-1\n", ""},
	} {
		if got := suspects(t, run(&snapshot.Snapshot{Text: pastedLines(test.text)})); got != test.want {
			t.Errorf("%s: suspected %q, want %q", name, got, test.want)
		}
	}
}
