package detect_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
	"github.com/vrepro/vrepro/tools/internal/testsite"
)

func TestAMissingFileIsNoProofOfLoss(t *testing.T) {
	const name = "node-deletion-destroys-disk"
	put := func(s *snapshot.Snapshot, kind snapshot.Kind, manifest string) {
		testsite.Add(t, s.Workloads[0], kind, "v1", strings.ReplaceAll(manifest, "\t", " "))
	}
	volume := func(annotations string) string {
		return fmt.Sprintf(`{"metadata":{"name":"data","creationTimestamp":"2024-01-01T00:00:00Z","annotations":{%s}},
			"spec":{"vsphereVolume":{"volumePath":%q}},"status":{"phase":"Bound"}}`, annotations, testsite.Disk)
	}
	attach := func(s *snapshot.Snapshot) {
		put(s, snapshot.KindNode, `{"metadata":{"name":"node-b"},"status":{"conditions":[{"type":"Ready","status":"True"}],
			"volumesAttached":[{"name":"kubernetes.io/vsphere-volume/`+testsite.Disk+`"}]}}`)
	}
	list := func(path string) func(*snapshot.Snapshot) {
		return func(s *snapshot.Snapshot) { s.VCenter.VMs.Items[0].Disks = []snapshot.Disk{{Path: path}} }
	}
	for _, test := range []struct {
		name   string
		change func(*snapshot.Snapshot)
		want   detect.Verdict
	}{
		{"a node's VM was destroyed", list("[a] node-b/node-b.vmdk"), detect.Found},
		{"another VM was", func(s *snapshot.Snapshot) { s.VCenter.Tasks.Items[0].Entity = "desktop" }, detect.Suspected},
		{"a VM was moved", func(s *snapshot.Snapshot) {
			s.VCenter.Tasks.Items = append(s.VCenter.Tasks.Items, snapshot.Task{At: s.Now, Operation: "VirtualMachine.relocate", Entity: "node-b"})
		}, detect.Suspected},
		{"a node has a numbered disk", list("[a] node-b/node-b_1.vmdk"), detect.Suspected},
		{"a VM has a file of that name", list("[a] node-b/data.vmdk"), detect.Suspected},
		{"the VMs were not listed", func(s *snapshot.Snapshot) { s.VCenter.VMs = snapshot.List[snapshot.VM]{} }, detect.Suspected},
		{"a node has it attached", attach, detect.Clear},
		{"CSI has it attached", func(s *snapshot.Snapshot) {
			attach(s)
			put(s, snapshot.KindPersistentVolume, volume(`"pv.kubernetes.io/migrated-to":"csi.vsphere.vmware.com"`))
		}, detect.Clear},
	} {
		s := testsite.Broken(t, "shutdown-node-detach", "")
		s.VCenter.VMs.Items = []snapshot.VM{{Name: "node-b"}}
		s.VCenter.Volumes.Items = []snapshot.Volume{{Handle: testsite.Disk}}
		s.VCenter.Tasks.Items = []snapshot.Task{{At: s.Now, Operation: "VirtualMachine.destroy", Entity: "node-a"}}
		put(s, snapshot.KindPersistentVolume, volume(""))
		put(s, snapshot.KindEvent, `{"metadata":{"namespace":"default","name":"e"},"involvedObject":{"kind":"Node","name":"node-a"}}`)
		test.change(s)
		if report := run(s); report.Verdict(name) != test.want {
			t.Errorf("%s: got %+v, want %s", test.name, resultsOf(report, name), test.want)
		}
	}
	if advice := detect.Workaround(name); regexp.MustCompile(`(?i)delete|remove`).MatchString(advice) {
		t.Errorf("the advice can lose data: %s", advice)
	}
}
