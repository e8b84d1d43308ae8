package storage_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/netfault"
	"github.com/vrepro/vrepro/internal/sim/vcenter/callfault"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
)

const managerLog = "kube-controller-manager"

// plainCluster has nodes a and b, and a pod on a with one mounted disk.
type plainCluster struct {
	*cluster
	admin *vsphere.Session
	disk  string
}

func newPlainCluster(t *testing.T, release string) *plainCluster {
	c := &plainCluster{cluster: newCluster(t, fixtures.Plain, release, inventory.Inventory{})}
	endpoint, err := c.Endpoint("admin", false)
	c.Must(err)
	connection := vsphere.NewConnection(endpoint)
	t.Cleanup(connection.Close)
	c.admin, err = connection.Session(t.Context())
	c.Must(err)
	for _, name := range []string{"a", "b"} {
		vm, err := c.admin.Create(t.Context(), vsphere.VMSpec{Name: name})
		c.Must(err)
		c.Must(c.admin.PowerOn(t.Context(), vm))
		c.register(name)
	}
	c.add(newClass("kubernetes.io/vsphere-volume"), newClaim("data"), podOn("a", "data"))
	c.expectAttached("a", 1)
	c.mount("a")
	c.disk = fmt.Sprintf("[datastore1] kubevols/kubernetes-dynamic-%s.vmdk", c.claim("data").Spec.VolumeName)
	c.expectHolders("a")
	return c
}

func (c *plainCluster) vm(name string) vsphere.VM {
	vm, err := c.admin.FindVMByName(c.t.Context(), name)
	c.Must(err)
	return vm
}

// expectHolders checks which VMs list the disk.
func (c *plainCluster) expectHolders(want string) {
	c.t.Helper()
	var got string
	for _, vm := range c.VCenter.Inventory().VMs {
		if slices.Contains(vm.Disks, c.disk) {
			got += vm.Name
		}
	}
	if got != want {
		c.t.Fatalf("the disk is listed by %q, want %q", got, want)
	}
}

func (c *plainCluster) shutDownA() {
	c.Must(c.admin.PowerOff(c.t.Context(), c.vm("a")))
	c.setReady("a", corev1.ConditionUnknown)
}

func (c *plainCluster) movePod() {
	c.remove(podOn("a"))
	c.add(podOn("b", "data"))
}

func TestAShutDownNodeUnderEachRelease(t *testing.T) {
	for _, test := range []struct {
		release string
		// atOnce and later are the VMs that list the disk before and after the forced detach.
		atOnce, later             string
		nodeStays, tainted, boots bool
		logged                    string
	}{
		{release: "v1.9.1", atOnce: "ab", later: "ab", logged: "No VM found"},
		{release: "v1.9.1-67825", atOnce: "a", later: "a", boots: true, logged: "No VM found"},
		{release: "v1.9.11", atOnce: "a", later: "ab", logged: "is already detached from node"},
		{release: "v1.11.5", atOnce: "a", later: "b", nodeStays: true, boots: true, logged: "Detach succeeded"},
		{release: "v1.34.3", atOnce: "a", later: "b", nodeStays: true, tainted: true, boots: true, logged: "Detach succeeded"},
	} {
		t.Run(test.release, func(t *testing.T) {
			c := newPlainCluster(t, test.release)
			c.shutDownA()
			if stays, event := c.node("a") != nil, c.hasEvent("DeletingNode", "Node a"); stays != test.nodeStays || event == stays {
				t.Fatalf("Node stays = %t, DeletingNode event = %t", stays, event)
			}
			if got := test.nodeStays && hasShutdownTaint(c.node("a")); got != test.tainted {
				t.Errorf("shutdown taint = %t", got)
			}
			c.Advance(20 * time.Second)
			c.movePod()
			c.expectHolders(test.atOnce)
			if got := c.hasEvent("FailedAttachVolume", "Multi-Attach error for volume"); got != (test.atOnce == "a") {
				t.Errorf("multi-attach event = %t", got)
			}

			c.Advance(6*time.Minute - time.Second)
			if c.Logged("DetachVolume started") > 0 {
				t.Error("a mounted volume was detached before 6 minutes had passed")
			}
			c.Advance(time.Second)
			c.expectLogged(managerLog, "maxWaitForUnmountDuration 6m0s expired, force detaching", test.logged)
			c.expectNoWrites(func() { c.Advance(time.Hour) })
			c.expectHolders(test.later)
			c.expectAttached("b", strings.Count(test.later, "b"))

			err := c.admin.PowerOn(t.Context(), c.vm("a"))
			if (err == nil) != test.boots || err != nil && !strings.Contains(err.Error(), "Failed to lock the file") {
				t.Errorf("powering on gave %v, want success = %t or else the lock fault", err, test.boots)
			}
			if test.nodeStays {
				if c.setReady("a", corev1.ConditionTrue); hasShutdownTaint(c.node("a")) {
					t.Error("a Ready Node has the shutdown taint")
				}
			}
		})
	}
}

func hasShutdownTaint(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == "node.cloudprovider.kubernetes.io/shutdown" })
}

