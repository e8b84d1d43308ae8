package fix

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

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

	plan := newPlan(c.Finding)
	plan.warn("The rollout goes on once the mounts are gone, and replaces every outdated node of the cluster.")
	plan.warn(noOtherCluster)
	paused := check.current == "false"
	remove := action.RemoveMounts{ControlPlane: action.Of(plane.Meta), Seen: plane.Mounts}
	if remove.Points, _ = diagnose.DoubleMounts(m, plane); len(remove.Points) > 0 {
		if cluster.Volumes.Collected {
			remove.DeclaredBy = new(action.Of(cluster.Meta))
		}
		paused = plan.addPause(cluster, check) || paused
		plan.add(action.Backup{Object: remove.ControlPlane, Path: action.MountsPath()}, "Back up %s", plane)
		plan.add(remove, "Remove the mounts at %s from %s", strings.Join(remove.Points, ", "), plane)
		plane.Mounts = remove.Kept(plane.Mounts)
	}
	if paused && check.original != "false" {
		plan.add(restoreHealthCheck(cluster, check.original), "Set the control plane's health check back to %s", check.original)
	}
	plan.addReplace(m, cluster, plane, check.active || check.other)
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
			finding := diagnose.Finding{Cluster: cluster.Key(), Objects: []string{cluster.String(), planes[0].String()}}
			for _, machine := range action.Stuck(m, snapshot.ControlPlane{Meta: planes[0].Meta}) {
				finding.Objects = append(finding.Objects, machine.String())
			}
			cases = append(cases, diagnose.Case[snapshot.ControlPlane]{Finding: finding, Targets: planes})
		}
	}
	return cases
}

// healthCheck is the state of the control plane's health check. A setting is "true", "false" or unset.
type healthCheck struct {
	original, current string
	// active means that a health check runs under the original setting.
	active bool
	// other means that one runs although the setting is false, so that it is not the topology's.
	other bool
}

func readHealthCheck(m *snapshot.Kube, cluster snapshot.Cluster) (healthCheck, error) {
	check := healthCheck{current: unset}
	if value := cluster.HealthCheck.Value; value != nil {
		check.current = strconv.FormatBool(*value)
	}
	check.original = cmp.Or(cluster.Annotations[healthCheckNote], check.current)
	_, exists := m.ControlPlaneCheck(cluster.Key())
	switch check.original {
	case "true":
		check.active = true
	case "false":
		check.other = exists
	case unset:
		// The ClusterClass decides. An earlier run turned the check off only if it was running.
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
		p.warn("The control plane's health check is off for a part of this fix. It is put back if a step fails. If the process is killed there, run the fix again.")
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
	replace := action.Replace{ControlPlane: action.Of(plane.Meta), Cluster: cluster.Name, Planned: action.Stuck(m, plane), Delete: !healthChecked}
	if healthChecked {
		p.add(replace, "Have the health check replace the control plane Machine that cannot join")
	} else {
		p.add(replace, "Delete the control plane Machine that cannot join, since no health check would replace it")
	}
}
