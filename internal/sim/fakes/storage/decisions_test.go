package storage_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vrepro/vrepro/fixtures"
	cnsv1 "github.com/vrepro/vrepro/fixtures/api/cns"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/cns"
	"github.com/vrepro/vrepro/internal/sim/fakes/faketest"
	"github.com/vrepro/vrepro/internal/sim/fakes/storage"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/vcenter"
	"github.com/vrepro/vrepro/internal/sim/vcenter/callfault"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
)

// turning is a situation whose outcome is true with one choice, and false without it.
type turning[C any] struct {
	decision, choice, outcome string
	play                      func(C) bool
}

func playBothWays[C any](t *testing.T, program component.Component, start func(*testing.T, component.Component) C, turnings []turning[C]) {
	for _, test := range turnings {
		for _, choice := range []string{"", test.choice} {
			t.Run(test.decision+"="+choice, func(t *testing.T) {
				if got := test.play(start(t, faketest.Choosing(program, test.decision, choice))); got != (choice != "") {
					t.Errorf("%s: %t", test.outcome, got)
				}
			})
		}
	}
}

// twoVMs are off, so that a test can destroy them.
func twoVMs() inventory.Inventory {
	return inventory.Inventory{VMs: []inventory.VM{{Name: "a", UUID: "a", InstanceUUID: "a"}, {Name: "b", UUID: "b", InstanceUUID: "b"}}}
}

func (c *cluster) spoil(method string, effect callfault.Effect, times int) {
	c.Must(c.VCenter.AddCallFault(callfault.Spec{Method: method, Effect: effect, Times: times}))
}

func (c *cluster) destroy(uuid string) {
	endpoint, err := c.Endpoint("admin", false)
	c.Must(err)
	connection := vsphere.NewConnection(endpoint)
	defer connection.Close()
	session, err := connection.Session(c.t.Context())
	c.Must(err)
	vm, err := session.FindVM(c.t.Context(), uuid)
	c.Must(err)
	c.Must(session.Destroy(c.t.Context(), vm))
}

func (c *cluster) lists(uuid string) bool {
	vm, _ := c.VCenter.VM(uuid)
	return len(vm.Disks) > 0
}

// attach reports whether a pod on a gets the volume.
func (c *cluster) attach() bool {
	c.add(podOn("a", "data"))
	c.Advance(time.Minute)
	return len(c.node("a").Status.VolumesAttached) == 1
}

// detach reports whether the VolumeAttachment goes with the pod on a.
func (c *cluster) detach() bool {
	c.remove(podOn("a"))
	c.Advance(time.Minute)
	return len(kube.List[storagev1.VolumeAttachment](c.WorkloadClient)) == 0
}

func (c *cluster) mustAttach() {
	if !c.attach() {
		c.t.Fatal("the volume is not attached")
	}
}

// newVanillaCluster has a claim, and the Nodes a and b. They have registered after the driver's start, and b alone has
// been given its providerID since.
func newVanillaCluster(release string) func(*testing.T, component.Component) *cluster {
	return func(t *testing.T, csi component.Component) *cluster {
		c := newCluster(t, fixtures.TKG, "v1.34.3", twoVMs())
		c.Start(csi, c.Workload, release)
		for _, name := range []string{"a", "b"} {
			c.add(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{SystemUUID: name}}})
		}
		b := c.node("b")
		b.Spec.ProviderID = "vsphere://b"
		c.Must(c.WorkloadClient.Save(t.Context(), b))
		c.add(newClass("csi.vsphere.vmware.com"), newClaim("data"))
		return c
	}
}

