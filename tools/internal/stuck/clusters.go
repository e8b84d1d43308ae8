package stuck

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// surveyClusters finds the faults that no Machine shows.
func (v *survey) surveyClusters() {
	m := v.management
	var groups []member
	for _, group := range m.All(snapshot.KindMachineDeployment, snapshot.KindMachineSet, snapshot.KindControlPlane) {
		groups = append(groups, v.rowMember(group))
	}
	var infrastructure []member
	for _, object := range m.Of(snapshot.KindVSphereCluster).Items {
		if object.Partial {
			infrastructure = append(infrastructure, v.rowMember(object))
		} else if snapshot.Reconciled(object) || failed(object) || object.Owner(snapshot.KindCluster) != "" {
			infrastructure = append(infrastructure, infrastructureMember(object))
		}
	}
	groupsOf, infrastructureOf := byCluster(groups), byCluster(infrastructure)
	for _, cluster := range m.Of(snapshot.KindCluster).Items {
		before := len(v.stuck)
		v.surveyCluster(cluster, groupsOf[cluster.Key()], infrastructureOf[cluster.Key()])
		v.troubled[cluster.Key()] = v.troubled[cluster.Key()] || len(v.stuck) > before
	}

	deleting := map[string]bool{}
	for _, machine := range m.Of(snapshot.KindMachine).Items {
		deleting[machine.ClusterKey()] = deleting[machine.ClusterKey()] || machine.Deleting()
	}
	for _, o := range slices.Concat(groups, infrastructure) {
		_, hasCluster := m.Of(snapshot.KindCluster).Get(o.Namespace, strings.TrimPrefix(o.ClusterKey(), o.Namespace+"/"))
		if !deleting[o.ClusterKey()] {
			v.reportDeleting(o.ClusterKey(), o)
		}
		alone := !hasCluster && len(v.machines[o.ClusterKey()]) == 0
		if !v.troubled[o.ClusterKey()] && (v.erring(o) || alone && o.problem != "" && v.overdue(o.Raw, o.since, progressLimit)) {
			v.troubled[o.ClusterKey()] = o.ClusterKey() != ""
			v.report(waiting, o.ClusterKey(), "is not ready", o.since, o)
		}
	}
	for _, owner := range m.Of(snapshot.KindTanzuCluster).Items {
		if _, hasCluster := m.Of(snapshot.KindCluster).Get(owner.Namespace, owner.Name); !hasCluster {
			o := memberOf(owner)
			if v.reportDeleting(owner.Key(), o); !v.troubled[owner.Key()] && (v.erring(o) || v.neverProvisioned(owner) || v.failsUndated(o)) {
				v.report(waiting, owner.Key(), "is not ready", o.since, o)
			}
		}
	}
}

func (v *survey) surveyCluster(cluster snapshot.Raw, groups, infrastructure []member) {
	key, head := cluster.Key(), memberOf(cluster)
	machines := v.machines[key]
	paused, _ := cluster.Condition("Paused", "True")
	switch failure, failing := v.infrastructureFailure(cluster, infrastructure); {
	case cluster.Paused():
		if paused.Since.IsZero() || v.lasted(paused.Since, failureLimit) {
			v.report(controllerStopped, key, "is paused", paused.Since, member{Raw: cluster, problem: "is paused, so no controller acts on it or on its Machines"})
		}
	case cluster.Deleting():
		if !slices.ContainsFunc(machines, snapshot.Raw.Deleting) && v.overdue(cluster, cluster.Deleted, deletionLimit) {
			v.report(waiting, key, "is still deleting", cluster.Deleted, slices.Concat([]member{head}, groups, infrastructure)...)
		}
	case failing:
		v.report(statedError, key, "has failing infrastructure", failure.since, head, failure)
	case v.troubled[key]:
	case v.erring(head):
		v.report(waiting, key, "reports an error", head.since, head)
	case len(cluster.Conditions) == 0 && v.neverProvisioned(cluster):
		v.report(waiting, key, "is still "+phase(cluster), cluster.Created, slices.Concat([]member{head}, infrastructure)...)
	case len(machines) == 0 && v.failsUndated(head):
		v.report(waiting, key, "is not ready", head.since, head)
	default:
		if state, c, stalled := v.stalled(cluster, machines); stalled {
			if head.problem == "" {
				head.problem = c.String()
			}
			groups = slices.DeleteFunc(slices.Clone(groups), func(o member) bool { return o.problem == "" })
			v.report(waiting, key, state, c.Since, slices.Concat([]member{head}, groups[:min(len(groups), 1)])...)
		}
	}
}

