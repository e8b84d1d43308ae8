package controlplane

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
)

func (p *pass) scaleUp(ctx context.Context) error {
	join := len(p.machines) > 0 || p.initialized()
	if join && !p.preflight(p.machines, p.mayReplaceAnyway()) {
		return nil
	}
	template := p.template()
	if p.env.Chooses(memberRemoval, "in-hook") {
		template.Annotations[controlplanev1.PreTerminateHookCleanupAnnotation] = ""
	}
	if remediation, ok := p.plane.Annotations[controlplanev1.RemediationInProgressAnnotation]; ok {
		template.Annotations[controlplanev1.RemediationForAnnotation] = remediation
	}
	machine, err := objects.CreateMachine(ctx, p.env, p.plane, template, p.configSpec(join))
	if err != nil {
		return err
	}
	delete(p.plane.Annotations, controlplanev1.RemediationInProgressAnnotation)
	p.log.Info(fmt.Sprintf("Machine %s created (scale up)", client.ObjectKeyFromObject(machine)), "desiredReplicas", p.desired(), "replicas", len(p.machines))
	p.judge(machine, nil)
	p.machines = append(p.machines, machine)
	return nil
}

// mayReplaceAnyway lets a remediation finish although other Machines are unhealthy, if quorum would survive a
// replacement that fails too.
func (p *pass) mayReplaceAnyway() bool {
	_, remediating := p.plane.Annotations[controlplanev1.RemediationInProgressAnnotation]
	return remediating && p.env.Chooses(secondFailure, "if-safe") && p.machines.any(componentsHealthy) && p.quorumSurvives("", true)
}

func (p *pass) scaleDown(ctx context.Context) error {
	machine := p.nextToDelete()
	if !p.preflight(p.machines.without(machine), false) {
		return nil
	}
	p.log.Info(fmt.Sprintf("Machine %s deleting (scale down)", client.ObjectKeyFromObject(machine)), "desiredReplicas", p.desired(), "replicas", len(p.machines))
	return p.deleteMachine(ctx, machine)
}

// nextToDelete returns the oldest Machine of the first group that has one. A Machine without a Node is not known
// to be failing, and so gets no priority.
func (p *pass) nextToDelete() *clusterv1.Machine {
	chosen := func(m *clusterv1.Machine) bool {
		return metav1.HasAnnotation(m.ObjectMeta, clusterv1.DeleteMachineAnnotation)
	}
	failing := func(m *clusterv1.Machine) bool {
		return slices.ContainsFunc(parts(), func(part string) bool { return conditions.IsFalse(m, part) })
	}
	outdated := p.outdated()
	return slices.Concat(outdated.where(chosen), p.machines.where(chosen), outdated.where(failing), outdated, p.machines)[0]
}

// preflight reports whether a Machine may be added or removed, given those that stay.
func (p *pass) preflight(staying machines, excuseUnhealthy bool) bool {
	unhealthy := staying.where(func(m *clusterv1.Machine) bool { return !healthy(m) })
	switch pending := objects.PendingVersion(p.env, p.cluster, p.plane); {
	case pending != "":
		p.obstacles = []string{fmt.Sprintf("waiting for a version upgrade to %s to be propagated", pending)}
	case p.machines.any(objects.Deleting):
		p.obstacles = []string{"waiting for a control plane Machine to complete deletion"}
		p.log.Info("Waiting for machines to be deleted")
	case len(unhealthy) > 0 && !excuseUnhealthy && p.env.Chooses(preflightChecks, "wait"):
		if unhealthy.any(func(m *clusterv1.Machine) bool { return !componentsHealthy(m) }) {
			p.obstacles = append(p.obstacles, "waiting for control plane components to become healthy")
		}
		if unhealthy.any(func(m *clusterv1.Machine) bool { return !conditions.IsTrue(m, etcdMember) }) {
			p.obstacles = append(p.obstacles, "waiting for etcd cluster to become healthy")
		}
		p.log.Info("Waiting for control plane to pass preflight checks", "failures", preflightFailure(unhealthy[0]))
	}
	return len(p.obstacles) == 0
}

func preflightFailure(machine *clusterv1.Machine) string {
	if !hasNode(machine) {
		return fmt.Sprintf("Machine %s does not have a corresponding Node yet (Machine.status.nodeRef not set)", machine.Name)
	}
	c := conditions.Get(machine, failures(machine)[0])
	return fmt.Sprintf("Machine %s reports %s condition is %s (%s)", machine.Name, c.Type, strings.ToLower(string(c.Status)), c.Message)
}