func TestTheChoicesOfTheVanillaDriverAndItsSidecars(t *testing.T) {
	playBothWays(t, storage.VanillaCSI(), newVanillaCluster("v2.0.0"), []turning[*cluster]{
		{"node-update", "ignore", "no volume is made", func(c *cluster) bool { return c.hasEvent("ProvisioningFailed", "Empty List of Node VMs") }},
	})
	playBothWays(t, storage.VanillaCSI(), newVanillaCluster("v2.7.0"), []turning[*cluster]{
		{"node-id", "provider-id", "the VM is not found", func(c *cluster) bool {
			return !c.attach() && c.hasEvent("FailedAttachVolume", "virtual machine wasn't found")
		}},
		{"missing-vm", "retry", "the detach is stuck", func(c *cluster) bool { c.mustAttach(); c.destroy("a"); return !c.detach() }},
		{"missing-node", "retry", "the detach is stuck", func(c *cluster) bool { c.mustAttach(); c.remove(c.node("a")); return !c.detach() }},
		{"repeated-call", "act-blindly", "the attach is stuck", func(c *cluster) bool { c.spoil("AttachDisk_Task", callfault.LoseReply, 1); return !c.attach() }},
		{"repeated-call", "act-blindly", "the detach is stuck", func(c *cluster) bool {
			c.mustAttach()
			c.spoil("DetachDisk_Task", callfault.LoseReply, 1)
			return !c.detach()
		}},
		{"expired-session", "keep", "the attach is stuck", func(c *cluster) bool { c.VCenter.EndSessions(); return !c.attach() }},
		{"attach-error", "terminal", "the attach is stuck", func(c *cluster) bool { c.spoil("AttachDisk_Task", callfault.Fail, 1); return !c.attach() }},
		{"detach-error", "done", "the disk is left behind", func(c *cluster) bool {
			c.mustAttach()
			c.spoil("DetachDisk_Task", callfault.Fail, 1)
			return c.detach() && c.lists("a")
		}},
		{"finalizer", "after-attach", "the disk is left behind", func(c *cluster) bool {
			c.spoil("AttachDisk_Task", callfault.LoseReply, 1)
			c.add(podOn("a", "data"))
			return c.detach() && c.lists("a")
		}},
		{"attached-volume", "delete", "vCenter is asked to delete the disk", func(c *cluster) bool {
			c.mustAttach()
			c.mount("a")
			c.remove(podOn("a"), c.claim("data"))
			return slices.ContainsFunc(c.Calls(), func(call vcenter.Call) bool { return call.Method == "DeleteVStorageObject_Task" })
		}},
	})
}

func TestAStorageClassPicksTheDatastore(t *testing.T) {
	c := newVanillaCluster("v2.7.0")(t, storage.VanillaCSI())
	c.Must(c.VCenter.AddDatastore("ssd", []string{inventory.FirstHost}))
	class, claim := newClass("csi.vsphere.vmware.com"), newClaim("fast")
	class.Name, class.Parameters = "fast", map[string]string{"datastoreurl": "ds:///vmfs/volumes/ssd/"}
	claim.Spec.StorageClassName = &class.Name
	c.add(class, claim, podOn("a", "fast"))
	if vm, _ := c.VCenter.VM("a"); len(vm.Disks) != 1 || !strings.HasPrefix(vm.Disks[0], "[ssd] fcd/") {
		t.Errorf("the VM lists %q", vm.Disks)
	}
}

func TestTheChoicesOfTheGuestDriver(t *testing.T) {
	start := func(t *testing.T, csi component.Component) *guestCluster {
		c := newGuestCluster(t)
		c.csi.Stop()
		c.Start(csi, c.Workload, csi.DefaultRelease())
		c.unmount("a")
		return c
	}
	playBothWays(t, storage.GuestCSI(), start, []turning[*guestCluster]{
		{"refused-update", "report", "the refusal shows", func(c *guestCluster) bool {
			c.remove(podOn("a"))
			c.deny.Store(true)
			c.add(podOn("b", "data"))
			c.Advance(8 * time.Minute)
			return strings.Contains(c.attachment().Status.AttachError.Message, "not today")
		}},
		{"missing-vm", "retry", "the detach is stuck", func(c *guestCluster) bool {
			vm := c.vm("a")
			vm.Finalizers = nil
			c.Must(c.ManagementClient.Save(c.t.Context(), vm))
			c.Must(c.ManagementClient.Delete(c.t.Context(), vm))
			return !c.detach()
		}},
		{"deleting-vm", "wait", "the detach is stuck", func(c *guestCluster) bool {
			c.Must(c.ManagementClient.Delete(c.t.Context(), c.vm("a")))
			c.deny.Store(true)
			return !c.detach()
		}},
	})
}

