package stuck

import (
	"slices"
	"time"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

func phase(object snapshot.Raw) string { return object.Text("status", "phase") }

// awaitsNode is false for a Machine of an external etcd, which runs without one.
func awaitsNode(machine snapshot.Raw) bool {
	etcd := machine.Labelled("cluster.x-k8s.io/etcd-cluster") && machine.ConditionOf("Ready").Status == "True"
	return snapshot.NodeName(machine) == "" && machine.Shows("status", "nodeRef") && phase(machine) != "Running" && !etcd
}

// changing reports a cluster with a new Machine. An undated deletion there is likely a part of a rollout.
func (v *survey) changing(cluster string) bool {
	return slices.ContainsFunc(v.machines[cluster], func(m snapshot.Raw) bool { return !m.Created.IsZero() && !v.lasted(m.Created, deletionLimit) })
}

func (v *survey) surveyMachine(machine snapshot.Raw) {
	cluster, chain := machine.ClusterKey(), v.machineChain(machine)
	state, since := v.machineState(machine, chain)
	if state == "" {
		if machine.Deleting() || awaitsNode(machine) {
			// The Machine is at work, and that accounts for the objects beneath it.
			for _, o := range chain {
				v.covered[inCluster{cluster, o.String()}] = true
			}
		}
		return
	}
	if v.lacksImage(machine) && !machine.Deleting() && snapshot.NodeName(machine) != "" {
		v.explained[inCluster{cluster, machine.String()}] = true
	}
	v.troubled[cluster] = true
	v.report(waiting, cluster, state, since, chain...)
}

// lacksImage reports a failing condition that does not stop a VM which already runs.
func (v *survey) lacksImage(object snapshot.Raw) bool {
	_, gone := object.Because("VirtualMachineImageNotFound")
	return gone && v.management.Listed(snapshot.KindVirtualMachine).Collected
}

// machineState is empty unless the Machine is stuck.
func (v *survey) machineState(machine snapshot.Raw, chain []member) (string, time.Time) {
	ready := machine.ConditionOf("Ready")
	erring := slices.IndexFunc(chain, v.erring)
	switch {
	case machine.Deleting():
		if v.slowToGo(machine.ClusterKey(), machine) || erring >= 0 && v.site.NowIsLowerBound {
			return "is still deleting", machine.Deleted
		}
	case failed(machine):
		return "has failed", chain[0].since
	case awaitsNode(machine):
		if v.overdue(machine, machine.Created, joinLimit) || erring >= 0 {
			return "has no Node", machine.Created
		}
	case ready.Status != "True" && v.lasted(ready.Since, joinLimit) || ready.Status == "False" && v.overdue(machine, ready.Since, joinLimit):
		return "is not ready", ready.Since
	case v.erring(chain[0]):
		return "reports an error", chain[0].since
	}
	return "", time.Time{}
}

// surveyInfrastructure finds the VMs and the other parts of Machines whose Machine was not seen, or does not tell.
func (v *survey) surveyInfrastructure() {
	m := v.management
	var members []member
	for _, object := range m.All(snapshot.KindVSphereMachine, snapshot.KindSupervisorMachine, snapshot.KindVSphereVM) {
		members = append(members, infrastructureMember(object))
	}
	for _, vm := range m.Of(snapshot.KindVirtualMachine).Items {
		members = append(members, memberOf(vm))
	}
	// While these only wait, their Machine tells as much.
	for _, object := range m.All(snapshot.KindConfig, snapshot.KindAddressClaim) {
		if o := memberOf(object); o.explicit {
			members = append(members, o)
		}
	}
	for _, o := range members {
		cluster, before := o.ClusterKey(), len(v.stuck)
		switch {
		case o.Deleting() && (!v.erring(o) || !v.site.NowIsLowerBound):
			v.reportDeleting(cluster, o)
		case v.lacksImage(o.Raw):
		case v.erring(o) || o.problem != "" && v.lasted(o.since, joinLimit):
			v.report(waiting, cluster, "is not ready", o.since, o)
		}
		v.troubled[cluster] = v.troubled[cluster] || len(v.stuck) > before
	}
}
