package detect_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
	"github.com/vrepro/vrepro/tools/internal/testsite"
)

func ago(minutes int) time.Time {
	return time.Date(2025, 1, 1, 12, -minutes, 0, 0, time.UTC)
}

func metaOf(kind snapshot.Kind, cluster, name string) snapshot.Meta {
	return snapshot.Meta{
		Ref: snapshot.Ref{Kind: kind, Namespace: "ns", Name: name}, Created: ago(1000),
		Labels: map[string]string{"cluster.x-k8s.io/cluster-name": cluster},
	}
}

func condition(kind, status, reason string, minutes int) []snapshot.Condition {
	return []snapshot.Condition{{Type: kind, Status: status, Reason: reason, Since: ago(minutes)}}
}

// healthy is one cluster of one Machine, with pointers to its parts.
type healthy struct {
	*snapshot.Snapshot
	cluster    *snapshot.Cluster
	machine    *snapshot.Machine
	infra, vm  *snapshot.Infrastructure
	node       *snapshot.Node
	attachment *snapshot.VolumeAttachment
}

func only[T snapshot.Object](objects *snapshot.Objects[T], item T) *T {
	objects.Items, objects.Collected = []T{item}, true
	return &objects.Items[0]
}

func newHealthy() healthy {
	s := &snapshot.Snapshot{Now: ago(0), Management: snapshot.Kube{Name: "management"}, Workloads: []*snapshot.Kube{{Name: "ns/c"}}}
	m, w := &s.Management, s.Workloads[0]
	return healthy{
		Snapshot: s,
		cluster:  only(&m.Clusters, snapshot.Cluster{Meta: metaOf(snapshot.KindCluster, "c", "c")}),
		machine:  only(&m.Machines, snapshot.Machine{Meta: metaOf(snapshot.KindMachine, "c", "m"), Node: "m", Infrastructure: "i"}),
		infra:    only(&m.VSphereMachines, snapshot.Infrastructure{Meta: metaOf(snapshot.KindVSphereMachine, "c", "i"), Ready: true}),
		vm:       only(&m.VSphereVMs, snapshot.Infrastructure{Meta: metaOf(snapshot.KindVSphereVM, "c", "m"), Ready: true}),
		node:     only(&w.Nodes, snapshot.Node{Meta: snapshot.Meta{Ref: snapshot.Ref{Kind: snapshot.KindNode, Name: "m"}}}),
		attachment: only(&w.VolumeAttachments, snapshot.VolumeAttachment{
			Meta: snapshot.Meta{Ref: snapshot.Ref{Kind: snapshot.KindVolumeAttachment, Name: "va"}, Created: ago(500)}, Node: "m"}),
	}
}

func TestUnexplained(t *testing.T) {
	cloning := func(minutes int) func(healthy) {
		return func(h healthy) {
			h.machine.Node, h.machine.Created = "", ago(minutes)
			h.cluster.Conditions = condition("Ready", "False", "ScalingUp", minutes)
			h.infra.Conditions = condition("VMProvisioned", "False", "Cloning", minutes)
			h.vm.Conditions = append(condition("Ready", "False", "NotReady", minutes), condition("VMProvisioned", "False", "Cloning", minutes)...)
		}
	}
	draining := func(minutes int) func(healthy) {
		return func(h healthy) {
			h.machine.Deleted, h.machine.Conditions = ago(minutes), condition("Deleting", "True", "DrainingNode", minutes)
		}
	}
	rolling := func(h healthy) { h.cluster.Conditions = condition("RollingOut", "True", "RollingOut", 300) }
	for name, test := range map[string]struct {
		change func(healthy)
		want   string
	}{
		"at rest":         {func(healthy) {}, ""},
		"provisioning":    {cloning(5), ""},
		"never cloned":    {cloning(90), "Machine ns/m, 90m, VSphereVM ns/m: VMProvisioned=False (Cloning)"},
		"draining":        {draining(10), ""},
		"a blocked drain": {draining(120), "Machine ns/m, 120m, Machine ns/m: Deleting=True (DrainingNode)"},
		"a blocked detach": {func(h healthy) {
			draining(120)(h)
			h.attachment.Deleted, h.attachment.Error = ago(115), "bad device"
		}, "Machine ns/m, 120m, VolumeAttachment va: cannot detach from m: bad device"},
		"a long rollout":    {func(h healthy) { rolling(h); h.machine.Created = ago(15) }, ""},
		"a stalled rollout": {rolling, "Cluster ns/c, 300m, Cluster ns/c: RollingOut=True (RollingOut)"},
		"paused":            {func(h healthy) { h.cluster.Paused = true }, "Cluster ns/c, 0m, Cluster ns/c: is paused"},
		"a lone Cluster": {func(h healthy) {
			h.cluster.Conditions = condition("ControlPlaneReady", "False", "Broken", 600)
			*h.Snapshot = snapshot.Snapshot{Now: h.Now, Management: snapshot.Kube{Clusters: h.Management.Clusters}}
		}, "Cluster ns/c, 600m, Cluster ns/c: ControlPlaneReady=False (Broken)"},
		"an error as the newest fact": {func(h healthy) {
			h.cluster.Conditions = condition("InfrastructureReady", "False", "VCenterUnreachable", 0)
			h.cluster.Conditions[0].Severity = "Error"
		}, "Cluster ns/c, 0m, Cluster ns/c: InfrastructureReady=False (VCenterUnreachable)"},
		"a Node's blip":   {func(h healthy) { h.node.Conditions = condition("Ready", "Unknown", "Silent", 2) }, ""},
		"a silent Node":   {func(h healthy) { h.node.Conditions = condition("Ready", "Unknown", "Silent", 45) }, "Node m, 45m, Node m: Ready=Unknown (Silent)"},
		"a failed attach": {func(h healthy) { h.attachment.Error = "busy" }, "VolumeAttachment va, 500m, VolumeAttachment va: cannot attach to m: busy"},
		"a finalizer":     {func(h healthy) { h.infra.Deleted = ago(200) }, "VSphereMachine ns/i, 200m, VSphereMachine ns/i: is still deleting"},
	} {
		h := newHealthy()
		test.change(h)
		var got []string
		for _, stuck := range run(h.Snapshot).Unexplained {
			got = append(got, fmt.Sprintf("%s, %dm, %s: %s", stuck.Object, stuck.Seconds/60, stuck.Cause.Source, stuck.Cause.Text))
		}
		if test.want == "" && len(got) > 0 || test.want != "" && (len(got) != 1 || !strings.HasPrefix(got[0], test.want)) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAFindingExplainsWhatItNames(t *testing.T) {
	for _, incident := range testsite.Incidents() {
		if stuck := run(testsite.Broken(t, incident, "")).Unexplained; len(stuck) > 0 {
			t.Errorf("%s: got %+v", incident, stuck)
		}
	}
	s := testsite.Broken(t, "dual-mounts", "")
	s.Management.ControlPlanes.Items[0].Mounts = nil
	if stuck := run(s).Unexplained; len(stuck) != 1 || stuck[0].Object != "Machine prod/erp-cp-new" {
		t.Errorf("without its cause: got %+v", stuck)
	}
}
