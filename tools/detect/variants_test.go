package detect_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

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
	t    *testing.T
	m, w *snapshot.Kube
}

func (s *site) ago(minutes time.Duration) time.Time { return s.Now.Add(-minutes * time.Minute) }

// log takes lines that begin with a time of day.
func (s *site) log(kube *snapshot.Kube, controller snapshot.Controller, cut bool, lines ...string) {
	log := kube.Logs[controller]
	log.Merge(snapshot.SplitLines(snapshot.Line{Source: "log"}, "2025-01-01T"+strings.Join(lines, "\n2025-01-01T"), s.Now), cut)
	kube.Logs[controller] = log
}

// at is a time of day as a manifest has it.
func (s *site) at(minutesAgo time.Duration) string { return s.ago(minutesAgo).Format(time.RFC3339) }

// patch merges YAML into one of a kind's objects, which may be in either cluster.
func (s *site) patch(kind snapshot.Kind, index int, format string, args ...any) {
	kube := s.m
	if len(kube.Of(kind).Items) == 0 {
		kube = s.w
	}
	list := kube.Of(kind)
	old := list.Items[index]
	patch, err := yaml.YAMLToJSON(fmt.Appendf(nil, format, args...))
	testsite.Must(s.t, err)
	merged, err := jsonpatch.MergePatch(old.JSON, patch)
	testsite.Must(s.t, err)
	list.Items = slices.Delete(list.Items, index, index+1)
	testsite.Add(s.t, kube, kind, old.Version, string(merged))
}

func newSite(t *testing.T, incident, without string) *site {
	s := testsite.Broken(t, incident, without)
	return &site{s, t, &s.Management, s.Workloads[0]}
}

