package controlplane

import (
	"context"
	"fmt"
	"slices"
	"strings"

	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
)

// members is empty if etcd does not answer, which it does through the API server.
func (p *pass) members() []component.EtcdMember {
	if p.workload == nil || p.workload.Endpoint.Outage() != nil || !p.workload.Etcd.HasQuorum() {
		return nil
	}
	return p.workload.Etcd.Members()
}

func (p *pass) memberOn(machine *clusterv1.Machine) (member component.EtcdMember, found bool) {
	for _, member := range p.members() {
		if member.Name == machine.Status.NodeRef.Name {
			return member, true
		}
	}
	return member, false
}

// hostOf returns nil for a member that has no Machine.
func (p *pass) hostOf(member component.EtcdMember) *clusterv1.Machine {
	for _, machine := range p.machines {
		if machine.Status.NodeRef.Name == member.Name {
			return machine
		}
	}
	return nil
}

// unmatched names the members that have no Machine, which includes that of a Machine whose Node is not linked yet.
func (p *pass) unmatched() (names []string) {
	for _, member := range p.members() {
		if p.hostOf(member) == nil {
			names = append(names, member.Name)
		}
	}
	slices.Sort(names)
	return names
}

func (p *pass) provisioning() machines {
	return p.machines.where(func(m *clusterv1.Machine) bool { return !hasNode(m) })
}

// quorumSurvives projects the member list after a removal, or after the addition of a member that then fails.
func (p *pass) quorumSurvives(removed string, add bool) bool {
	var voting, good int
	for _, member := range p.members() {
		if member.Name == removed {
			continue
		}
		voting++
		// With no Machine to report on it, older releases take a member to be dead, and the newest to be well.
		if host := p.hostOf(member); host == nil && !p.env.Before("v1.14.2") || host != nil && conditions.IsTrue(host, etcdMember) {
			good++
		}
	}
	if add {
		if voting++; voting <= 2 {
			good++
		}
	}
	return len(p.members()) > 0 && good > voting/2
}

// removeUnmatched removes one member that has no Machine. It holds back while any Machine has no Node, because the
// member could be that Machine's.
func (p *pass) removeUnmatched() (acted bool, err error) {
	unmatched, old := p.unmatched(), p.env.Before("v1.14.2")
	if len(unmatched) == 0 || len(p.machines) == 0 || p.env.Chooses(unmatchedMember, "keep") {
		return false, nil
	}
	if waiting := p.provisioning(); len(waiting) > 0 && p.env.Chooses(unmatchedMember, "wait-for-nodes") {
		if !old {
			p.log.Info(fmt.Sprintf("Etcd members %s without corresponding Machines, potential match with machines with newly provisioned nodes %s",
				strings.Join(unmatched, ", "), waiting.names()))
		}
		return false, nil
	}
	name := unmatched[0]
	if !old && !p.quorumSurvives(name, false) {
		return false, fmt.Errorf("etcd member %s does not have a corresponding Machine, it must be removed from the cluster but this operation can lead to quorum loss", name)
	}
	if err := p.workload.Etcd.Remove(name); err != nil {
		return false, fmt.Errorf("failed to remove etcd member %s: %w", name, err)
	}
	if old {
		p.log.Info("Etcd members without nodes removed from the cluster", "members", []string{name})
	} else {
		p.log.Info("Etcd member without a corresponding Machine removed from the cluster", "member", name)
	}
	return true, nil
}

func (p *pass) removeMemberOf(machine *clusterv1.Machine) error {
	if member, found := p.memberOn(machine); found {
		if err := p.workload.Etcd.Remove(member.Name); err != nil {
			return fmt.Errorf("failed to remove etcd member for Machine %s: %w", machine.Name, err)
		}
	}
	return nil
}

// deleteMachine leaves the member to the pre-terminate hook, in the releases that have one.
func (p *pass) deleteMachine(ctx context.Context, machine *clusterv1.Machine) error {
	if p.env.Chooses(memberRemoval, "before-deleting") {
		if err := p.removeMemberOf(machine); err != nil {
			return err
		}
	}
	_, err := objects.Delete(ctx, p.env.Client, machine)
	return err
}

// finishDeletion removes the member of the Machine that was deleted first, once only this controller's hook holds it.
func (p *pass) finishDeletion(ctx context.Context) error {
	deleting := p.machines.where(objects.Deleting)
	if len(deleting) == 0 {
		return nil
	}
	machine := slices.MinFunc(deleting, func(a, b *clusterv1.Machine) int { return a.DeletionTimestamp.Compare(b.DeletionTimestamp.Time) })
	hooks := objects.Hooks(machine, clusterv1.PreTerminateDeleteHookAnnotationPrefix)
	if !slices.Equal(hooks, []string{controlplanev1.PreTerminateHookCleanupAnnotation}) ||
		conditions.GetReason(machine, clusterv1.MachineDeletingCondition) != clusterv1.MachineDeletingWaitingForPreTerminateHookReason {
		return nil
	}
	switch others := p.machines.without(machine); {
	case len(others) == 0:
	case !others.any(componentsHealthy):
		p.log.Info(fmt.Sprintf("Cannot delete control plane Machine %s/%s when there are no control plane Machines with all Kubernetes control plane components in healthy state", machine.Namespace, machine.Name))
		return nil
	case hasNode(machine) && !p.quorumSurvives(machine.Status.NodeRef.Name, false):
		p.log.Info(fmt.Sprintf("Cannot delete control plane Machine %s/%s, the operation can lead to etcd quorum loss", machine.Namespace, machine.Name))
		return nil
	default:
		if err := p.removeMemberOf(machine); err != nil {
			return err
		}
	}
	delete(machine.Annotations, controlplanev1.PreTerminateHookCleanupAnnotation)
	return p.env.Client.Save(ctx, machine)
}
