package fix

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/vrepro/vrepro/tools/internal/action"
	"github.com/vrepro/vrepro/tools/internal/diagnose"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

const (
	// healthCheckNote is on the Cluster while the fix is unfinished. It holds the health check's original setting.
	healthCheckNote = "vrepro.io/dual-mounts-health-check"

	unset = "unset"
)

func planRemoveMounts(s *snapshot.Snapshot, options Options) (*Plan, error) {
	m := &s.Management
	c, err := choose(diagnose.DualMounts(s), options.Cluster, unfinishedMounts(m)...)
	if err != nil {
		return nil, err
	}
	plane := c.Targets[0]
	cluster, ok := m.Clusters.Find(func(cluster snapshot.Cluster) bool { return cluster.Key() == c.Cluster })
	if !ok {
		return nil, fmt.Errorf("the evidence has no Cluster for %s", plane)
	}
	check, err := readHealthCheck(m, cluster)
	if err != nil {
		return nil, err
	}

	plan := newPlan(c.Cluster)
	plan.warn("The rollout goes on once the mounts are gone, and replaces every outdated node of the cluster.")
	paused := check.current == "false"
	if len(plane.Mounts) > 0 {
		paused = plan.addPause(cluster, check) || paused
		mounts := []string{"spec", "kubeadmConfigSpec", "mounts"}
		plan.add(action.Backup{Object: plane.Ref}, "Back up %s", plane)
		plan.add(action.Remove{Object: plane.Ref, If: []action.Field{{Path: mounts, Value: plane.Mounts}}, Paths: [][]string{mounts}},
			"Remove the mounts from %s", plane)
	}
	if paused && check.original != "false" {
		plan.add(restoreHealthCheck(cluster, check.original), "Set the control plane's health check back to %s", check.original)
	}
	plan.addReplace(m, plane, check.active)
	plan.add(action.Sequence{
		action.Verify{
			Kinds: []snapshot.Kind{
				snapshot.KindControlPlane, snapshot.KindMachineDeployment, snapshot.KindMachineSet, snapshot.KindMachine,
			},
			Namespace: cluster.Namespace,
			Timeout:   3 * time.Hour,
			Pending:   func(m *snapshot.Kube) string { return stillUpgrading(m, cluster, plane.Name) },
		},
		action.Merge{Object: cluster.Ref, Fields: []action.Field{action.Annotation(healthCheckNote, nil)}},
	}, "Wait until the control plane and the workers are upgraded, then remove this fix's annotation")
	return plan, nil
}

func unfinishedMounts(m *snapshot.Kube) []diagnose.Case[snapshot.ControlPlane] {
	var cases []diagnose.Case[snapshot.ControlPlane]
	for _, cluster := range m.Clusters.Where(func(c snapshot.Cluster) bool { return c.Annotated(healthCheckNote) }) {
		if planes := m.ControlPlanes.InCluster(cluster.Key()); len(planes) > 0 {
			cases = append(cases, diagnose.Case[snapshot.ControlPlane]{Finding: diagnose.Finding{Cluster: cluster.Key()}, Targets: planes})
		}
	}
	return cases
}

// healthCheck is the state of the control plane's health check. A setting is "true", "false" or unset.
type healthCheck struct {
	original, current string
	// active means that a health check runs under the original setting.
	active bool
}

func readHealthCheck(m *snapshot.Kube, cluster snapshot.Cluster) (healthCheck, error) {
	check := healthCheck{current: unset}
	if value := cluster.HealthCheck.Value; value != nil {
		check.current = strconv.FormatBool(*value)
	}
	check.original = cmp.Or(cluster.Annotations[healthCheckNote], check.current)
	switch check.original {
	case "true":
		check.active = true
	case "false":
	case unset:
		// The ClusterClass decides. An earlier run turned the check off only if it was running.
		_, exists := m.HealthChecks.Find(func(h snapshot.HealthCheck) bool { return h.ControlPlane && h.Cluster == cluster.Key() })
		check.active = exists || check.current == "false"
	default:
		return check, fmt.Errorf("annotation %s of %s is %q, and must be true, false or %s", healthCheckNote, cluster, check.original, unset)
	}
	return check, nil
}

// addPause notes the original setting in the write that changes it, so that no interruption can lose it.
// It reports whether the step turns the health check off.
func (p *Plan) addPause(cluster snapshot.Cluster, check healthCheck) bool {
	note := action.Merge{Object: cluster.Ref, Fields: []action.Field{action.Annotation(healthCheckNote, check.original)}}
	// Only a topology has the switch.
	if check.active && check.current != "false" && cluster.KubernetesVersion != "" {
		note.Fields = append(note.Fields, action.Field{Path: cluster.HealthCheck.Path, Value: false})
		p.warn("The control plane's health check is off for a part of this fix. If the fix stops there, run it again to restore the setting.")
		p.add(note, "Turn the control plane's health check off, and note on %s that it was %s", cluster, check.original)
		return true
	}
	if !cluster.Annotated(healthCheckNote) {
		p.add(note, "Note on %s that this fix has begun", cluster)
	}
	return false
}

func restoreHealthCheck(cluster snapshot.Cluster, original string) action.Action {
	path := cluster.HealthCheck.Path
	if original != unset {
		return action.Merge{Object: cluster.Ref, Fields: []action.Field{{Path: path, Value: true}}}
	}
	depth := len(path) - cluster.HealthCheck.EmptyParents
	expected := action.Field{Path: path[:depth], Value: false}
	if depth < len(path) {
		expected.Value = action.Nest(action.Field{Path: path[depth:], Value: false})
	}
	return action.Remove{Object: cluster.Ref, If: []action.Field{expected}, Paths: [][]string{expected.Path}}
}

func (p *Plan) addReplace(m *snapshot.Kube, plane snapshot.ControlPlane, healthChecked bool) {
	replace := action.Replace{
		Choose: func(m *snapshot.Kube) []snapshot.Machine { return diagnose.DoomedMachines(m, plane) },
		Delete: !healthChecked,
	}
	for _, machine := range replace.Choose(m) {
		replace.Planned = append(replace.Planned, machine.Ref)
	}
	switch {
	case len(replace.Planned) == 0 && len(plane.Mounts) == 0:
	case healthChecked:
		p.add(replace, "Have the health check replace the control plane Machine that cannot join")
	default:
		p.add(replace, "Delete the control plane Machine that cannot join, since no health check would replace it")
	}
}

func stillUpgrading(m *snapshot.Kube, cluster snapshot.Cluster, planeName string) string {
	plane, ok := m.ControlPlanes.Get(cluster.Namespace, planeName)
	if !ok || !plane.RollingSince.IsZero() {
		return "the control plane has not finished its rollout"
	}
	machines := m.Machines.InCluster(cluster.Key())
	for _, machine := range machines {
		// Without a topology, nothing upgrades the workers.
		version := cluster.KubernetesVersion
		if machine.ControlPlane {
			version = cmp.Or(version, plane.KubernetesVersion)
		}
		switch {
		case machine.Deleting() || version != "" && machine.KubernetesVersion != version:
			return machine.String() + " has yet to be replaced"
		case machine.Node == "":
			return machine.String() + " has no Node"
		}
	}
	if members := slices.DeleteFunc(machines, func(machine snapshot.Machine) bool { return !machine.ControlPlane }); len(members) != plane.Replicas {
		return fmt.Sprintf("%s has %d of %d Machines", plane, len(members), plane.Replicas)
	}
	for _, deployment := range m.MachineDeployments.InCluster(cluster.Key()) {
		if pending := rollingOut(m, deployment); pending != "" {
			return pending
		}
	}
	return ""
}
