package detect_test

import (
	"strings"
	"testing"
	"time"

	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
	"github.com/vrepro/vrepro/tools/internal/testsite"
)

// variant is a change to an incident's broken site.
type variant struct {
	name    string
	without string
	change  func(*site)
	want    detect.Verdict
	risks   int
}

type site struct {
	*snapshot.Snapshot
	m, w *snapshot.Kube
}

func (s *site) ago(minutes time.Duration) time.Time { return s.Now.Add(-minutes * time.Minute) }

// log takes lines that begin with a time of day.
func (s *site) log(kube *snapshot.Kube, controller snapshot.Controller, cut bool, lines ...string) {
	log := kube.Logs[controller]
	log.Add("log", "2025-01-01T"+strings.Join(lines, "\n2025-01-01T"), cut, s.Now)
	kube.Logs[controller] = log
}

func check(t *testing.T, incident string, variants []variant) {
	for _, v := range variants {
		t.Run(v.name, func(t *testing.T) {
			s := testsite.Broken(t, incident, v.without)
			v.change(&site{s, &s.Management, s.Workloads[0]})
			if report := run(s); report.Verdict(incident) != v.want || len(report.Risks) != v.risks {
				t.Errorf("got %s, want %s with %d risks: %+v", report.Verdict(incident), v.want, v.risks, report)
			}
		})
	}
}

func TestVCenterDisconnect(t *testing.T) {
	const (
		keepAlive = `failed to keep alive govmomi client" err="Post https://vc/sdk: connection refused"`
		logout    = "performing session log out and clearing session"
		failure   = `"Reconciler error" err="Post https://vc/sdk: host vc thumbprint does not match"`
	)
	hang := func(s *site) {
		s.log(s.m, snapshot.CAPV, false, "11:50:00Z "+failure, "11:51:00Z "+keepAlive, "11:51:00Z "+logout,
			"11:52:00Z unable to check if vim session is active", "11:52:00Z "+logout)
	}
	deleting := func(reason string) func(*site) {
		return func(s *site) {
			vm := &s.m.VSphereVMs.Items[0]
			vm.Deleted, vm.Conditions = s.ago(60), []snapshot.Condition{{Reason: reason, Since: s.ago(60)}}
		}
	}
	check(t, "vcenter-disconnect", []variant{
		{name: "errors that end in the hang", change: hang, want: detect.Found},
		{name: "only the log", without: "VSphereVM", change: hang, want: detect.Suspected},
		{name: "a deletion that never began", change: deleting(""), want: detect.Found},
		{name: "a slow deletion", change: deleting("Deleting"), want: detect.Clear},
		{name: "a young VM", change: func(s *site) { s.m.VSphereVMs.Items[0].Created = s.ago(2) }, want: detect.Unknown},
		{name: "paused", change: func(s *site) { s.m.Clusters.Items[0].Paused = true }, want: detect.Clear},
		{name: "not running", change: func(s *site) { s.m.Pods.Items[0].Ready = false }, want: detect.Clear},
		{name: "just restarted", change: func(s *site) { s.m.Pods.Items[0].Started = s.ago(1) }, want: detect.Unknown},
		{name: "still failing", change: func(s *site) { s.log(s.m, snapshot.CAPV, false, "11:45:00Z "+failure) }, want: detect.Clear},
		{name: "a VSphereVM's write is refused", want: detect.Clear, change: func(s *site) {
			s.log(s.m, snapshot.CAPV, false, `11:45:00Z "Reconciler error" err="denied the request" controller="vspherevm"`)
		}},
		{name: "one failed watch", change: func(s *site) { s.log(s.m, snapshot.CAPV, false, "11:45:00Z Failed to watch") }, want: detect.Found},
		{name: "no way to the API server", want: detect.Clear, change: func(s *site) {
			s.log(s.m, snapshot.CAPV, false, "11:45:00Z Failed to watch", "11:50:00Z Failed to watch", "11:55:00Z Failed to watch")
		}},
		{name: "failed long ago", change: func(s *site) { s.log(s.m, snapshot.CAPV, false, "09:00:00Z "+failure) }, want: detect.Found},
		{name: "a short log", change: func(s *site) { s.log(s.m, snapshot.CAPV, true, "11:58:00Z waiting for ready state") }, want: detect.Suspected},
		{name: "the first stage, before a restart", want: detect.Clear, change: func(s *site) {
			s.m.VSphereVMs.Items[0].Ready, s.m.Pods.Items[0].Started = true, s.ago(30)
			s.log(s.m, snapshot.CAPV, false, "11:00:00Z "+keepAlive, "11:00:00Z "+logout)
		}},
		{name: "the first stage", want: detect.Clear, risks: 1, change: func(s *site) {
			s.m.VSphereVMs.Items[0].Ready = true
			s.log(s.m, snapshot.CAPV, false, "11:00:00Z "+keepAlive, "11:00:00Z "+logout)
		}},
	})
}

