package kubernetes_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/fakes/cloudprovider"
	"github.com/vrepro/vrepro/internal/sim/fakes/faketest"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/kubelet"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/nodes"
	"github.com/vrepro/vrepro/internal/sim/vcenter/callfault"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

func TestTheChoicesOfTheCloudProvider(t *testing.T) {
	vms := inventory.Inventory{VMs: []inventory.VM{
		{Name: "on", UUID: "on", InstanceUUID: "on", PoweredOn: true, Address: "127.1.0.1"},
		{Name: "other", UUID: "other", InstanceUUID: "other", PoweredOn: true, Address: "127.1.0.2"},
		{Name: "silent", UUID: "silent", InstanceUUID: "silent", PoweredOn: true},
		{Name: "off", UUID: "off", InstanceUUID: "off"},
	}}
	initialises := func(c *cluster, vm string) bool {
		c.boot(kubelet.Config{NodeName: vm, SystemUUID: vm, Taints: []corev1.Taint{{Key: nodes.UninitializedTaint, Effect: corev1.TaintEffectNoSchedule}}})
		c.Advance(time.Minute)
		return c.node(vm).Spec.ProviderID != ""
	}
	deletes := func(c *cluster, vm string) bool {
		c.boot(kubelet.Config{NodeName: vm, SystemUUID: vm})
		c.Advance(time.Second)
		c.powerOff(vm)
		c.Advance(3 * time.Minute)
		return c.node(vm) == nil
	}
	for _, test := range []struct {
		decision, choice string
		// departs is true with the choice, and false without it.
		departs func(*cluster) bool
	}{
		{"lookup-error", "gone", func(c *cluster) bool {
			c.Must(c.VCenter.AddCallFault(callfault.Spec{Method: "FindByUuid", Effect: callfault.Fail}))
			return deletes(c, "on")
		}},
		{"powered-off-vm", "gone", func(c *cluster) bool { return deletes(c, "off") }},
		{"missing-vm", "retry", func(c *cluster) bool { return !deletes(c, "absent") }},
		{"unreported-guest", "initialise", func(c *cluster) bool { return initialises(c, "silent") }},
		{"refused-login", "keep", func(c *cluster) bool { c.VCenter.SetPassword("new"); return !initialises(c, "on") }},
		{"expired-session", "keep", func(c *cluster) bool {
			initialises(c, "on")
			c.VCenter.EndSessions()
			return !initialises(c, "other")
		}},
	} {
		for _, choice := range []string{"", test.choice} {
			t.Run(test.decision+"="+choice, func(t *testing.T) {
				c := newClusterOn(t, fixtures.TKG, vms, "bystander")
				c.run("cloud", faketest.Choosing(cloudprovider.Component(), test.decision, choice))
				expect(t, "it departs from the release", test.departs(c), choice != "")
			})
		}
	}
}
