package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

const (
	// joinLimit is far above the few minutes in which a healthy Machine gets a Node.
	joinLimit = 20 * time.Minute

	remediationInProgress = "controlplane.cluster.x-k8s.io/remediation-in-progress"
	remediationFor        = "controlplane.cluster.x-k8s.io/remediation-for"

	mountsCause = "The KubeadmControlPlane still has cloud-init mounts, although machineadm now sets up the same volumes. " +
		"On a new node machineadm cannot enable the mount unit that cloud-init generated, so the node never joins and the rollout cannot go on."
)

// DualMounts looks for a control plane whose new Machines cannot join because their volumes are mounted twice.
func DualMounts(s *snapshot.Snapshot) Diagnosis[snapshot.ControlPlane] {
	var d Diagnosis[snapshot.ControlPlane]
	m := &s.Management
	missing := needKind(m, snapshot.KindControlPlane, m.ControlPlanes)
	machines := byCluster(m.Machines.Items)
	var clusters, tooEarly []string
	for _, plane := range m.ControlPlanes.Items {
		clusters = append(clusters, plane.ClusterKey())
		risk := Risk{Cluster: plane.ClusterKey(), Objects: []string{plane.String()}}
		switch {
		case len(plane.Mounts) == 0:
		case plane.RunsMachineadm:
			joined := allJoined(s, plane, machines[plane.ClusterKey()])
			if finding, stalled := mountsFinding(s, plane, machines[plane.ClusterKey()]); stalled && !joined {
				d.add(finding, plane)
				continue
			}
			missing = append(missing, needKind(m, snapshot.KindMachine, m.Machines)...)
			if len(nodeless(machines[plane.ClusterKey()])) > 0 && !joined {
				tooEarly = append(tooEarly, plane.ClusterKey())
			}
			risk.Summary = "The control plane has both mounts and machineadm. A Machine made from it will not join."
			d.Risks = append(d.Risks, risk)
		case plane.FromTopology && len(plane.MountsUpdaters) > 0:
			risk.Summary = fmt.Sprintf("Field manager %s co-owns the control plane's mounts, so they will stay when a ClusterClass "+
				"that uses machineadm drops them, and that upgrade will stall.", strings.Join(plane.MountsUpdaters, ", "))
			d.Risks = append(d.Risks, risk)
		}
	}
	d.settle(missing, "No control plane has both mounts and machineadm with a Machine that cannot join."+checked(clusters))
	d.tooEarly(s, tooEarly, "A control plane has both mounts and machineadm, but its new Machine is too young to judge.", joinLimit)
	return d.finished()
}

func mountsFinding(s *snapshot.Snapshot, plane snapshot.ControlPlane, machines []snapshot.Machine) (Finding, bool) {
	m := &s.Management
	finding := Finding{Verdict: Found, Cluster: plane.ClusterKey(), Summary: mountsCause, Objects: []string{plane.String()}}
	finding.quote(plane.Meta, "has mounts %v, and preKubeadmCommands that run machineadm", plane.Mounts)
	if len(plane.MountsUpdaters) > 0 {
		finding.quote(plane.Meta, "mounts is owned by field manager %s through an Update", strings.Join(plane.MountsUpdaters, ", "))
	}
	if finding.Missing = needKind(m, snapshot.KindMachine, m.Machines); len(finding.Missing) > 0 {
		finding.Verdict = Suspected
		finding.Summary = "The control plane has both mounts and machineadm, and its rollout does not end. Its Machines would show whether a new one fails to join."
	}

	// A health check keeps recreating the Machine, so a young one does not mean a young problem.
	stalled := plane.Annotated(remediationInProgress)
	if stalled {
		finding.quote(plane.Meta, "is replacing an unhealthy Machine")
	}
	if rolloutStalled(s, plane, machines) {
		stalled = true
		finding.quote(plane.Meta, "has been rolling out for %s", span(s.Now.Sub(plane.RollingSince)))
	}
	for _, machine := range nodeless(machines) {
		age, replacement := s.Now.Sub(machine.Created), machine.Annotated(remediationFor)
		stalled = stalled || age >= joinLimit || replacement
		finding.Objects = append(finding.Objects, machine.String())
		finding.quote(machine.Meta, "has no Node after %s", span(age))
		if replacement {
			finding.quote(machine.Meta, "replaces a Machine that was remediated")
		}
	}
	return finding, stalled
}

// allJoined reports that the Machines which wait for a Node each have one of their name. Their bootstrap ran to its
// end, so something other than the mounts holds them up, such as the cloud provider.
func allJoined(s *snapshot.Snapshot, plane snapshot.ControlPlane, machines []snapshot.Machine) bool {
	waiting, nodes := nodeless(machines), s.Workload(plane.ClusterKey()).Nodes
	return len(waiting) > 0 && !slices.ContainsFunc(waiting, func(machine snapshot.Machine) bool {
		_, joined := nodes.Get("", machine.Name)
		return !joined
	})
}

// rolloutStalled reports a long rollout in which no new Machine has joined.
func rolloutStalled(s *snapshot.Snapshot, plane snapshot.ControlPlane, machines []snapshot.Machine) bool {
	if plane.RollingSince.IsZero() || s.Now.Sub(plane.RollingSince) < joinLimit {
		return false
	}
	return !slices.ContainsFunc(machines, func(machine snapshot.Machine) bool {
		return machine.ControlPlane && machine.Node != "" && !machine.Created.Before(plane.RollingSince)
	})
}

// nodeless returns the control plane Machines that have no Node.
func nodeless(machines []snapshot.Machine) []snapshot.Machine {
	return snapshot.List[snapshot.Machine]{Items: machines}.Where(func(machine snapshot.Machine) bool {
		return machine.ControlPlane && machine.Node == ""
	})
}

// DoomedMachines are the control plane's Machines that have no Node and were bootstrapped with mounts.
// One that was made after the mounts were removed is merely still starting.
func DoomedMachines(m *snapshot.Kube, plane snapshot.ControlPlane) []snapshot.Machine {
	return slices.DeleteFunc(nodeless(m.Machines.InCluster(plane.ClusterKey())), func(machine snapshot.Machine) bool {
		config, known := m.Configs.Get(machine.Namespace, machine.Config)
		return machine.Deleting() || known && !config.HasMounts
	})
}
