package detect_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
	"github.com/vrepro/vrepro/tools/internal/testsite"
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
	results := slices.DeleteFunc(run(fleet(3, 6)).Results, func(r detect.Result) bool { return !slices.Contains(testsite.Incidents(), r.Detector) })
	if len(results) != 3*len(testsite.Incidents()) {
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

// manifestFleet is healthy, and is read as a collector would read it, so that rules files have objects to decode.
func manifestFleet(tb testing.TB, clusters, machines int) *snapshot.Snapshot {
	s := &snapshot.Snapshot{Now: ago(0), Management: snapshot.Kube{Name: "management"}}
	fill := func(kube *snapshot.Kube, from, to int) {
		for _, shelf := range kube.Shelves() {
			shelf.Close(nil)
			managing := kube == &s.Management
			if !slices.Contains([]snapshot.Kind{snapshot.KindMachine, snapshot.KindVSphereVM, snapshot.KindNode, snapshot.KindPod,
				snapshot.KindPersistentVolume, snapshot.KindVolumeAttachment}, shelf.Kind) || shelf.Kind.Managing() != managing {
				continue
			}
			for i := from; i < to; i++ {
				if err := shelf.Add("v1", fmt.Appendf(nil, `{"metadata": {"namespace": "ns", "name": "m%05[1]d", "creationTimestamp": "2024-01-01T00:00:00Z",
					"labels": {"cluster.x-k8s.io/cluster-name": "c%[2]d"}}, "spec": {"nodeName": "m%05[1]d", "providerID": "vsphere://%[1]d", "biosUUID": "%[1]d"},
					"status": {"ready": true, "nodeRef": {"name": "m%05[1]d"}, "conditions": [{"type": "Ready", "status": "True"}]}}`, i, i/(machines/clusters))); err != nil {
					tb.Fatal(err)
				}
			}
		}
	}
	fill(&s.Management, 0, machines)
	for c := range clusters {
		s.Workloads = append(s.Workloads, &snapshot.Kube{Name: fmt.Sprint("ns/c", c)})
		fill(s.Workloads[c], c*machines/clusters, (c+1)*machines/clusters)
	}
	s.VCenter.VMs.Close(nil)
	s.VCenter.Tasks.Close(nil)
	for i := range machines {
		s.VCenter.VMs.Items = append(s.VCenter.VMs.Items, snapshot.VM{Name: fmt.Sprintf("m%05d", i), UUID: fmt.Sprint(i)})
	}
	return s
}

// A rule that compares each object with each other runs out of steps here.
func TestBuiltInRulesCopeWithABigSite(t *testing.T) {
	for _, result := range run(manifestFleet(t, 1, 3200)).Results {
		if result.Error != "" || result.Verdict == detect.Found || result.Verdict == detect.Suspected {
			t.Errorf("%s is %s: %s", result.Detector, result.Verdict, result.Summary)
		}
	}
}

func BenchmarkRules(b *testing.B) {
	for _, size := range [][2]int{{100, 1000}, {1000, 10000}, {1, 10000}} {
		b.Run(fmt.Sprintf("clusters=%d/machines=%d", size[0], size[1]), func(b *testing.B) {
			s := manifestFleet(b, size[0], size[1])
			for b.Loop() {
				run(s)
			}
		})
	}
}