func check(t *testing.T, incident string, variants []variant) {
	for _, v := range variants {
		t.Run(v.name, func(t *testing.T) {
			s := newSite(t, incident, v.without)
			v.change(s)
			if report := run(s.Snapshot); report.Verdict(incident) != v.want || len(report.Risks) != v.risks {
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
			s.patch(snapshot.KindVSphereVM, 0, `{metadata: {deletionTimestamp: %q}, status: {conditions: [{reason: %q, lastTransitionTime: %[1]q}]}}`, s.at(60), reason)
		}
	}
	during := func(reason string, lines ...string) func(*site) {
		return func(s *site) {
			s.patch(snapshot.KindVSphereVM, 0, `status: {conditions: [{type: VMProvisioned, status: "False", reason: %q, lastTransitionTime: %q}]}`, reason, s.at(110))
			if len(lines) > 0 {
				s.log(s.m, snapshot.CAPV, false, lines...)
			}
		}
	}
	aged := func(minutes time.Duration, lines ...string) func(*site) {
		return func(s *site) {
			s.patch(snapshot.KindVSphereVM, 0, `metadata: {creationTimestamp: %q}`, s.at(minutes))
			s.log(s.m, snapshot.CAPV, false, lines...)
		}
	}
	release := func(s *site, tag string) {
		s.patch(snapshot.KindPod, 0, `spec: {containers: [{name: manager, image: "capv:%s"}]}`, tag)
	}
	const (
		laterKeepAlive = "10:20:00Z Failed to keep alive govmomi client, Clearing the session now"
		laterCheck     = `11:50:00Z "Failed to check if vim session is active" err="Post https://vc/sdk: EOF"`
		laterLogout    = "11:50:00Z Logout the session because it is inactive"
	)
	check(t, "vcenter-disconnect", []variant{
		{name: "a hang in a clone", change: func(s *site) { during("Cloning")(s); hang(s) }, want: detect.Found},
		{name: "a hang in a deletion", change: func(s *site) { deleting("Deleting")(s); hang(s) }, want: detect.Found},
		{name: "a hang in the later words", change: during("WaitingForIPAllocation", laterKeepAlive, laterCheck, laterLogout), want: detect.Found},
		{name: "the REST session hangs", want: detect.Found,
			change: during("PoweringOn", "10:20:00Z REST client session expired, clearing session", "10:30:00Z Logout the REST session because it is inactive")},
		{name: "the logout returned", change: during("Cloning", laterKeepAlive, laterLogout, "11:50:01Z Logout session succeed"), want: detect.Clear},
		{name: "a clone that nobody looks at", change: during("Cloning", "11:55:00Z Waiting for VSphereVM to become ready"), want: detect.Suspected},
		{name: "a slow clone", change: during("Cloning", "11:55:00Z task is still running", "11:55:00Z waiting for ready state"), want: detect.Clear},
		{name: "a failed clone", change: during("CloningFailed"), want: detect.Clear},
		{name: "a deletion, and a silent log", change: deleting("Deleting"), want: detect.Unknown},
		{name: "a failed check is no sign of life", change: func(s *site) { s.log(s.m, snapshot.CAPV, false, laterCheck) }, want: detect.Found},
		{name: "a session was handed out", want: detect.Clear, change: func(s *site) {
			s.log(s.m, snapshot.CAPV, false, "11:58:00Z Found active cached vSphere client session")
		}},
		{name: "only Paused is written", want: detect.Suspected, change: func(s *site) {
			release(s, "v1.13.1")
			s.patch(snapshot.KindVSphereVM, 0, `status: {v1beta2: {conditions: [{type: Paused, status: "False", lastTransitionTime: %q}]}}`, s.at(5))
		}},
		{name: "the first stage of the regression", want: detect.Clear, risks: 1, change: func(s *site) {
			release(s, "v1.9.3")
			s.patch(snapshot.KindVSphereVM, 0, `status: {ready: true}`)
			s.log(s.m, snapshot.CAPV, false, laterKeepAlive)
		}},
		{name: "errors that end in the hang", change: hang, want: detect.Found},
		{name: "only the log", without: "VSphereVM", change: hang, want: detect.Suspected},
		{name: "a deletion that never began", change: deleting(""), want: detect.Found},
		{name: "a slow deletion", want: detect.Clear, change: func(s *site) {
			deleting("Deleting")(s)
			s.log(s.m, snapshot.CAPV, false, "11:55:00Z vm state is not reconciled")
		}},
		{name: "a young VM", change: aged(2, "11:58:00Z waiting for ready state"), want: detect.Unknown},
		{name: "a health check's replacement", change: aged(2, "11:48:00Z waiting for ready state", "11:58:00Z waiting for ready state"), want: detect.Found},
		{name: "a replacement of this moment", change: aged(0, "11:48:00Z waiting for ready state"), want: detect.Unknown},
		{name: "a young VM, after one that came up", change: aged(2, "11:45:00Z waiting for ready state", "11:47:00Z VSphereVM is ready"), want: detect.Unknown},
		{name: "paused", change: func(s *site) { s.patch(snapshot.KindCluster, 0, `spec: {paused: true}`) }, want: detect.Clear, risks: 1}, // The pause is itself a risk.
		{name: "not running", change: func(s *site) { s.patch(snapshot.KindPod, 0, `status: {conditions: [{type: Ready, status: "False"}]}`) }, want: detect.Clear},
		{name: "just restarted", change: func(s *site) {
			s.patch(snapshot.KindPod, 0, `status: {containerStatuses: [{state: {running: {startedAt: %q}}}]}`, s.at(1))
		}, want: detect.Unknown},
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
			s.patch(snapshot.KindVSphereVM, 0, `status: {ready: true}`)
			s.patch(snapshot.KindPod, 0, `status: {containerStatuses: [{state: {running: {startedAt: %q}}}]}`, s.at(30))
			s.log(s.m, snapshot.CAPV, false, "11:00:00Z "+keepAlive, "11:00:00Z "+logout)
		}},
		{name: "the first stage", want: detect.Clear, risks: 1, change: func(s *site) {
			s.patch(snapshot.KindVSphereVM, 0, `status: {ready: true}`)
			s.log(s.m, snapshot.CAPV, false, "11:00:00Z "+keepAlive, "11:00:00Z "+logout)
		}},
	})
}