// rowMember also takes for a problem what a table shows without a condition: that nothing is ready, long after the start.
func (v *survey) rowMember(object snapshot.Raw) member {
	o, status := memberOf(object), object.Fields().Map("status")
	switch {
	case !object.Partial || len(object.Conditions) > 0 || o.problem != "" || !v.lasted(object.Created, progressLimit):
	case status.Int("replicas") > 0 && object.Shows("status", "readyReplicas") && status.Int("readyReplicas") == 0:
		o.problem = fmt.Sprintf("has no ready Machine, of %d", status.Int("replicas"))
	case status.Int("replicas") == 0 && status.At("ready") == false:
		o.problem = "is not ready, and the evidence does not show why"
	}
	return o
}

// failsUndated reports a table's failing condition, in an object that is old enough to have become ready.
func (v *survey) failsUndated(o member) bool {
	return o.problem != "" && o.since.IsZero() && v.overdue(o.Raw, o.since, progressLimit)
}

// neverProvisioned reports a cluster that has been in its first phase for long.
func (v *survey) neverProvisioned(cluster snapshot.Raw) bool {
	return slices.Contains([]string{"pending", "provisioning", "creating"}, strings.ToLower(phase(cluster))) && v.lasted(cluster.Created, progressLimit)
}

// infrastructureFailure takes an error at once. In a lone manifest it is often the newest time in the evidence.
func (v *survey) infrastructureFailure(cluster snapshot.Raw, infrastructure []member) (member, bool) {
	c, failing := cluster.Condition("InfrastructureReady", "False")
	failing = failing && (c.Severity == "Error" || v.lasted(c.Since, joinLimit))
	for _, o := range infrastructure {
		if o.problem != "" && (failing || v.erring(o) || v.lasted(o.since, joinLimit)) {
			return o, true
		}
	}
	return member{Raw: cluster, problem: c.String(), since: c.Since}, failing
}

// stalled returns a condition that has been bad for long, during which no new Machine has got a Node.
func (v *survey) stalled(cluster snapshot.Raw, machines []snapshot.Raw) (string, snapshot.Condition, bool) {
	var progress time.Time
	var atWork bool
	for _, machine := range machines {
		if !awaitsNode(machine) {
			progress = latest(progress, machine.Created)
		}
		atWork = atWork || awaitsNode(machine) || machine.Deleting()
	}
	for _, c := range cluster.Conditions {
		limit := joinLimit
		if atWork || inProgress(c) {
			limit = progressLimit
		}
		switch {
		case c.Since.IsZero() || !v.lasted(latest(c.Since, progress), limit):
		case strings.HasSuffix(c.Type, "MachinesReady") && len(machines) > 0:
			// Each Machine has been judged by its own, younger times.
		case len(machines) == 0 && !v.management.Of(snapshot.KindMachine).Collected && inProgress(c):
			// Without Machines, a long rollout cannot be told from a stalled one.
		case rank(c) != rankNone:
			return "is not ready", c, true
		case c.Status == "True" && inProgress(c):
			return "makes no progress", c, true
		}
	}
	return "", snapshot.Condition{}, false
}

func inProgress(c snapshot.Condition) bool {
	return slices.ContainsFunc([]string{"Rolling", "Scaling", "Upgrad", "Remediating"}, func(word string) bool { return strings.Contains(c.Reason, word) })
}
