package moves

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/config"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/sim/blueprint"
	"github.com/vrepro/vrepro/scenarios/compose"
)

// lifeCycle has the operations whose worth is in the end state, which is compared only for real programs.
func lifeCycle() []Family {
	return []Family{
		{"provision", 100, provision},
		{"scale-control-plane", 3, scaleControlPlane},
		{"delete-cluster", 5, deleteCluster},
	}
}

// realRaces stand in for the paused reconciles that a real program does not allow.
func realRaces() []Family {
	return []Family{{"crash-in-operation", 6, crashInOperation}, {"lose-reply", 1, loseReply}}
}

func provision(b *Board) []Move {
	if !b.wanted.Absent || b.deleted {
		return nil
	}
	m := once("", compose.Provision(b.born.Key()))
	m.Insists, m.Holds, m.done = true, []string{"provisioning"}, func() { b.wanted.Absent = false }
	return []Move{m}
}

// scaleControlPlane goes from one node to three, and from more to two fewer.
func scaleControlPlane(b *Board) []Move {
	if !b.managed() {
		return nil
	}
	to := b.wanted.ControlPlane.Replicas - 2
	if to < 1 {
		to = 3
	}
	m := once(fmt.Sprint(to), compose.Scale{Pool: "control-plane", To: &to})
	m.Holds, m.done = []string{"etcd"}, func() { b.wanted.ControlPlane.Replicas = to }
	return []Move{m}
}

// adopted reports whether real programs have made the Cluster the owner of its parts. Until then, a part that is dropped
// stays for ever, with or without faults.
func (b *Board) adopted() bool {
	if len(b.reals) == 0 {
		return true
	}
	objects, _ := b.world.Objects(sim.Management) // Every world has one.
	return !slices.ContainsFunc(objects, func(fields map[string]any) bool {
		part := unstructured.Unstructured{Object: fields}
		return part.GetNamespace() == b.born.Namespace && len(part.GetOwnerReferences()) == 0 && slices.Contains([]string{
			"KubeadmControlPlane", "MachineDeployment", "MachineHealthCheck", "KubeadmConfigTemplate", "VSphereCluster", "VSphereMachineTemplate",
		}, part.GetKind())
	})
}

func deleteCluster(b *Board) []Move {
	if !b.managed() || !b.adopted() {
		return nil
	}
	resource := "clusters"
	if b.flavour() == fixtures.Supervisor && b.born.Class == "" {
		resource = "tanzukubernetesclusters"
	}
	m := once("", compose.Delete{Target: b.patch(resource, b.born.Name).Target})
	m.Holds, m.done = []string{desiredImages}, func() { b.wanted.Absent, b.deleted = true, true }
	return []Move{m}
}

// crashInOperation strikes after any of the many writes that one Machine costs, and more often after the few that
// create or remove something.
func crashInOperation(b *Board) (moves []Move) {
	for _, name := range b.components() {
		for _, writes := range []struct {
			verb          string
			most, tickets int
		}{{"", 40, 1}, {"create", 8, 3}, {"remove", 4, 3}} {
			for i := range writes.most * writes.tickets {
				write := &compose.Write{Verb: writes.verb, Nth: 1 + i%writes.most}
				choice := fmt.Sprint(name, " ", write.Verb, " ", write.Nth)
				moves = append(moves, transient(choice, compose.Crash{Component: name, AfterWrite: write}, compose.Resume(name), "process "+name))
			}
		}
	}
	return moves
}

// loseReply has a program's first write of an operation land unbeknown to it.
func loseReply(b *Board) (moves []Move) {
	for _, name := range b.components() {
		link := func(to sim.LinkCondition) compose.Link {
			return compose.Link{Client: name, To: sim.Management, Condition: to}
		}
		if b.flavour() != fixtures.Plain {
			moves = append(moves, transient(name, link(sim.LinkLoseReply), link(sim.LinkHealthy), sim.Management+" link of "+name))
		}
	}
	return moves
}

func (b *Board) refusedByReal(action compose.Action) bool {
	return slices.ContainsFunc(b.reals, func(r sim.RealReport) bool {
		return compose.Step{Action: action}.WhyNotReal(r.Component, r.WorldClock) != ""
	})
}

// byRank picks a node by its role and age, since a real program gives it another name in a replay.
func (b *Board) byRank(name string, isControlPlane bool, rank int) (inSteps string, lookUp []compose.Action) {
	if b.variables[name] == "" {
		b.variables[name] = fmt.Sprint("node", len(b.variables)+1)
	}
	role := fmt.Sprintf("'%s' in n.metadata.labels", blueprint.ControlPlaneRole)
	if !isControlPlane {
		role = "!(" + role + ")"
	}
	pick := fmt.Sprintf("workload.nodes.filter(n, %s).sortBy(n, string(n.metadata.creationTimestamp) + n.name())[%d].name()", role, rank)
	return "$(" + b.variables[name] + ")", []compose.Action{compose.Remember{Map: config.Map[string]{{Name: b.variables[name], Value: pick}}}}
}