func TestImageDeletion(t *testing.T) {
	idle := func(s *site) {
		s.m.Of(snapshot.KindMachine).Items, s.w.Of(snapshot.KindVolumeAttachment).Items = nil, nil
	}
	check(t, "image-deletion", []variant{
		{name: "nothing is blocked yet", change: idle, want: detect.Clear, risks: 1},
		{name: "attachments were not seen", without: "VolumeAttachment", change: idle, want: detect.Unknown, risks: 1},
		{name: "the image exists", change: func(s *site) { s.patch(snapshot.KindImage, 0, `metadata: {name: photon-1}`) }, want: detect.Clear},
		{name: "it exists in another namespace", want: detect.Found, change: func(s *site) {
			s.patch(snapshot.KindImage, 0, `metadata: {namespace: other, name: photon-1}`)
		}},
		{name: "the webhook let the detach through", want: detect.Clear, risks: 1, change: func(s *site) {
			s.patch(snapshot.KindVolumeAttachment, 0, `status: {detachError: {message: %q}}`, `rpc error: code = Internal desc = Watch on virtualmachine "db-old" timed out`)
		}},
		{name: "one volume", change: func(s *site) {
			s.patch(snapshot.KindVirtualMachine, 0, `spec: {volumes: [{name: a, persistentVolumeClaim: {claimName: a}}]}`)
		}, want: detect.Clear, risks: 1},
		{name: "a detach under way", want: detect.Unknown, risks: 1, change: func(s *site) {
			s.patch(snapshot.KindMachine, 0, `status: {deletion: {waitForNodeVolumeDetachStartTime: %q}}`, s.at(1))
			s.patch(snapshot.KindVolumeAttachment, 0, `metadata: {deletionTimestamp: %q}`, s.at(1))
		}},
		{name: "the first wording", want: detect.Suspected, without: "VirtualMachine", change: func(s *site) {
			s.patch(snapshot.KindVolumeAttachment, 0, `status: {detachError: {message: "error validating image for PVC: photon-1 not found"}}`)
		}},
		{name: "a release without the lookup", want: detect.Clear, change: func(s *site) {
			s.patch(snapshot.KindDeployment, 0, `spec: {template: {spec: {containers: [{name: manager, image: "vmop:v1.8.6"}]}}}`)
			s.patch(snapshot.KindVolumeAttachment, 0, `status: {detachError: {message: context deadline exceeded}}`)
		}},
		{name: "vSphere refuses an attach", want: detect.Clear, risks: 1, change: func(s *site) {
			s.m.Of(snapshot.KindMachine).Items = nil
			s.patch(snapshot.KindVolumeAttachment, 0, `{metadata: {deletionTimestamp: null, creationTimestamp: %q},
				status: {attached: false, attachError: {message: "observed Error: no free slot"}}}`, s.at(30))
		}},
		{name: "a failed attach", want: detect.Found, change: func(s *site) {
			s.m.Of(snapshot.KindMachine).Items = nil
			s.patch(snapshot.KindVirtualMachine, 0, `spec: {volumes: null}`)
			s.patch(snapshot.KindVolumeAttachment, 0, `{metadata: {deletionTimestamp: null, creationTimestamp: %q}, status: {attached: false, attachError: {message: denied}}}`, s.at(30))
		}},
	})
}

func TestLabelReorder(t *testing.T) {
	settled := func(s *site) {
		templates := s.m.Of(snapshot.KindConfigTemplate)
		templates.Items = templates.Items[1:]
	}
	secondRevision := func(s *site) {
		s.patch(snapshot.KindMachineDeployment, 0, `metadata: {annotations: {machinedeployment.clusters.x-k8s.io/revision: "2"}}`)
	}
	vSphere7 := func(s *site, deployment string) {
		const unlabelled = `labels: {topology.cluster.x-k8s.io/deployment-name: null}`
		s.patch(snapshot.KindCluster, 0, `{metadata: {generation: 2}, spec: {topology: null}}`)
		s.patch(snapshot.KindMachineDeployment, 0, `metadata: {name: %s, %s}`, deployment, unlabelled)
		s.patch(snapshot.KindMachineSet, 0, `metadata: {ownerReferences: [{kind: MachineDeployment, name: %s}], %s}`, deployment, unlabelled)
		s.patch(snapshot.KindConfigTemplate, 0, `metadata: {name: web-edge-q4m8z, %s}`, unlabelled)
	}
	check(t, "label-reorder", []variant{
		{name: "vSphere 7", change: func(s *site) { vSphere7(s, "web-edge-h2v9c") }, want: detect.Found},
		{name: "vSphere 7, between rollouts", want: detect.Suspected, change: func(s *site) {
			vSphere7(s, "web-edge-h2v9c")
			s.m.Of(snapshot.KindConfigTemplate).Items = nil
		}},
		{name: "vSphere 7, another pool's rollouts", change: func(s *site) { vSphere7(s, "web-edge-2-h2v9c") }, want: detect.Unknown},
		{name: "between rollouts", change: settled, want: detect.Found},
		{name: "between rollouts, without MachineSets", without: "MachineSet", change: settled, want: detect.Suspected},
		{name: "the first flip", change: secondRevision, want: detect.Found},
		{name: "one label left", want: detect.Clear, change: func(s *site) {
			s.patch(snapshot.KindTanzuCluster, 0, `spec: {topology: {nodePools: [{name: edge, labels: {example.com/zone: a}}]}}`)
		}},
		{name: "an honest change", want: detect.Clear, change: func(s *site) {
			secondRevision(s)
			s.patch(snapshot.KindConfigTemplate, 0, `spec: {template: {spec: {joinConfiguration: {nodeRegistration: {kubeletExtraArgs: {node-labels: "tier=old,example.com/zone=a"}}}}}}`)
		}},
		{name: "many edits", change: func(s *site) { settled(s); s.patch(snapshot.KindTanzuCluster, 0, `metadata: {generation: 11}`) }, want: detect.Clear},
		{name: "long quiet", change: func(s *site) { s.Now = s.Now.Add(5 * time.Hour) }, want: detect.Clear},
		{name: "sorted since a restart", want: detect.Clear, change: func(s *site) {
			s.Now = s.Now.Add(2 * time.Hour)
			testsite.Add(s.t, s.m, snapshot.KindPod, "v1", fmt.Sprintf(`metadata: {name: %s-x, creationTimestamp: %q}`, snapshot.TKG, s.at(90)))
		}},
		{name: "a year's rollouts", want: detect.Suspected, change: func(s *site) {
			settled(s)
			s.patch(snapshot.KindMachineDeployment, 0, `metadata: {creationTimestamp: %q}`, s.at(365*24*60))
		}},
	})
}