// The releases' own choices are in TestAShutDownNodeUnderEachRelease.
func TestTheChoicesOfTheControllerManager(t *testing.T) {
	start := func(t *testing.T, manager component.Component) *plainCluster {
		c := newPlainCluster(t, "v1.34.3")
		c.manager.Stop()
		c.Start(manager, c.Workload, "v1.34.3")
		c.Advance(0)
		return c
	}
	staysOnA := func(c *plainCluster) bool {
		c.remove(podOn("a"))
		c.Advance(10 * time.Minute)
		return len(c.vm("a").Disks) > 0
	}
	playBothWays(t, controllerManager(), start, []turning[*plainCluster]{
		{"forced-detach", "any-node", "a Ready node loses the disk", func(c *plainCluster) bool { return !staysOnA(c) }},
		{"forced-detach", "never", "a node that is off keeps the disk", func(c *plainCluster) bool { c.shutDownA(); return staysOnA(c) }},
		{"expired-session", "keep", "the detach is stuck", func(c *plainCluster) bool { c.VCenter.EndSessions(); c.unmount("a"); return staysOnA(c) }},
		{"detach-error", "done", "the disk is left behind", func(c *plainCluster) bool {
			c.spoil("ReconfigVM_Task", callfault.Fail, 1)
			c.unmount("a")
			return staysOnA(c)
		}},
	})
}

func TestTheChoicesOfCNS(t *testing.T) {
	start := func(t *testing.T, syncer component.Component) *cluster {
		c := &cluster{Harness: planes.New(t, fixtures.Supervisor, twoVMs()), t: t}
		c.Start(controllerManager(), c.Management, "v1.34.3")
		c.Start(syncer, c.Management, syncer.DefaultRelease())
		c.Create(c.ManagementClient, newClaim("data"))
		c.Advance(0)
		return c
	}
	request := func() *cnsv1.CnsNodeVmAttachment {
		return &cnsv1.CnsNodeVmAttachment{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "a-data"},
			Spec:       cnsv1.CnsNodeVmAttachmentSpec{NodeUUID: "a", VolumeName: "data"},
		}
	}
	attach := func(c *cluster) bool {
		c.Create(c.ManagementClient, request())
		c.Advance(time.Minute)
		return kube.List[cnsv1.CnsNodeVmAttachment](c.ManagementClient)[0].Status.Attached
	}
	detach := func(c *cluster) bool {
		c.Must(c.ManagementClient.Delete(c.t.Context(), request()))
		c.Advance(time.Minute)
		return len(kube.List[cnsv1.CnsNodeVmAttachment](c.ManagementClient)) == 0
	}
	playBothWays(t, cns.Component(), start, []turning[*cluster]{
		{"missing-vm", "retry", "the detach is stuck", func(c *cluster) bool { attach(c); c.destroy("a"); return !detach(c) }},
		{"repeated-call", "act-blindly", "the attach is stuck", func(c *cluster) bool { c.spoil("AttachDisk_Task", callfault.LoseReply, 1); return !attach(c) }},
		{"expired-session", "keep", "the attach is stuck", func(c *cluster) bool { c.VCenter.EndSessions(); return !attach(c) }},
		{"detach-error", "done", "the disk is left behind", func(c *cluster) bool {
			c.spoil("DetachDisk_Task", callfault.Fail, 1)
			return attach(c) && detach(c) && c.lists("a")
		}},
		{"finalizer", "after-attach", "the disk is left behind", func(c *cluster) bool {
			c.spoil("AttachDisk_Task", callfault.LoseReply, 1)
			c.Create(c.ManagementClient, request())
			c.Advance(0)
			return detach(c) && c.lists("a")
		}},
	})
}
