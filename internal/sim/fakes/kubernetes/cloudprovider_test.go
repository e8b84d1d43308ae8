package kubernetes_test

import (
	"context"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/fixtures/api/vmop"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/cloudprovider"
	"github.com/vrepro/vrepro/internal/sim/fakes/faketest"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/kubelet"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/nodes"
	"github.com/vrepro/vrepro/internal/sim/netfault"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
)

const biosUUID = "42000000-0000-4000-8000-000000000001"

// followVM takes the Node "a" through its life, on a VM that is running.
func (c *cluster) followVM(setPower func(on bool), destroy func()) {
	const shutdown = "node.cloudprovider.kubernetes.io/shutdown"
	config := kubelet.Config{NodeName: "a", SystemUUID: biosUUID, Taints: []corev1.Taint{
		{Key: "node.cloudprovider.kubernetes.io/uninitialized", Value: "true", Effect: corev1.TaintEffectNoSchedule},
	}}
	c.run("cloud", cloudprovider.Component())
	c.boot(config)
	c.Advance(time.Minute)
	expect(c.t, "provider ID", c.node("a").Spec.ProviderID, "vsphere://"+biosUUID)
	expect(c.t, "taints", taints(c.node("a")), nil)

	c.powerOff("a")
	c.Advance(time.Minute)
	expect(c.t, "shut down while the VM runs", nodes.HasTaint(c.node("a"), shutdown), false)
	setPower(false)
	c.Advance(time.Minute)
	// vCenter has no address for a VM that is off, and upstream then never asks about the power.
	expect(c.t, "shut down", nodes.HasTaint(c.node("a"), shutdown), c.Flavour == fixtures.Supervisor)
	setPower(true)
	c.boot(config)
	c.Advance(time.Minute)
	expect(c.t, "taints", taints(c.node("a")), nil)

	c.powerOff("a")
	setPower(false)
	c.Advance(time.Hour)
	destroy()
	c.Advance(2 * time.Minute)
	expect(c.t, "Node", c.node("a"), nil)
}

func TestCloudProviderOnVCenter(t *testing.T) {
	c := newClusterOn(t, fixtures.TKG, inventory.Inventory{VMs: []inventory.VM{
		{Name: "a", UUID: biosUUID, InstanceUUID: component.StableUUID("a"), PoweredOn: true, Address: "127.1.0.1"},
	}})
	endpoint, err := c.Endpoint("test", false)
	c.Must(err)
	connection := vsphere.NewConnection(endpoint)
	defer connection.Close()
	session, err := connection.Session(t.Context())
	c.Must(err)
	vm, err := session.FindVM(t.Context(), biosUUID)
	c.Must(err)
	link, err := c.VCenter.Link("cloud-provider", true)
	c.Must(err)

	c.followVM(func(on bool) {
		if on {
			c.Must(session.PowerOn(t.Context(), vm))
		} else {
			c.Must(session.PowerOff(t.Context(), vm))
		}
	}, func() {
		link.Set(netfault.Refuse)
		c.Must(session.Destroy(t.Context(), vm))
		c.Advance(10 * time.Minute)
		expect(t, "the Node outlives an outage", c.node("a") != nil, true)
		link.Set(netfault.Healthy)
	})
}

func TestCloudProviderOnSupervisor(t *testing.T) {
	c := newClusterOn(t, fixtures.Supervisor, inventory.Inventory{})
	defer c.Management.Mirror.Plane().Routes.Handle(component.VirtualMachineWebhookPath, &admission.Webhook{
		Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response { return admission.Allowed("") }),
	})()
	vm := &vmop.VirtualMachine{
		ObjectMeta: metav1.ObjectMeta{Namespace: faketest.Namespace, Name: "a"},
		Spec:       vmop.VirtualMachineSpec{ImageName: "image", ClassName: "small", PowerState: vmop.VirtualMachinePoweredOn},
	}
	c.Create(c.ManagementClient, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: faketest.Namespace}}, vm)
	setPower := func(on bool) {
		vm.Status.BiosUUID, vm.Status.PowerState = biosUUID, vmop.VirtualMachinePoweredOff
		if on {
			vm.Status.PowerState = vmop.VirtualMachinePoweredOn
		}
		c.Must(c.ManagementClient.Save(t.Context(), vm))
	}
	setPower(true)
	c.followVM(setPower, func() { c.Must(c.ManagementClient.Delete(t.Context(), vm)) })
}
