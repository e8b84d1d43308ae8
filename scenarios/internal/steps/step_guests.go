package steps

import (
	"context"
	"time"

	"github.com/vrepro/vrepro/internal/sim"
)

func guestSteps() Family {
	return Family{"Guests", []Kind{
		{"guest", Guest{}}, {"rerunCloudInit", RerunCloudInit("")}, {"removeEtcdMember", RemoveEtcdMember("")}, {"renewCertificates", RenewCertificates("")},
	}}
}

// Guest breaks or heals the operating system of some VMs. Conditions add up.
//
//   - `no-address`: the VM reports none. A boot waits for one. A running node loses its kubelet and its etcd member.
//   - `new-address`: it gets another, now and at each boot. The Node's ExternalIP follows at once, and the Machine at its
//     provider's next look, with 240 for 127. An etcd member is unreachable away from the address that it joined with.
//   - `no-join`: kubeadm cannot reach the API server, as /var/log/cloud-init-output.log says. A node that has joined is spared.
//   - `no-heartbeat`: the kubelet stops, and the Node turns Unknown after 50s. The VM and its etcd member run on.
//     Components whose pods are there stop.
//   - `no-pull`: it cannot reach its registry. A pod that has yet to start is in ImagePullBackOff, and is tried again within 5m.
//     A new Node stays NotReady, for lack of its network plugin. Kubernetes' own static pods come with the VM's image,
//     and kube-vip does not.
//   - `slow-boot`: a boot takes longer.
//   - `healthy` ends them all. Each VM gets its first address back, and a boot or join that was held up goes on.
//
// For example:
//
//	guest: {vm: "*-workers-*", condition: no-address, boots: 1}
//	guest: {vm: "*-control-plane-*", condition: new-address, address: 127.11.0.9, boots: 1}
//	guest: {vm: "*", condition: slow-boot, delay: 15m}
type Guest struct {
	// VM is a name or a glob, such as shop-md-0-*. It also matches VMs that do not exist yet.
	VM string `yaml:"vm"`
	// Condition holds from now until it is healed.
	Condition sim.GuestCondition `yaml:"condition" jsonschema:"enum=healthy,enum=no-address,enum=new-address,enum=no-join,enum=no-heartbeat,enum=no-pull,enum=slow-boot"`
	// Boots spares running guests, and strikes so many of the next boots among the VMs, each until that VM restarts or is healed.
	Boots int `yaml:"boots,omitempty"`
	// Delay is what slow-boot adds to a boot.
	Delay Duration `yaml:"delay,omitempty"`
	// Address is what new-address gives, in 127.0.0.0/8. The default is an unused one.
	Address string `yaml:"address,omitempty"`
}

func (g Guest) fault(struck func()) sim.GuestFault {
	return sim.GuestFault{VMs: g.VM, Condition: g.Condition, Boots: g.Boots, Delay: time.Duration(g.Delay), Address: g.Address, Struck: struck}
}

func (g Guest) check(c *Checker) {
	if placeholder.MatchString(g.Address) {
		g.Address = "127.0.0.1" // A remembered one is checked when the step runs.
	}
	c.check("", sim.CheckGuestFault(g.fault(nil)))
}

func (g Guest) canMiss() bool { return g.Condition != "healthy" }

func (g Guest) run(_ context.Context, r *Runner) error {
	return r.world.InjectGuestFault(g.fault(r.watch("it made no difference to any VM named %s", g.VM).strike))
}

// RerunCloudInit runs the bootstrap data again on the VM of this name, which has booted and failed to join. A control
// plane node's join fails for good if an etcd member stays unreachable for two minutes.
//
//	rerunCloudInit: orders-workers-0
type RerunCloudInit string

func (s RerunCloudInit) check(c *Checker) { c.require("", s != "", "rerunCloudInit needs a VM's name") }

func (s RerunCloudInit) run(_ context.Context, r *Runner) error {
	return r.world.RerunCloudInit(string(s))
}

// RemoveEtcdMember is `etcdctl member remove`, for the member that is named after this Node. It fails with "context
// deadline exceeded" if there is no quorum, and with "etcdserver: unhealthy cluster" if there would be none afterwards.
// KubeadmControlPlane itself removes a member that has no Machine, but only while all its Machines have Nodes.
//
//	remember: {dead: "etcdMembers.filter(e, !e.reachable)[0].name"}
//	removeEtcdMember: $(dead)
type RemoveEtcdMember string

func (s RemoveEtcdMember) check(c *Checker) {
	c.require("", s != "", "removeEtcdMember needs a member's name, which is that of its Node")
}

func (s RemoveEtcdMember) run(_ context.Context, r *Runner) error {
	return r.world.RemoveEtcdMember(string(s))
}

// RenewCertificates is `kubeadm certs renew all` and a restart of the static pods, on the control plane VM of this name.
// The new certificates last a year. The Machine's `certificatesExpiryDate` stays until its KubeadmConfig's annotation is removed.
//
//	renewCertificates: orders-control-plane-0
type RenewCertificates string

func (s RenewCertificates) check(c *Checker) {
	c.require("", s != "", "renewCertificates needs a VM's name")
}

func (s RenewCertificates) run(_ context.Context, r *Runner) error {
	return r.world.RenewCertificates(string(s))
}