func TestDualMounts(t *testing.T) {
	young := func(s *site) { s.patch(snapshot.KindMachine, 0, `metadata: {creationTimestamp: %q}`, s.at(2)) }
	node := func(spec, ready string) func(*site) {
		return func(s *site) {
			s.w.Name = "prod/erp"
			testsite.Add(s.t, s.w, snapshot.KindNode, "v1",
				fmt.Sprintf(`{metadata: {name: erp-cp-new}, spec: {%s}, status: {conditions: [{type: Ready, status: %q}]}}`, spec, ready))
		}
	}
	check(t, "dual-mounts", []variant{
		{name: "a Node that is not Ready", change: node("", "False"), want: detect.Found},
		{name: "a Ready Node", change: node("", "True"), want: detect.Suspected},
		{name: "a Node that waits for the cloud provider", want: detect.Clear, risks: 1,
			change: node("taints: [{key: node.cloudprovider.kubernetes.io/uninitialized}]", "True")},
		{name: "an unhealthy Machine with a nodeRef", want: detect.Suspected, change: func(s *site) {
			s.patch(snapshot.KindMachine, 0, `status: {nodeRef: {name: node}, conditions: [{type: NodeHealthy, status: "False"}]}`)
			s.patch(snapshot.KindControlPlane, 0, `status: {conditions: [{type: RollingOut, status: "True", lastTransitionTime: %q}]}`, s.at(100))
		}},
		{name: "too early to tell", change: young, want: detect.Unknown, risks: 1},
		{name: "a young replacement", want: detect.Found, change: func(s *site) {
			young(s)
			s.patch(snapshot.KindMachine, 0, `metadata: {annotations: {controlplane.cluster.x-k8s.io/remediation-for: "{}"}}`)
		}},
		{name: "a long rollout", change: func(s *site) {
			young(s)
			s.patch(snapshot.KindControlPlane, 0, `status: {conditions: [{type: RollingOut, status: "True", lastTransitionTime: %q}]}`, s.at(240))
		}, want: detect.Found},
		{name: "no new Machine", change: func(s *site) { s.patch(snapshot.KindMachine, 0, `status: {nodeRef: {name: node}}`) }, want: detect.Clear, risks: 1},
		{name: "no mounts", change: func(s *site) { s.patch(snapshot.KindControlPlane, 0, `spec: {kubeadmConfigSpec: {mounts: null}}`) }, want: detect.Clear},
		{name: "no managedFields", change: func(s *site) { s.patch(snapshot.KindControlPlane, 0, `metadata: {managedFields: null}`) }, want: detect.Found},
		{name: "co-owned, before the upgrade", change: func(s *site) {
			s.patch(snapshot.KindControlPlane, 0, `spec: {kubeadmConfigSpec: {preKubeadmCommands: [hostname]}}`)
		}, want: detect.Clear, risks: 1},
	})
}

func TestShutdownNodeDetach(t *testing.T) {
	alone := func(s *site) { s.VCenter.VMs.Items, s.w.Of(snapshot.KindNode).Items = s.VCenter.VMs.Items[:1], nil }
	detachErrors := func(s *site) {
		s.log(s.w, snapshot.KubeManager, false, "11:59:00Z DetachVolume.Detach failed: No VM found")
	}
	check(t, "shutdown-node-detach", []variant{
		{name: "only the log", without: "vCenter", change: detachErrors, want: detect.Suspected},
		{name: "an attach", without: "vCenter", want: detect.Unknown, change: func(s *site) {
			s.log(s.w, snapshot.KubeManager, false, "11:59:00Z AttachVolume.Attach failed: No VM found")
		}},
		{name: "attached to a VM out of sight", change: func(s *site) { s.VCenter.VMs.Items[1].Disks = nil }, want: detect.Found},
		{name: "released, with errors still logged", change: func(s *site) { detachErrors(s); s.VCenter.VMs.Items[0].Disks = nil }, want: detect.Clear},
		{name: "held alone", change: alone, want: detect.Clear, risks: 1},
		{name: "held alone, without Nodes", without: "Node", change: alone, want: detect.Unknown},
		{name: "the Node stays", want: detect.Clear, change: func(s *site) {
			alone(s)
			testsite.Add(s.t, s.w, snapshot.KindNode, "v1",
				`{metadata: {name: a}, spec: {providerID: "vsphere://A"}, status: {volumesAttached: [{name: "kubernetes.io/vsphere-volume/`+testsite.Disk+`"}]}}`)
		}},
	})
}
