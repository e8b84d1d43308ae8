package detect_test

import (
	"fmt"
	"testing"

	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// fleet has every incident in every cluster, and every Machine stuck, which is the most work for the rules.
func fleet(clusters, machines int) *snapshot.Snapshot {
	s := &snapshot.Snapshot{Now: ago(0), Management: snapshot.Kube{Name: "management"}}
	m := &s.Management
	for _, shelf := range m.Shelves() {
		shelf.Close(nil)
	}
	s.VCenter.VMs.Close(nil)
	m.Logs = map[snapshot.Controller]snapshot.Log{snapshot.CAPV: {List: snapshot.List[snapshot.Line]{Collected: true}}}
	m.Pods.Items = []snapshot.Pod{{Meta: metaOf(snapshot.KindPod, "", string(snapshot.CAPV)), Ready: true, Images: map[string]string{
		"manager": "registry.example:5000/capv:v1.9.3@sha256:0", "proxy": "proxy:v0.1.0"}}}
	for c := range clusters {
		cluster := fmt.Sprintf("c%05d", c)
		workload := &snapshot.Kube{Name: "ns/" + cluster}
		workload.Nodes.Close(nil)
		s.Workloads = append(s.Workloads, workload)
		addCluster(m, cluster)
		for i := range machines / clusters {
			addMachine(s, workload, cluster, fmt.Sprintf("%s-%05d", cluster, i))
		}
	}
	return s
}

func addCluster(m *snapshot.Kube, name string) {
	m.Clusters.Items = append(m.Clusters.Items, snapshot.Cluster{Meta: metaOf(snapshot.KindCluster, name, name), Class: "generic"})
	m.ControlPlanes.Items = append(m.ControlPlanes.Items, snapshot.ControlPlane{
		Meta: metaOf(snapshot.KindControlPlane, name, name), Mounts: [][]string{{"a", "b"}}, RunsMachineadm: true})
	m.TanzuClusters.Items = append(m.TanzuClusters.Items, snapshot.TanzuCluster{
		Meta: metaOf(snapshot.KindTanzuCluster, name, name), Pools: []snapshot.Pool{{Name: "p", Labels: []snapshot.Label{{Key: "a"}, {Key: "b"}}}}})
	for i, labels := range [][]string{{"a=", "b="}, {"b=", "a="}} {
		template := snapshot.ConfigTemplate{Meta: metaOf(snapshot.KindConfigTemplate, name, fmt.Sprint(name, "-", i)), NodeLabels: labels}
		template.Created, template.Labels["topology.cluster.x-k8s.io/deployment-name"] = ago(5), "p"
		m.ConfigTemplates.Items = append(m.ConfigTemplates.Items, template)
	}
}

func addMachine(s *snapshot.Snapshot, w *snapshot.Kube, cluster, name string) {
	m := &s.Management
	m.Machines.Items = append(m.Machines.Items, snapshot.Machine{Meta: metaOf(snapshot.KindMachine, cluster, name), ControlPlane: true})
	m.VSphereVMs.Items = append(m.VSphereVMs.Items, snapshot.Infrastructure{Meta: metaOf(snapshot.KindVSphereVM, cluster, name)})
	m.VirtualMachines.Items = append(m.VirtualMachines.Items, snapshot.VirtualMachine{Meta: metaOf(snapshot.KindVirtualMachine, cluster, name), Image: "gone"})
	m.Images.Items = append(m.Images.Items, snapshot.Image{Meta: metaOf(snapshot.KindImage, "", name)})
	w.VolumeAttachments.Items = append(w.VolumeAttachments.Items, snapshot.VolumeAttachment{Meta: metaOf(snapshot.KindVolumeAttachment, "", name), Node: name, Error: "denied"})
	w.PersistentVolumes.Items = append(w.PersistentVolumes.Items, snapshot.PersistentVolume{Meta: metaOf(snapshot.KindPersistentVolume, "", name), Disk: name})
	w.Nodes.Items = append(w.Nodes.Items, snapshot.Node{Meta: metaOf(snapshot.KindNode, "", name), Disks: []string{name}})
	s.VCenter.VMs.Items = append(s.VCenter.VMs.Items, snapshot.VM{Name: "old-" + name, PoweredOff: true, Disks: []snapshot.Disk{{Path: name}}})
}

func TestEachBrokenClusterGetsItsOwnFinding(t *testing.T) {
	results := run(fleet(3, 6)).Results
	if len(results) != 3*len(detect.Names()) {
		t.Fatalf("got %d results", len(results))
	}
	for i, result := range results {
		if result.Verdict != detect.Found || result.Cluster != fmt.Sprintf("ns/c%05d", i%3) {
			t.Errorf("got %+v", result)
		}
	}
	if seen := results[0].Versions.Seen; len(seen) != 1 || seen[0] != "CAPV v1.9.3" {
		t.Errorf("got versions %q", seen)
	}
}

func BenchmarkRun(b *testing.B) {
	for _, size := range [][2]int{{100, 1000}, {1000, 10000}, {1, 1000}, {1, 10000}} {
		b.Run(fmt.Sprintf("clusters=%d/machines=%d", size[0], size[1]), func(b *testing.B) {
			s := fleet(size[0], size[1])
			for b.Loop() {
				run(s)
			}
		})
	}
}