func TestADetachFromAForgottenNodeBacksOffWithoutAskingVCenter(t *testing.T) {
	c := newPlainCluster(t, "v1.9.1")
	c.shutDownA()
	c.movePod()
	link, err := c.VCenter.Link("kube-controller-manager", true)
	c.Must(err)
	link.Set(netfault.Hang)
	c.Advance(12 * time.Minute)

	c.expectLogged(managerLog,
		`Cannot find node "a" in cache. Node not found!!!`,
		fmt.Sprintf(`Error checking if volume (%q) is already attached to current node ("a"). Will continue and try detach anyway. err=No VM found`, c.disk),
		fmt.Sprintf(`Error detaching volume %q: No VM found`, c.disk),
		fmt.Sprintf(`Operation for "\"kubernetes.io/vsphere-volume/%s\"" failed. No retries permitted until`, c.disk))
	var delays []string
	for _, line := range c.Logs.Lines() {
		if _, rest, ok := strings.Cut(line.Text, "(durationBeforeRetry "); ok {
			delays = append(delays, rest[:strings.Index(rest, ")")])
		}
	}
	if got, want := strings.Join(delays, " "), "500ms 1s 2s 4s 8s 16s 32s 1m4s 2m2s 2m2s"; got != want {
		t.Errorf("back-off = %s, want %s", got, want)
	}
}

func TestAPendingDetachEndsWhenTheNodeRegistersAgain(t *testing.T) {
	// In the first the disk is removed from the old VM by hand. In the second it never reached the new one.
	for _, release := range []string{"v1.9.1", "v1.9.1-67825"} {
		t.Run(release, func(t *testing.T) {
			c := newPlainCluster(t, release)
			c.shutDownA()
			c.movePod()
			c.Advance(time.Hour)
			if release == "v1.9.1" {
				c.Must(c.admin.DetachDisk(t.Context(), c.vm("a"), c.disk))
			}
			c.Must(c.admin.PowerOn(t.Context(), c.vm("a")))
			c.register("a")
			failures := c.Logged("No VM found")
			c.Advance(3 * time.Minute)

			c.expectHolders("b")
			c.expectAttached("a", 0)
			c.expectAttached("b", 1)
			if c.Logged("No VM found") != failures || c.Logged("Detach succeeded") != 1 {
				t.Error("the detach did not end")
			}
		})
	}
}

func TestAFailingDetachDoesNotStarveTheVolumesOtherNode(t *testing.T) {
	c := newPlainCluster(t, "v1.9.1")
	c.shutDownA()
	c.movePod()
	c.Advance(time.Hour)
	c.remove(podOn("b"))
	c.Advance(3 * time.Minute)
	c.expectHolders("a")
	c.add(podOn("b", "data"))
	c.expectHolders("ab")
}

func TestADiskFollowsItsPodAcrossARestartAndGoesWithItsClaim(t *testing.T) {
	c := newPlainCluster(t, "v1.11.5")
	c.expectNoWrites(func() {
		c.restartManager()
		c.Advance(time.Hour)
	})
	c.movePod()
	c.expectHolders("a")

	c.Must(c.VCenter.AddCallFault(callfault.Spec{Method: "ReconfigVM_Task", Target: "a", Effect: callfault.FailTask, Times: 1}))
	c.unmount("a")
	c.expectAttached("a", 1)
	c.Advance(time.Second)
	c.expectAttached("a", 0)
	c.expectHolders("b")

	volume := c.claim("data").Spec.VolumeName
	c.remove(podOn("b"), c.claim("data"))
	c.Advance(time.Minute)
	if c.volume(volume) != nil || slices.Contains(c.VCenter.Disks(), c.disk) {
		t.Errorf("the volume or its disk outlived the claim; disks: %v", c.VCenter.Disks())
	}
}

func TestARunningVMKeepsItsNode(t *testing.T) {
	c := newPlainCluster(t, "v1.9.1")
	c.setReady("a", corev1.ConditionUnknown)
	c.Advance(10 * time.Minute)
	if c.node("a") == nil {
		t.Fatal("the Node of a running VM was deleted")
	}
	c.Must(c.admin.PowerOff(t.Context(), c.vm("a")))
	c.Advance(2 * time.Minute)
	if c.node("a") != nil {
		t.Error("the later power-off went unnoticed")
	}
}

func TestAKnownVMIsNotSearchedForAgain(t *testing.T) {
	c := newPlainCluster(t, "v1.11.5")
	c.restartManager()
	c.Advance(time.Second)
	vm := c.vm("a")
	c.Must(c.VCenter.AddCallFault(callfault.Spec{Method: "Find*", Effect: callfault.Empty}))
	c.Must(c.admin.PowerOff(t.Context(), vm))
	c.Must(c.VCenter.SetDatastore(inventory.Datastore, inventory.DatastoreInaccessible))
	c.setReady("a", corev1.ConditionUnknown)
	c.Advance(10 * time.Minute)
	if c.node("a") == nil {
		t.Error("the Node was deleted, although its VM exists")
	}
}
