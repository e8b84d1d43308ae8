package fix_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/vrepro/vrepro/tools/fix"
	"github.com/vrepro/vrepro/tools/internal/redact"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
	"github.com/vrepro/vrepro/tools/internal/testsite"
)

// twist is a way in which a site may differ from its incident's plain one.
type twist struct {
	name   string
	change func(*snapshot.Snapshot)
	// want is in the plan's harms, or in its refusal.
	want string
}

// add puts a manifest in the evidence, in place of any object of that name.
func add(kube *snapshot.Kube, kind snapshot.Kind, format string, args ...any) {
	kube.Add(must(snapshot.ParseObject(redact.Fields{}, kind, "v1beta2", fmt.Appendf(nil, format, args...))))
}

// amend applies a merge patch to the objects whose names begin so.
func amend(kube *snapshot.Kube, kind snapshot.Kind, name, patch string) {
	for _, o := range kube.All(kind) {
		if strings.HasPrefix(o.Name, name) {
			kube.Add(must(snapshot.ParseObject(redact.Fields{}, kind, o.Version, must(jsonpatch.MergePatch(o.JSON, []byte(patch))))))
		}
	}
}

func setMounts(s *snapshot.Snapshot, mounts string) {
	amend(&s.Management, snapshot.KindControlPlane, "", `{"spec":{"kubeadmConfigSpec":{"mounts":[`+mounts+`,["/dev/sdb1","/var/lib/etcd"]]}}}`)
}

func report(s *snapshot.Snapshot, paths ...string) {
	var attached []map[string]string
	for _, path := range paths {
		attached = append(attached, map[string]string{"name": "kubernetes.io/vsphere-volume/" + path})
	}
	amend(s.Workloads[0], snapshot.KindNode, "node-b", fmt.Sprintf(`{"status":{"volumesAttached":%s}}`, must(json.Marshal(attached))))
}

func setVolumes(s *snapshot.Snapshot, value string) {
	add(&s.Management, snapshot.KindCluster, `{"metadata":{"namespace":"prod","name":"erp"},"spec":{"topology":{"version":"v1.32.0",
		"variables":[{"name":"volumes","value":[{"mountPath":"/audit"}]}],"controlPlane":{"variables":{"overrides":[{"name":"volumes","value":%s}]}}}}}`, value)
}

func madeBeforeMachineadm(s *snapshot.Snapshot) {
	amend(&s.Management, snapshot.KindConfig, "", `{"spec":{"preKubeadmCommands":null}}`)
}

const readyNode = "a Ready Node that its Machine does not name yet"

func addReadyNode(s *snapshot.Snapshot) {
	add(s.Workloads[0], snapshot.KindNode, `{"metadata":{"name":"erp-cp-new"},"status":{"conditions":[{"type":"Ready","status":"True"}]}}`)
}