func TestImageDeletion(t *testing.T) {
	idle := func(s *site) { s.m.Machines.Items, s.w.VolumeAttachments.Items = nil, nil }
	check(t, "image-deletion", []variant{
		{name: "nothing is blocked yet", change: idle, want: detect.Clear, risks: 1},
		{name: "attachments were not seen", without: "VolumeAttachment", change: idle, want: detect.Unknown, risks: 1},
		{name: "the image exists", change: func(s *site) { s.m.Images.Items[0].Name = "photon-1" }, want: detect.Clear},
		{name: "it exists in another namespace", want: detect.Found, change: func(s *site) {
			s.m.Images.Items[0].Namespace, s.m.Images.Items[0].Name = "other", "photon-1"
		}},
		{name: "the webhook let the detach through", want: detect.Clear, risks: 1, change: func(s *site) {
			s.w.VolumeAttachments.Items[0].Error = `rpc error: code = Internal desc = Watch on virtualmachine "db-old" timed out`
		}},
		{name: "one volume", change: func(s *site) { s.m.VirtualMachines.Items[0].Claims = 1 }, want: detect.Clear, risks: 1},
		{name: "a detach under way", want: detect.Unknown, risks: 1, change: func(s *site) {
			s.m.Machines.Items[0].AwaitsDetachSince, s.w.VolumeAttachments.Items[0].Deleted = s.ago(1), s.ago(1)
		}},
		{name: "a failed attach", want: detect.Found, change: func(s *site) {
			s.m.Machines.Items, s.m.VirtualMachines.Items[0].Claims = nil, 0
			s.w.VolumeAttachments.Items[0].Deleted, s.w.VolumeAttachments.Items[0].Created = time.Time{}, s.ago(30)
		}},
	})
}

func TestLabelReorder(t *testing.T) {
	settled := func(s *site) { s.m.ConfigTemplates.Items = s.m.ConfigTemplates.Items[1:] }
	check(t, "label-reorder", []variant{
		{name: "between rollouts", change: settled, want: detect.Found},
		{name: "between rollouts, without MachineSets", without: "MachineSet", change: settled, want: detect.Suspected},
		{name: "the first flip", change: func(s *site) { s.m.MachineDeployments.Items[0].Revision = 2 }, want: detect.Found},
		{name: "one label left", want: detect.Clear, change: func(s *site) {
			pool := &s.m.TanzuClusters.Items[0].Pools[1]
			pool.Labels = pool.Labels[:1]
		}},
		{name: "an honest change", want: detect.Clear, change: func(s *site) {
			s.m.MachineDeployments.Items[0].Revision, s.m.ConfigTemplates.Items[0].NodeLabels[0] = 2, "tier=old"
		}},
		{name: "many edits", change: func(s *site) { settled(s); s.m.TanzuClusters.Items[0].Generation = 11 }, want: detect.Clear},
		{name: "long quiet", change: func(s *site) { s.Now = s.Now.Add(5 * time.Hour) }, want: detect.Clear},
		{name: "sorted since a restart", want: detect.Clear, change: func(s *site) {
			s.Now = s.Now.Add(2 * time.Hour)
			s.m.Pods.Items = []snapshot.Pod{{Meta: snapshot.Meta{Ref: snapshot.Ref{Name: string(snapshot.TKG) + "-x"}}, Started: s.ago(90)}}
		}},
		{name: "a year's rollouts", want: detect.Suspected, change: func(s *site) {
			settled(s)
			s.m.MachineDeployments.Items[0].Created = s.Now.AddDate(-1, 0, 0)
		}},
	})
}

func TestDualMounts(t *testing.T) {
	young := func(s *site) { s.m.Machines.Items[0].Created = s.ago(2) }
	check(t, "dual-mounts", []variant{
		{name: "too early to tell", change: young, want: detect.Unknown, risks: 1},
		{name: "a young replacement", want: detect.Found, change: func(s *site) {
			young(s)
			s.m.Machines.Items[0].Annotations = map[string]string{"controlplane.cluster.x-k8s.io/remediation-for": "{}"}
		}},
		{name: "a long rollout", change: func(s *site) { young(s); s.m.ControlPlanes.Items[0].RollingSince = s.ago(240) }, want: detect.Found},
		{name: "no new Machine", change: func(s *site) { s.m.Machines.Items[0].Node = "node" }, want: detect.Clear, risks: 1},
		{name: "no mounts", change: func(s *site) { s.m.ControlPlanes.Items[0].Mounts = nil }, want: detect.Clear},
		{name: "no managedFields", change: func(s *site) { s.m.ControlPlanes.Items[0].MountsUpdaters = nil }, want: detect.Found},
		{name: "co-owned, before the upgrade", change: func(s *site) { s.m.ControlPlanes.Items[0].RunsMachineadm = false }, want: detect.Clear, risks: 1},
	})
}

func TestShutdownNodeDetach(t *testing.T) {
	alone := func(s *site) { s.VCenter.VMs.Items, s.w.Nodes.Items = s.VCenter.VMs.Items[:1], nil }
	detachErrors := func(s *site) {
		s.log(s.w, snapshot.KubeManager, false, "11:59:00Z DetachVolume.Detach failed: No VM found")
	}
	check(t, "shutdown-node-detach", []variant{
		{name: "only the log", without: "vCenter", change: detachErrors, want: detect.Suspected},
		{name: "attached to a VM out of sight", change: func(s *site) { s.VCenter.VMs.Items[1].Disks = nil }, want: detect.Found},
		{name: "released, with errors still logged", change: func(s *site) { detachErrors(s); s.VCenter.VMs.Items[0].Disks = nil }, want: detect.Clear},
		{name: "held alone", change: alone, want: detect.Clear, risks: 1},
		{name: "held alone, without Nodes", without: "Node", change: alone, want: detect.Unknown},
		{name: "the Node stays", want: detect.Clear, change: func(s *site) {
			alone(s)
			s.w.Nodes.Items = []snapshot.Node{{ProviderID: "vsphere://A", Disks: []string{testsite.Disk}}}
		}},
	})
}
