package moves

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/sim/blueprint"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/scenarios/compose"
)

// Board is a world, and what the moves so far have asked of its first cluster. Reading it changes nothing.
type Board struct {
	world                *sim.World
	management, workload *kube.Client
	// born is the cluster as the world began, and wanted as it has been edited since.
	born, wanted fixtures.Cluster
	// deleted tells a cluster that has gone from one that is still to come. Both are Absent in wanted.
	deleted bool
	reals   []sim.RealReport
	// variables are what steps call the nodes, if real programs have named them.
	variables map[string]string
}

// NewBoard starts from a healthy world.
func NewBoard(world *sim.World) (*Board, error) {
	management, err := world.Client(sim.Management)
	if err != nil {
		return nil, err
	}
	workload, err := world.Client(sim.Workload)
	if err != nil {
		return nil, err
	}
	b := &Board{world: world, management: management.(*kube.Client), workload: workload.(*kube.Client), born: world.Shape().Clusters[0]}
	b.wanted, b.reals, b.variables = b.born, world.RealReports(), map[string]string{}
	b.wanted.Pools = slices.Clone(b.born.Pools)
	for i, pool := range b.wanted.Pools {
		b.wanted.Pools[i].Labels = maps.Clone(pool.Labels)
	}
	return b, nil
}

func (b *Board) flavour() fixtures.Flavour { return b.world.Shape().Flavour }

// managed reports whether there is a cluster that Cluster API manages.
func (b *Board) managed() bool { return b.flavour() != fixtures.Plain && !b.wanted.Absent }

// components are those that moves aim at: the real ones, or else all.
func (b *Board) components() (names []string) {
	for _, c := range sim.Components(b.flavour()) {
		if len(b.reals) == 0 || slices.ContainsFunc(b.reals, func(r sim.RealReport) bool { return r.Component == c.Name }) {
			names = append(names, c.Name)
		}
	}
	return names
}

// vcenterClients are the components that have been seen to use vCenter.
func (b *Board) vcenterClients() []string {
	tasks := b.world.VCenter().Inventory().Tasks
	return slices.DeleteFunc(b.components(), func(name string) bool {
		return b.world.VCenter().SessionsOf(name) == 0 &&
			!slices.ContainsFunc(tasks, func(task sim.Task) bool { return task.Client == name }) &&
			!slices.ContainsFunc(b.world.VCenter().Calls(), func(call sim.Call) bool { return call.Client == name })
	})
}

func (b *Board) vm(name string) (sim.VM, bool) {
	vms := b.world.VCenter().Inventory().VMs
	if i := slices.IndexFunc(vms, func(vm sim.VM) bool { return vm.Name == name }); i >= 0 {
		return vms[i], true
	}
	return sim.VM{}, false
}

// images are the templates, or the library's items.
func (b *Board) images() (names []string) {
	inventory := b.world.VCenter().Inventory()
	for _, library := range inventory.Libraries {
		names = append(names, library.Items...)
	}
	for _, vm := range inventory.VMs {
		if vm.Template && b.flavour() == fixtures.TKG {
			names = append(names, vm.Name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool {
		_, isImage := fixtures.ImageVersion(name)
		return !isImage || !b.managed()
	})
}

// wants reports whether any cluster's desired spec names the image.
func (b *Board) wants(image string) bool {
	others := b.world.Shape().Clusters[1:]
	return image == fixtures.ImageName(b.wanted.Version) ||
		slices.ContainsFunc(others, func(c fixtures.Cluster) bool { return image == fixtures.ImageName(c.Version) })
}

// node is one that a move may take down.
type node struct {
	name string
	// inSteps is what steps call it, after those of lookUp.
	inSteps string
	lookUp  []compose.Action
	// choice is its role and its rank by age, as in "worker 0".
	choice string
	holds  []string
}

// nodes are the running workers, and the control plane's nodes if etcd can spare one.
func (b *Board) nodes() (nodes []node) {
	if b.wanted.Absent {
		return nil
	}
	all := kube.List[corev1.Node](b.workload)
	slices.SortFunc(all, func(x, y *corev1.Node) int {
		return cmp.Or(x.CreationTimestamp.Compare(y.CreationTimestamp.Time), cmp.Compare(x.Name, y.Name))
	})
	ranks, spare := map[string]int{}, b.canSpareEtcdMember()
	for _, object := range all {
		role, holds := "worker", []string{"node " + object.Name}
		_, isControlPlane := object.Labels[blueprint.ControlPlaneRole]
		if isControlPlane {
			role, holds = "control plane", append(holds, "etcd")
		}
		rank := ranks[role]
		ranks[role]++
		if vm, _ := b.vm(object.Name); vm.PoweredOn && (spare || !isControlPlane) {
			n := node{name: object.Name, inSteps: object.Name, choice: fmt.Sprint(role, " ", rank), holds: holds}
			if len(b.reals) > 0 {
				n.inSteps, n.lookUp = b.byRank(n.name, isControlPlane, rank)
			}
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func (b *Board) canSpareEtcdMember() bool {
	members := slices.DeleteFunc(b.world.EtcdMembers(), func(m sim.EtcdMember) bool { return m.Cluster != b.born.Key() })
	leaving := slices.ContainsFunc(kube.List[clusterv1.Machine](b.management), func(m *clusterv1.Machine) bool {
		_, isControlPlane := m.Labels[clusterv1.MachineControlPlaneLabel]
		return isControlPlane && m.DeletionTimestamp != nil
	})
	return len(members) >= 3 && b.wanted.ControlPlane.Replicas >= 3 && !leaving &&
		!slices.ContainsFunc(members, func(m sim.EtcdMember) bool { return !m.Reachable })
}

func (b *Board) hasNode(name string) bool { return kube.Find[corev1.Node](b.workload, "", name) != nil }

// eachNode makes one move for each node, which the move holds until it is undone.
func (b *Board) eachNode(move func(node) Move) (moves []Move) {
	for _, n := range b.nodes() {
		moves = append(moves, n.aim(move(n)))
	}
	return moves
}

func (n node) aim(m Move) Move {
	m.Choice, m.Steps, m.Holds = n.choice, slices.Concat(n.lookUp, m.Steps), append(m.Holds, n.holds...)
	return m
}