func mountsTwists() []twist {
	type site = *snapshot.Snapshot
	machines := func(name, patch string) func(site) {
		return func(s site) { amend(&s.Management, snapshot.KindMachine, name, patch) }
	}
	unchecked := func(s site) { s.Management.Of(snapshot.KindHealthCheck).Items = nil }
	const onlyEtcd = "mounts at /var/lib/etcd from"
	return []twist{
		{"plain", func(site) {}, "annotate erp-cp-new"},
		{"no health check", unchecked, "delete erp-cp-new"},
		{"a check of the workers", func(s site) {
			add(&s.Management, snapshot.KindHealthCheck, `{"metadata":{"namespace":"prod","name":"erp-cp"},"spec":{"clusterName":"erp","selector":{"matchLabels":{"pool":"a"}}}}`)
		}, "delete erp-cp-new"},
		{"a check by expression", func(s site) {
			add(&s.Management, snapshot.KindHealthCheck, `{"metadata":{"namespace":"prod","name":"erp-cp"},"spec":{"clusterName":"erp",
				"selector":{"matchExpressions":[{"key":"cluster.x-k8s.io/control-plane","operator":"Exists"}]}}}`)
		}, "annotate erp-cp-new"},
		{"one old member and no check", func(s site) {
			unchecked(s)
			all := s.Management.Of(snapshot.KindMachine)
			all.Items = all.Items[:min(2, len(all.Items))]
			amend(&s.Management, snapshot.KindControlPlane, "", `{"spec":{"replicas":1}}`)
		}, "etcd has two other members"},
		{"restored", machines("", `{"status":null}`), "as after a move or a restore"},
		{"two without a Node", machines("erp-cp-old-a", `{"status":null}`), "every other control plane Machine is healthy"},
		{"one being deleted", machines("erp-cp-old-b", `{"metadata":{"deletionTimestamp":"2025-01-01T11:00:00Z"}}`), "every other control plane Machine is healthy"},
		{"a sick member", machines("erp-cp-old-c", `{"status":{"conditions":[{"type":"EtcdMemberHealthy","status":"Unknown"}]}}`), "every other control plane Machine is healthy"},
		{"paused", func(s site) { amend(&s.Management, snapshot.KindCluster, "", `{"spec":{"paused":true}}`) }, "the Cluster is not paused"},
		{"made before machineadm", madeBeforeMachineadm, onlyEtcd},
		{"a Node that is not Ready", func(s site) {
			add(s.Workloads[0], snapshot.KindNode, `{"metadata":{"name":"erp-cp-new"},"status":{"conditions":[{"type":"Ready","status":"False"}]}}`)
		}, "annotate erp-cp-new"},
		{readyNode, addReadyNode, "the verdict is suspected"},
		{"a share and swap", func(s site) {
			setMounts(s, `["nas:/x","/mnt/x","nfs","`+redact.Mark+`"],["/dev/sdd","none","swap"]`)
		}, onlyEtcd},
		{"two disks", func(s site) { setMounts(s, `["/dev/sdc1","/audit"]`) }, "not known which of /audit, /var/lib/etcd"},
		{"two disks, one declared", func(s site) {
			setMounts(s, `["/dev/sdc1","/audit"]`)
			setVolumes(s, `[{"mountPath":"/var/lib/etcd"}]`)
		}, onlyEtcd},
		{"another volume", func(s site) { setVolumes(s, `[{"mountPath":"/data"}]`) }, "the verdict is clear"},
		{"redacted volumes", func(s site) { setVolumes(s, `"`+redact.Mark+`"`) }, "redacted"},
	}
}

func addVolume(s *snapshot.Snapshot, name, path string) {
	add(s.Workloads[0], snapshot.KindPersistentVolume, `{"metadata":{"name":%q},"spec":{"vsphereVolume":{"volumePath":%q}}}`, name, path)
}

