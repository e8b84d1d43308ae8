package fix

import (
	"cmp"
	"fmt"
	"strconv"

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
	plan.warn(noOtherCluster)
	paused := check.current == "false"
	if len(plane.Mounts) > 0 {
		paused = plan.addPause(cluster, check) || paused
		object, mounts := action.Of(plane.Meta), action.Path{"spec", "kubeadmConfigSpec", "mounts"}
		plan.add(action.Backup{Object: object, Path: mounts}, "Back up %s", plane)
		plan.add(action.Edit{Object: object, Changes: []action.Change{{Path: mounts, From: plane.Mounts}}}, "Remove the mounts from %s", plane)
	}
	if paused && check.original != "false" {
		plan.add(restoreHealthCheck(cluster, check.original), "Set the control plane's health check back to %s", check.original)
	}
	plan.addReplace(m, cluster, plane, check.active)
	plan.addAll(action.Sequence{
		action.AwaitUpgrade{ControlPlane: action.Of(plane.Meta), Cluster: cluster.Name, Version: cluster.KubernetesVersion},
		action.Edit{Object: action.Of(cluster.Meta), Note: &action.Note{Key: healthCheckNote}, Tidies: true},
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
	note := action.Edit{Object: action.Of(cluster.Meta), Note: &action.Note{Key: healthCheckNote, Value: check.original}}
	// Only a topology has the switch.
	if check.active && check.current != "false" && cluster.KubernetesVersion != "" {
		note.Changes = []action.Change{switchHealthCheck(cluster, check.current, "false")}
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
	return action.Edit{Object: action.Of(cluster.Meta), Changes: []action.Change{switchHealthCheck(cluster, "false", original)}, Tidies: true}
}

func switchHealthCheck(cluster snapshot.Cluster, from, to string) action.Change {
	values := map[string]any{"true": true, "false": false, unset: nil}
	return action.Change{Path: cluster.HealthCheck.Path, From: values[from], To: values[to], EmptyParents: cluster.HealthCheck.EmptyParents}
}

func (p *Plan) addReplace(m *snapshot.Kube, cluster snapshot.Cluster, plane snapshot.ControlPlane, healthChecked bool) {
	replace := action.Replace{ControlPlane: action.Of(plane.Meta), Cluster: cluster.Name, Delete: !healthChecked}
	for _, machine := range diagnose.DoomedMachines(m, plane) {
		replace.Planned = append(replace.Planned, action.Of(machine.Meta))
	}
	switch {
	case len(replace.Planned) == 0 && len(plane.Mounts) == 0:
	case healthChecked:
		p.add(replace, "Have the health check replace the control plane Machine that cannot join")
	default:
		p.add(replace, "Delete the control plane Machine that cannot join, since no health check would replace it")
	}
}
