package diagnose

import (
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// surveyClusters finds the faults that no Machine shows.
func (v *survey) surveyClusters() {
	m := &v.site.Management
	var groups []link
	for _, group := range slices.Concat(m.MachineDeployments.Items, m.MachineSets.Items) {
		groups = append(groups, linkOf(group.Meta))
	}
	for _, plane := range m.ControlPlanes.Items {
		groups = append(groups, linkOf(plane.Meta))
	}
	var infrastructure []link
	for _, object := range m.VSphereClusters.Items {
		if object.Reconciled() || object.Owner(snapshot.KindCluster) != "" {
			infrastructure = append(infrastructure, infrastructureLink(object))
		}
	}
	groupsOf, infrastructureOf := byCluster(groups), byCluster(infrastructure)
	for _, cluster := range m.Clusters.Items {
		v.surveyCluster(cluster, groupsOf[cluster.Key()], infrastructureOf[cluster.Key()])
	}

	deleting := map[string]bool{}
	for _, machine := range m.Machines.Items {
		deleting[machine.ClusterKey()] = deleting[machine.ClusterKey()] || machine.Deleting()
	}
	for _, l := range slices.Concat(groups, infrastructure) {
		_, hasCluster := m.Clusters.Get(l.Namespace, strings.TrimPrefix(l.ClusterKey(), l.Namespace+"/"))
		if !deleting[l.ClusterKey()] {
			v.reportDeleting(l.ClusterKey(), l)
		}
		if !hasCluster && !v.troubled[l.ClusterKey()] && len(v.machines[l.ClusterKey()]) == 0 && l.problem != "" && v.lasted(l.since, progressLimit) {
			v.report(l.ClusterKey(), "is not ready", l.since, l)
		}
	}
	for _, owner := range m.TanzuClusters.Items {
		if _, hasCluster := m.Clusters.Get(owner.Namespace, owner.Name); !hasCluster {
			v.reportDeleting(owner.Key(), linkOf(owner.Meta))
		}
	}
}

func (v *survey) surveyCluster(cluster snapshot.Cluster, groups, infrastructure []link) {
	key, head := cluster.Key(), linkOf(cluster.Meta)
	machines := v.machines[key]
	paused, _ := cluster.Condition("Paused", "True")
	switch failure, failed := v.infrastructureFailure(cluster, infrastructure); {
	case cluster.Paused:
		if paused.Since.IsZero() || v.lasted(paused.Since, failureLimit) {
			v.report(key, "is paused", paused.Since, link{Meta: cluster.Meta, problem: "is paused, so no controller acts on it or on its Machines"})
		}
	case cluster.Deleting():
		if !slices.ContainsFunc(machines, snapshot.Machine.Deleting) && v.lasted(cluster.Deleted, deletionLimit) {
			v.report(key, "is still deleting", cluster.Deleted, slices.Concat([]link{head}, groups, infrastructure)...)
		}
	case failed:
		v.report(key, "has failing infrastructure", failure.since, head, failure)
	case v.troubled[key]:
	default:
		if state, c, stalled := v.stalled(cluster, machines); stalled {
			if head.problem == "" {
				head.problem = describe(c)
			}
			groups = slices.DeleteFunc(slices.Clone(groups), func(l link) bool { return l.problem == "" })
			v.report(key, state, c.Since, slices.Concat([]link{head}, groups[:min(len(groups), 1)])...)
		}
	}
}

// infrastructureFailure takes an error at once. In a lone manifest it is often the newest time in the evidence.
func (v *survey) infrastructureFailure(cluster snapshot.Cluster, infrastructure []link) (link, bool) {
	c, failing := cluster.Condition("InfrastructureReady", "False")
	failing = failing && (c.Severity == "Error" || v.lasted(c.Since, joinLimit))
	for _, l := range infrastructure {
		if l.problem != "" && (failing || v.lasted(l.since, joinLimit)) {
			return l, true
		}
	}
	return link{Meta: cluster.Meta, problem: describe(c), since: c.Since}, failing
}

// stalled returns a condition that has been bad for long, during which no new Machine has got a Node.
func (v *survey) stalled(cluster snapshot.Cluster, machines []snapshot.Machine) (string, snapshot.Condition, bool) {
	var progress time.Time
	var atWork bool
	for _, machine := range machines {
		if machine.Node != "" {
			progress = latest(progress, machine.Created)
		}
		atWork = atWork || machine.Node == "" || machine.Deleting()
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
		case len(machines) == 0 && !v.site.Management.Machines.Collected && inProgress(c):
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