func diskTwists() []twist {
	type site = *snapshot.Snapshot
	const folder = "5e0b1a62-0c1d-77aa-90b3-0050560a0b0c/"
	eachVM := func(s site, change func(i int, vm *snapshot.VM)) {
		for i := range s.VCenter.VMs.Items {
			vm := &s.VCenter.VMs.Items[i]
			vm.Disks = slices.Clone(vm.Disks)
			change(i, vm)
		}
	}
	list := func(s site, i int, path string) {
		vm := &s.VCenter.VMs.Items[i]
		vm.Disks = append(slices.Clip(vm.Disks), snapshot.Disk{Device: fmt.Sprint("disk-1000-", len(vm.Disks)+1), Path: path, Datastore: vm.Disks[0].Datastore})
	}
	byDatacenter := func(s site, names ...string) {
		eachVM(s, func(i int, vm *snapshot.VM) { vm.Path, vm.Disks[0].Datastore = names[i]+"/vm/"+vm.Name, "" })
	}
	return []twist{
		{"plain", func(site) {}, "data.vmdk from VM node-a"},
		{"a second volume", func(s site) {
			addVolume(s, "logs", "[LocalDS_0] logs")
			list(s, 0, "[LocalDS_0] logs.vmdk")
		}, "logs.vmdk from VM node-a, and keep the file; Remove [LocalDS_0] data.vmdk"},
		{"a stranger's disk in both", func(s site) { list(s, 0, "[LocalDS_0] x.vmdk"); list(s, 1, "[LocalDS_0] x.vmdk") }, "and so does VM node-b"},
		{"another datastore of that name", func(s site) {
			eachVM(s, func(i int, vm *snapshot.VM) { vm.Disks[0].Datastore = fmt.Sprint("datastore-", i) })
		}, "the verdict is clear"},
		{"one datacenter", func(s site) { byDatacenter(s, "/east", "/east") }, "data.vmdk from VM node-a"},
		{"two datacenters", func(s site) { byDatacenter(s, "/east", "/west") }, "the verdict is clear"},
		{"vSAN", func(s site) {
			addVolume(s, "a", "[vsan] kubevols/a")
			addVolume(s, "b", "[vsan] kubevols/b")
			report(s, testsite.Disk, "[vsan] kubevols/a.vmdk")
			list(s, 1, "[vsan] "+folder+"a.vmdk")
			list(s, 0, "[vsan] "+folder+"a.vmdk")
			list(s, 0, "[vsan] "+folder+"b.vmdk")
		}, folder + "b.vmdk from VM node-a"},
		{"a vSAN folder that no Node shows", func(s site) {
			addVolume(s, "c", "[vsan] other/c")
			list(s, 0, "[vsan] "+folder+"c.vmdk")
		}, "may be another disk"},
		{"a volume named like the root disk", func(s site) {
			addVolume(s, "root", "[LocalDS_0] kubevols/node-a")
			eachVM(s, func(_ int, vm *snapshot.VM) {
				vm.Disks = slices.Insert(vm.Disks, 0, snapshot.Disk{Device: "disk-1000-0", Path: "[LocalDS_0] " + folder + vm.Name + ".vmdk", Datastore: vm.Disks[0].Datastore})
			})
		}, "Remove [LocalDS_0] data.vmdk from VM node-a, and keep the file; Power on"},
		{"a snapshot", func(s site) {
			addVolume(s, "snap", "[LocalDS_0] snap")
			list(s, 0, "[LocalDS_0] snap-000001.vmdk")
		}, "may be another disk"},
		{"no Node has it", func(s site) { report(s) }, "nothing shows that"},
		{"its own Node has it too", func(s site) {
			add(s.Workloads[0], snapshot.KindNode, `{"metadata":{"name":"node-c"},"spec":{"providerID":"vsphere://a"},
				"status":{"volumesAttached":[{"name":"kubernetes.io/vsphere-volume/%s"}]}}`, testsite.Disk)
		}, "belongs in VM node-a"},
	}
}

func twists(incident string) []twist {
	type site = *snapshot.Snapshot
	return map[string][]twist{
		"dual-mounts":          mountsTwists(),
		"shutdown-node-detach": diskTwists(),
		"vcenter-disconnect": {{"plain", func(site) {}, "Restart"}, {"paused", func(s site) {
			add(&s.Management, snapshot.KindCluster, `{"metadata":{"namespace":"tkg","name":"shop"},"spec":{"paused":true}}`)
		}, "the verdict is clear"}},
		"image-deletion": {{"plain", func(site) {}, "Rename item renamed"}, {"the item is in use", func(s site) {
			add(&s.Management, snapshot.KindVirtualMachine, `{"metadata":{"namespace":"web","name":"a"},"spec":{"imageName":"renamed"}}`)
		}, "not so that no VirtualMachine uses image renamed"}, {"vSphere refuses the detach", func(s site) {
			amend(s.Workloads[0], snapshot.KindVolumeAttachment, "", `{"status":{"detachError":{"message":"Invalid configuration for device '0'"}}}`)
		}, "the verdict is clear"}},
		"label-reorder": {
			{"plain", func(site) {}, "Remove every label"},
			{"a redacted label", func(s site) {
				amend(&s.Management, snapshot.KindTanzuCluster, "", `{"spec":{"topology":{"nodePools":[{"name":"edge","labels":{"example.com/zone":"a","tier":"`+redact.Mark+`"}}]}}}`)
			}, "redacted"},
			{"a new controller", func(s site) {
				add(&s.Management, snapshot.KindPod, `{"metadata":{"namespace":"vmware-system-tkg","name":"%s-1-a","creationTimestamp":%q}}`, snapshot.TKG, s.Now.Format(time.RFC3339))
				s.Now = s.Now.Add(2 * time.Hour)
			}, "the verdict is clear"},
		},
	}[incident]
}

func planOf(incident string, s *snapshot.Snapshot) (*fix.Plan, error) {
	options := map[string]fix.Options{"label-reorder": choose("keep-label", "tier"), "image-deletion": choose("rename-from", "renamed")}[incident]
	options.Cluster = testsite.Cluster(incident)
	return newPlan(incident, s, options)
}

