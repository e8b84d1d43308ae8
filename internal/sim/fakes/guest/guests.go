package guest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/engine"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/kubelet"
	"github.com/vrepro/vrepro/internal/sim/testbed"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

// State is what the guests keep across a fork. Its JSON has all but faults and their errors, which a healthy world lacks.
type State struct {
	ByUUID    map[string]system
	Addresses int
	faults    faults
	// Etcd holds the member lists by cluster name, between one world and the next.
	Etcd map[string][]component.EtcdMember
}

// Guests runs the operating system of every VM.
type Guests struct {
	bed        *testbed.Testbed
	staticPods func(*component.Cluster) []corev1.Pod
	queue      *engine.Queue
	state      State
	kubelets   map[string]*component.Env
	seeOutput  func(vm, output string)
	// expiries wakes when a cluster's certificates run out, and lifetimes shortens those of new nodes.
	expiries  *engine.Queue
	lifetimes map[*component.Cluster]time.Duration
}

// Start resumes the guests from a state. staticPods gives the pods of a cluster's control plane nodes.
func Start(s *testbed.Testbed, state State, staticPods func(*component.Cluster) []corev1.Pod) (*Guests, error) {
	g := &Guests{bed: s, staticPods: staticPods, state: state.clone(), kubelets: map[string]*component.Env{}}
	process := s.Engine.Start("guest")
	g.lifetimes = map[*component.Cluster]time.Duration{}
	g.expiries = process.NewQueue("certificates", reconcile.Func(g.expire), engine.QueueOptions{})
	g.queue = process.NewQueue("boot", reconcile.Func(func(_ context.Context, request reconcile.Request) (reconcile.Result, error) {
		before := g.state.ByUUID[request.Name].Node
		wait, err := g.syncWatched(request.Name)
		node := cmp.Or(g.state.ByUUID[request.Name].Node, before)
		if cluster := g.clusterOf(node); cluster != nil && node.ControlPlane {
			g.serve(cluster)
		}
		return reconcile.Result{RequeueAfter: wait}, err
	}), engine.QueueOptions{})
	for _, cluster := range s.Workloads {
		cluster.Etcd.Reset(state.Etcd[cluster.Name()]...)
		g.serve(cluster)
	}
	// Running nodes get their kubelets at once, so that no step sees them without a heartbeat.
	for _, vm := range s.VCenter.VMs() {
		if _, err := g.sync(vm.UUID); err != nil {
			return nil, err
		}
		g.Changed(vm.UUID)
	}
	return g, nil
}

func (s State) clone() State {
	copied := State{ByUUID: map[string]system{}, Addresses: s.Addresses, faults: slices.Clone(s.faults)}
	maps.Copy(copied.ByUUID, s.ByUUID)
	return copied
}

// State returns what a fork resumes from.
func (g *Guests) State() State {
	state := g.state.clone()
	state.Etcd = map[string][]component.EtcdMember{}
	for _, cluster := range g.bed.Workloads {
		state.Etcd[cluster.Name()] = cluster.Etcd.Members()
	}
	return state
}

// AddStaticPods gives them to every control plane node, now and later.
func (g *Guests) AddStaticPods(pods []corev1.Pod) error {
	others := g.staticPods
	g.staticPods = func(cluster *component.Cluster) []corev1.Pod { return slices.Concat(others(cluster), pods) }
	for _, uuid := range slices.Sorted(maps.Keys(g.kubelets)) {
		if g.state.ByUUID[uuid].Node.ControlPlane {
			g.stopKubelet(uuid)
			if _, err := g.sync(uuid); err != nil {
				return err
			}
		}
	}
	return nil
}

// Changed tells a guest that its VM has changed.
func (g *Guests) Changed(uuid string) {
	g.queue.Add(reconcile.Request{NamespacedName: client.ObjectKey{Name: uuid}})
}

// Files returns the files that cloud-init and its commands wrote on a VM. They must not be changed.
func (g *Guests) Files(uuid string) map[string]string { return g.state.ByUUID[uuid].Files }

// sync moves a guest as far as the time allows, and returns how long until it can go further.
func (g *Guests) sync(uuid string) (time.Duration, error) {
	vm, exists := g.bed.VCenter.VM(uuid)
	guest := g.state.ByUUID[uuid]
	if !vm.PoweredOn || vm.Boots != guest.Boots {
		guest.session = session{}
		g.stopKubelet(uuid)
		g.runEtcd(&guest, "")
	}
	if !exists {
		delete(g.state.ByUUID, uuid)
		return 0, nil
	}
	defer func() { g.state.ByUUID[uuid] = guest }()
	if !vm.PoweredOn {
		return 0, nil
	}
	if guest.PoweredOn.IsZero() {
		g.powerOn(vm, &guest)
	}
	wait, address := g.progress(&guest), ""
	if guest.Stage >= addressAfter && !g.state.faults.strike(&guest, NoAddress) {
		address = guest.Address
	}
	if vm.Address != address {
		if err := g.bed.VCenter.SetGuestAddress(uuid, address); err != nil {
			return 0, err
		}
		g.stopKubelet(uuid)
	}
	if address != "" && vm.HostName != guest.Hostname {
		if err := g.bed.VCenter.SetGuestHostName(uuid, guest.Hostname); err != nil {
			return 0, err
		}
	}
	var err error
	if wait == 0 && address != "" {
		wait = g.bootstrap(vm, &guest)
		err = g.runKubelet(vm, &guest)
	}
	g.runEtcd(&guest, address)
	return wait, err
}

// clusterOf returns nil for a guest that has not joined any of the world's clusters.
func (g *Guests) clusterOf(node *nodeConfig) *component.Cluster {
	for _, cluster := range g.bed.Workloads {
		if node != nil && cluster.Address == node.ClusterAddress {
			return cluster
		}
	}
	return nil
}

func (g *Guests) runEtcd(guest *system, address string) {
	if !guest.PodsStarted {
		address = ""
	}
	if cluster := g.clusterOf(guest.Node); cluster != nil {
		cluster.Etcd.Listen(guest.Hostname, address)
	}
}

func (g *Guests) stopKubelet(uuid string) {
	if running := g.kubelets[uuid]; running != nil {
		running.Stop()
		delete(g.kubelets, uuid)
	}
}

func (g *Guests) runKubelet(vm inventory.VM, guest *system) (err error) {
	cluster := g.clusterOf(guest.Node)
	if cluster == nil || g.state.faults.strike(guest, NoHeartbeat) {
		g.stopKubelet(vm.UUID)
		return nil
	}
	if g.kubelets[vm.UUID] != nil {
		return nil
	}
	config := kubelet.Config{NodeName: guest.Hostname, Address: guest.Address, SystemUUID: vm.UUID, Labels: guest.Node.Labels, Taints: guest.Node.Taints}
	config.Runtime = containerd{g, vm.UUID}
	config.Disks = func() ([]string, bool) { return g.bed.VCenter.GuestDisks(vm.UUID) }
	config.Version, _ = fixtures.ImageVersion(vm.GuestInfo[component.ImageKey])
	// Only the in-tree provider, which a plain world has, lets the kubelet find its own VM.
	if g.bed.Flavour == fixtures.Plain || guest.Node.CloudProvider == "vsphere" {
		config.ProviderID = "vsphere://" + vm.UUID
	}
	if guest.Node.ControlPlane {
		config.StaticPods = g.staticPods(cluster)
	}
	program := kubelet.Component(config)
	guest.PodsStarted = true
	g.kubelets[vm.UUID], err = g.bed.Start(program, cluster, program.DefaultRelease(), guest.Hostname)
	return err
}
