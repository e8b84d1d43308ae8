package fix_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/tools/fix"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
	"github.com/vrepro/vrepro/tools/internal/testsite"
)

func (l *lab) controlPlane() *unstructured.Unstructured {
	return l.get("controlplane."+clusterAPI, "KubeadmControlPlane", "prod", "erp-cp")
}

func (l *lab) mergeStatus(object client.Object, status string) {
	testsite.Must(l.T, l.Status().Patch(l.Context(), object, client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`))))
}

func (l *lab) wantStop(runbook, text string, environment ...string) (output string) {
	l.Helper()
	output, err := l.sh(runbook, environment...)
	if err == nil || !strings.Contains(output, text) {
		l.Fatalf("the runbook gave %v, want it to stop with %q:\n%s", err, text, output)
	}
	return output
}

func testRefusedWrites(t *testing.T, server testsite.Server) {
	for _, test := range []struct {
		incident, refused string
		allowed           []string
	}{
		{"dual-mounts", "KubeadmControlPlane", []string{"clusters", "machines"}},
		{"dual-mounts", "Machine", []string{"clusters", "kubeadmcontrolplanes"}},
		{"image-deletion", "Deployment", []string{"machines"}},
	} {
		t.Run(test.refused, func(t *testing.T) {
			l := newRepairableLab(t, server, test.incident)
			before, plan, site := l.state(), l.plan(), l.site
			var kubeconfig string
			site.Access.Management, kubeconfig = l.As(t, rbacv1.PolicyRule{Verbs: []string{"patch"}, APIGroups: []string{"*"}, Resources: test.allowed})
			err := plan.Apply(t.Context(), site)
			wantError(t, err, "nothing was changed, because step")
			wantError(t, err, "forbidden")
			l.wantState(before)
			l.wantStop(plan.Runbook(), " "+test.refused+" ", "MANAGEMENT_KUBECONFIG="+kubeconfig)
			l.wantState(before)
		})
	}
	t.Run("a vSphere privilege", func(t *testing.T) {
		l := newLab(t, server, "shutdown-node-detach")
		shareDisk(l, "VirtualMachine.Interact.PowerOn")
		l.wantStop(l.plan().Runbook(), "nothing was changed, because the site does not let this user use VirtualMachine.Interact.PowerOn")
		wantError(t, l.apply(), "lacks privilege VirtualMachine.Interact.PowerOn")
		if s := l.look(); len(s.VCenter.VMs.Items[0].Disks) != 2 || len(s.Workloads[0].All(snapshot.KindPersistentVolume)[0].Annotations) > 0 {
			t.Errorf("the site changed: %+v", s.VCenter.VMs.Items[0])
		}
	})
}

func testSafeguards(t *testing.T, server testsite.Server) {
	const backOn = "[[/dev/sdb1 /var/lib/etcd]] map[] map[vrepro.io/dual-mounts-health-check:unset]"
	t.Run("a write fails after its dry run", func(t *testing.T) {
		l := newRepairableLab(t, server, "dual-mounts")
		site := l.site
		site.Access.Management = rest.CopyConfig(server.Config)
		site.Access.Management.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(r *http.Request) (*http.Response, error) {
				if r.Method == http.MethodPatch && strings.Contains(r.URL.Path, "kubeadmcontrolplanes") && !r.URL.Query().Has("dryRun") {
					return nil, errors.New("the webhook is down")
				}
				return next.RoundTrip(r)
			})
		})
		wantError(t, l.begin().Apply(t.Context(), site), "the webhook is down")
		l.wantState(backOn)
		resumed := l.unfinished()
		if resumed.Steps[0].Done {
			t.Error("the journal says that the health check is off")
		}
		testsite.Must(t, resumed.Apply(t.Context(), l.site))
		l.wantRepaired()
	})
	t.Run("an interruption", func(t *testing.T) {
		l := newRepairableLab(t, server, "dual-mounts")
		ctx, cancel := context.WithCancel(t.Context())
		l.site.AfterStep = func(int) { cancel() }
		wantError(t, l.plan().Apply(ctx, l.site), "canceled")
		l.wantState(backOn)
	})
	for name, end := range map[string]string{"a runbook's step fails": "false", "a runbook is interrupted": "kill -TERM $$"} {
		t.Run(name, func(t *testing.T) {
			l := newRepairableLab(t, server, "dual-mounts")
			l.wantStop(strings.Replace(l.plan().Runbook(), "say 'step 3/6", end+"\nsay 'step 3/6", 1), "step 2/6")
			l.wantState(backOn)
		})
	}
}

func (l *lab) staleVM() *object.VirtualMachine {
	return must(find.NewFinder(l.vCenter.Client).VirtualMachine(l.Context(), "DC0_H0_VM0"))
}

// returnTheVolume detaches it from the running VM, which leaves it with the one that is off.
func returnTheVolume(l *lab) {
	ctx := l.Context()
	other := must(find.NewFinder(l.vCenter.Client).VirtualMachine(ctx, "DC0_H0_VM1"))
	testsite.Must(l.T, other.RemoveDevice(ctx, true, must(other.Device(ctx)).Find(l.look().VCenter.VMs.Items[1].Disks[1].Device)))
	l.mergeStatus(l.get("v1", "Node", "", "node-b"), `{"volumesAttached":null}`)
}

func (l *lab) create(object client.Object) {
	testsite.Must(l.T, l.Create(l.Context(), object))
	l.Cleanup(func() { l.Remove(l.T, object) })
}

func (l *lab) addNode(name, providerID string, status corev1.NodeStatus) {
	l.create(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{ProviderID: providerID}, Status: status})
}

// testReasons changes the site just before a destructive step, which must then not be made.
func testReasons(t *testing.T, server testsite.Server) {
	for _, test := range []struct {
		name, incident string
		step           int
		change         func(*lab)
		// run is what the runbook says, if that differs.
		applied, run string
	}{
		{"the volume is back on its Node", "shutdown-node-detach", 1, func(l *lab) {
			returnTheVolume(l)
			attached := []corev1.AttachedVolume{{Name: "kubernetes.io/vsphere-volume/" + testsite.Disk}}
			l.addNode("node-a", "vsphere://"+l.staleVM().UUID(l.Context()), corev1.NodeStatus{VolumesAttached: attached})
		}, "belongs in VM", "not so that only Node node-b has PersistentVolume data"},
		{"the volume is back, and its Node is gone again", "shutdown-node-detach", 1, returnTheVolume, "nothing shows that", "only Node node-b has"},
		{"the VM lists another volume", "shutdown-node-detach", 2, addSecondVolume, "still lists [LocalDS_0] logs.vmdk", "lists only the disks that the plan leaves it"},
		{"the class was rolled back", "dual-mounts", 2, func(l *lab) {
			l.merge(l.controlPlane(), `{"spec":{"kubeadmConfigSpec":{"preKubeadmCommands":["true"]}}}`)
		}, "not so that the control plane runs machineadm", ""},
		{"another member has failed", "dual-mounts", 4, func(l *lab) {
			l.mergeStatus(l.get(clusterAPI, "Machine", "prod", "erp-cp-old-a"),
				`{"conditions":[{"type":"EtcdMemberHealthy","status":"False","reason":"Down","message":"","lastTransitionTime":"2025-01-01T10:00:00Z"}]}`)
		}, "not so that every other control plane Machine is healthy", ""},
		{"the Machines have lost their Nodes", "dual-mounts", 4, func(l *lab) {
			for _, name := range []string{"a", "b", "c"} {
				l.mergeStatus(l.get(clusterAPI, "Machine", "prod", "erp-cp-old-"+name), `{"nodeRef":null,"phase":"Provisioned"}`)
			}
		}, "are a majority", ""},
		{"the Machine's Node is Ready", "dual-mounts", 4, func(l *lab) {
			l.addNode("erp-cp-new", "", corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}})
		}, "not so that the Machine has no Ready Node", ""},
		{"a VM elsewhere uses the item", "image-deletion", 0, func(l *lab) {
			vm := l.get(vmOperator, "VirtualMachine", "team", "db-old")
			vm.Object["metadata"] = map[string]any{"namespace": "default", "name": "other"}
			vm.Object["spec"].(map[string]any)["imageName"] = "renamed"
			l.create(vm)
		}, "not so that no VirtualMachine uses image renamed", ""},
		{"the pool has stopped rolling", "label-reorder", 1, func(l *lab) {
			l.site.Now = func() time.Time { return time.Now().Add(5 * time.Hour) }
			date := filepath.Join(l.TempDir(), "date")
			testsite.Must(l.T, os.WriteFile(date, []byte("#!/bin/sh\necho "+l.site.Now().UTC().Format(time.RFC3339)), 0o700))
			l.Setenv("PATH", filepath.Dir(date)+":"+os.Getenv("PATH"))
		}, "not so that the cluster is still rolling", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			l := newRepairableLab(t, server, test.incident)
			plan := l.begin()
			l.applyUpTo(plan, test.step)
			test.change(l)
			wantError(t, l.unfinished().Apply(t.Context(), l.site), test.applied)

			before := l.state()
			setUp, rest, _ := strings.Cut(plan.Runbook(), "### Checks")
			from := strings.Index(rest, fmt.Sprintf("say 'step %d/", test.step+1))
			if output := l.wantStop(setUp+rest[from:], cmp.Or(test.run, test.applied)); strings.Contains(output, fmt.Sprintf("step %d/", test.step+2)) {
				t.Errorf("the runbook went on:\n%s", output)
			}
			l.wantState(before)
			if machine, _ := l.look().Management.Of(snapshot.KindMachine).Get("prod", "erp-cp-new"); machine.Annotated("cluster.x-k8s.io/remediate-machine") {
				t.Error("the Machine is marked")
			}
		})
	}
}

// bothWays repairs a site with Apply, and another with the runbook.
func bothWays(t *testing.T, server testsite.Server, incident string, prepare func(*lab), want string) {
	for name, repair := range map[string]func(*lab){
		"apply":   func(l *lab) { testsite.Must(l.T, l.apply()) },
		"runbook": func(l *lab) { l.mustRun(l.plan().Runbook()) },
	} {
		t.Run(name, func(t *testing.T) {
			l := newRepairableLab(t, server, incident)
			prepare(l)
			repair(l)
			l.wantState(want)
		})
	}
}

func testOtherMounts(t *testing.T, server testsite.Server) {
	bothWays(t, server, "dual-mounts", func(l *lab) {
		l.merge(l.controlPlane(), `{"spec":{"kubeadmConfigSpec":{"mounts":[["//nas/x","/mnt/x","cifs","pass=hunter2"],["/dev/sdb1","/var/lib/etcd/"],["/dev/sdc1","/audit"]]}}}`)
		l.merge(l.get(clusterAPI, "Cluster", "prod", "erp"), `{"spec":{"topology":{"variables":[{"name":"volumes","value":[{"mountPath":"/var/lib/etcd"}]}]}}}`)
		if strings.Contains(l.plan().Runbook(), "hunter2") {
			l.Error("the runbook shows a mount's password")
		}
	}, "[[//nas/x /mnt/x cifs pass=hunter2] [/dev/sdc1 /audit]] map[] map[]")

	for name, repair := range map[string]func(*lab, *fix.Plan){
		"applied": func(l *lab, plan *fix.Plan) {
			l.site.Access.Workloads = nil
			testsite.Must(l.T, plan.Apply(l.Context(), l.site))
		},
		"run": func(l *lab, plan *fix.Plan) { must(l.sh(plan.Runbook(), "WORKLOAD_KUBECONFIG=")) },
	} {
		t.Run(name+" without the workload cluster", func(t *testing.T) {
			l := newRepairableLab(t, server, "dual-mounts")
			l.recover = sync.OnceFunc(func() {
				machine := l.get(clusterAPI, "Machine", "prod", "erp-cp-new")
				if len(machine.GetAnnotations()) > 0 {
					t.Error("a Machine whose Node could not be read is marked")
				}
				l.merge(machine, `{"metadata":{"annotations":{"cluster.x-k8s.io/remediate-machine":""}}}`)
				replaceMarkedMachine(l, false)
			})
			repair(l, l.plan())
			l.wantRepaired()
		})
	}

	t.Run("the health check gets ahead of a runbook", func(t *testing.T) {
		l := newRepairableLab(t, server, "dual-mounts")
		l.recover = func() { replaceMarkedMachine(l, true) }
		marking := regexp.MustCompile(`(?m)^ *kubectl .* annotate .*\$it.*remediate-machine=$`)
		remove := `kubectl --kubeconfig "$$MANAGEMENT_KUBECONFIG" delete machines.cluster.x-k8s.io/erp-cp-new -n prod; $0`
		if output := l.mustRun(marking.ReplaceAllString(l.plan().Runbook(), remove)); !strings.Contains(output, "replaced meanwhile") || strings.Contains(output, "stopped:") {
			t.Error(output)
		}
		l.wantRepaired()
	})
	t.Run("a runbook with no health check", func(t *testing.T) {
		l := newRepairableLab(t, server, "dual-mounts")
		l.Remove(t, l.get(clusterAPI, "MachineHealthCheck", "prod", "erp-cp"))
		l.mustRun(l.plan().Runbook())
		replaceMarkedMachine(l, true)
		l.wantRepaired()
	})
}

// addSecondVolume gives the VM that is off a volume that no Node has.
func addSecondVolume(l *lab) {
	const path = "[LocalDS_0] logs.vmdk"
	ctx, vm := l.Context(), l.staleVM()
	devices := must(vm.Device(ctx))
	disk := devices.CreateDisk(must(devices.FindDiskController("")), must(find.NewFinder(vm.Client()).DefaultDatastore(ctx)).Reference(), path)
	disk.CapacityInKB = 1024
	testsite.Must(l.T, vm.AddDevice(ctx, disk))
	volume := l.get("v1", "PersistentVolume", "", "data")
	volume.Object["metadata"] = map[string]any{"name": "logs"}
	volume.Object["spec"].(map[string]any)["vsphereVolume"] = map[string]any{"volumePath": path}
	l.create(volume)
}

func testSecondDisk(t *testing.T, server testsite.Server) {
	bothWays(t, server, "shutdown-node-detach", func(l *lab) {
		addSecondVolume(l)
		l.state = func() string {
			vm := l.look().VCenter.VMs.Items[0]
			return fmt.Sprint(len(vm.Disks), " ", vm.Disks[0].Path, " off: ", vm.PoweredOff)
		}
	}, "1 [LocalDS_0] DC0_H0_VM0/disk1.vmdk off: false")
}

// oldJournal stores a journal of the first release, none of whose steps is done, with this site's IDs in it.
func (l *lab) oldJournal() *fix.Plan {
	path := filepath.Join(l.begin().Backup, "journal.json")
	var now, old map[string]any
	testsite.Must(l.T, json.Unmarshal(must(os.ReadFile(path)), &now))
	testsite.Must(l.T, json.Unmarshal(must(os.ReadFile(filepath.Join("testdata", "journals-v1", l.incident+".json"))), &old))
	old["site"], old["identities"] = now["site"], now["identities"]
	site := l.look()
	var adopt func(value any)
	adopt = func(value any) {
		items, _ := value.([]any)
		fields, _ := value.(map[string]any)
		switch name, _ := fields["name"].(string); {
		case fields["uid"] != nil:
			text := func(key string) string { text, _ := fields[key].(string); return text }
			fields["uid"] = string(l.get(strings.TrimPrefix(text("group")+"/"+text("version"), "/"), text("kind"), text("namespace"), name).GetUID())
		case fields["uuid"] != nil:
			vm, _ := site.VCenter.VMs.Find(func(vm snapshot.VM) bool { return vm.Name == name })
			fields["id"], fields["uuid"] = vm.ID, vm.UUID
		case fields["id"] != nil:
			fields["id"] = site.VCenter.Libraries.Items[0].ID
		}
		for _, inner := range slices.AppendSeq(items, maps.Values(fields)) {
			adopt(inner)
		}
	}
	adopt(old)
	testsite.Must(l.T, os.WriteFile(path, must(json.Marshal(old)), 0o600))
	return l.unfinished()
}

func testOldJournals(t *testing.T, server testsite.Server) {
	for _, incident := range testsite.Incidents() {
		t.Run(incident, func(t *testing.T) {
			l := newRepairableLab(t, server, incident)
			testsite.Must(t, l.oldJournal().Apply(t.Context(), l.site))
			l.wantRepaired()
		})
	}
	t.Run("its reasons are checked", func(t *testing.T) {
		l := newRepairableLab(t, server, "shutdown-node-detach")
		plan := l.oldJournal()
		returnTheVolume(l)
		wantError(t, plan.Apply(t.Context(), l.site), "nothing shows that")
	})
}