var (
	harmful     = regexp.MustCompile(`^(Remove|Power on|Restart|Rename item \S+)`)
	replacement = regexp.MustCompile(` (annotate|delete) machines\S*/(\S+)`)
)

// harms are the steps that take something away or disturb it.
func harms(plan *fix.Plan) (all []string) {
	if plan == nil {
		return nil
	}
	for _, step := range plan.Steps {
		for _, match := range replacement.FindAllStringSubmatch(step.Command, -1) {
			all = append(all, match[1]+" "+match[2])
		}
		if harmful.MatchString(step.Description) {
			// A library that was not collected goes by its ID.
			harm, _, _ := strings.Cut(step.Description, " of library")
			all = append(all, harm)
		}
	}
	return all
}

func fieldsOf(s *snapshot.Snapshot) (all []any) {
	for _, o := range s.Management.All(s.Management.Kinds()...) {
		all = append(all, o.Fields())
	}
	return all
}

func TestPlansOnOtherSites(t *testing.T) {
	for _, incident := range testsite.Incidents() {
		for _, twist := range twists(incident) {
			s := testsite.Broken(t, incident, "")
			twist.change(s)
			before := must(json.Marshal([]any{fieldsOf(s), s.VCenter.VMs}))
			plan, err := planOf(incident, s)
			if got := fmt.Sprint(strings.Join(harms(plan), "; "), err); !strings.Contains(got, twist.want) {
				t.Errorf("%s, %s: got %q, want %q", incident, twist.name, got, twist.want)
			}
			if plan != nil && strings.Contains(plan.Runbook(), redact.Mark) || !slices.Equal(before, must(json.Marshal([]any{fieldsOf(s), s.VCenter.VMs}))) {
				t.Errorf("%s, %s: the runbook has a redacted value, or planning altered the evidence", incident, twist.name)
			}
		}
	}
}

func TestOnlyAMachineMadeWithBothIsReplaced(t *testing.T) {
	s := testsite.Broken(t, "dual-mounts", "")
	madeBeforeMachineadm(s)
	if got := harms(must(planOf("dual-mounts", s))); len(got) != 1 {
		t.Errorf("got %q, want only the removal of the mounts", got)
	}
}

func TestAMachineWhoseNodeIsUnseenIsLeftToItsHealthCheck(t *testing.T) {
	s := testsite.Broken(t, "dual-mounts", "")
	s.Workloads = nil
	plan := must(planOf("dual-mounts", s))
	if got := harms(plan); len(got) != 1 || !strings.Contains(fmt.Sprint(plan.Warnings), "left to its health check") {
		t.Errorf("got %q with the warnings %q, want only the removal of the mounts", got, plan.Warnings)
	}
}

func TestALibrarysOtherUsersMayBeUnseen(t *testing.T) {
	for namespace, want := range map[string]bool{"": false, "team": true} {
		s := testsite.Broken(t, "image-deletion", "")
		s.Management.Namespace = namespace
		if warnings := fmt.Sprint(must(planOf("image-deletion", s)).Warnings); strings.Contains(warnings, "Other namespaces were not seen") != want {
			t.Errorf("in namespace %q: %s", namespace, warnings)
		}
	}
}

// A bundle has only the usual fields, where a fix on the site would keep its own too.
func TestABundleKeepsWhatAPlanNeeds(t *testing.T) {
	for _, incident := range testsite.Incidents() {
		s := testsite.Broken(t, incident, "")
		if incident == "dual-mounts" {
			setVolumes(s, `[{"name":"etcd","mountPath":"/var/lib/etcd"}]`)
			setMounts(s, `["/dev/sdc1","/audit"],["//nas/x","/mnt/x","cifs","password=hunter2"]`)
		}
		before := must(planOf(incident, s)).Runbook()
		for _, kube := range s.Kubes() {
			for _, kind := range kube.Kinds() {
				amend(kube, kind, "", "{}")
			}
		}
		if plan, err := planOf(incident, s); err != nil || plan.Runbook() != before || strings.Contains(before, "hunter2") {
			t.Errorf("%s: redaction changes the plan (%v)", incident, err)
		}
	}
}
