package machineset

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/status"
)

func (p *pass) scale(ctx context.Context) error {
	if p.env.Chooses("deleting-machine", "replace") {
		p.machines = slices.DeleteFunc(p.machines, func(machine *clusterv1.Machine) bool { return objects.Deleting(machine) })
	}
	switch surplus := len(p.machines) - int(p.desired()); {
	case surplus < 0:
		return p.scaleUp(ctx, -surplus)
	case surplus > 0:
		return p.scaleDown(ctx, surplus)
	}
	return nil
}

// removeOrphanedParts is safe only for a controller whose cache has every Machine that it has created.
func (p *pass) removeOrphanedParts(ctx context.Context) error {
	if p.env.Before("v1.14.2") || p.env.Chooses("refused-machine", "leak") || p.env.Chooses("uncached-machine", "go-on") {
		return nil
	}
	_, err := objects.Delete(ctx, p.env.Client, objects.OrphanedParts(p.env.Client, p.set, p.machines)...)
	return err
}

func (p *pass) scaleUp(ctx context.Context, missing int) error {
	// Since v1.12 the value counts, and upstream's MachineDeployment controller writes "false".
	if value, set := p.set.Annotations[clusterv1.DisableMachineCreateAnnotation]; value == "true" || set && p.env.Before("v1.14.2") {
		return nil
	}
	if obstacle := p.preflight(); obstacle != "" {
		p.obstacles = append(p.obstacles, obstacle)
		return nil
	}
	for range missing {
		machine, err := objects.CreateMachine(ctx, p.env, p.set, p.template(), nil)
		if err != nil {
			p.obstacles = append(p.obstacles, "Machine creation failed, please check controller logs for errors")
			return err
		}
		p.log.Info("Machine created (scale up)", "Machine", machine.Name)
	}
	return nil
}

func (p *pass) scaleDown(ctx context.Context, surplus int) error {
	slices.SortFunc(p.machines, func(a, b *clusterv1.Machine) int {
		return cmp.Or(cmp.Compare(p.deletionRank(a), p.deletionRank(b)), p.byDeletionOrder(a, b))
	})
	for i, machine := range p.machines[:surplus] {
		p.logScaleDown(machine, fmt.Sprintf("%d of %d", i+1, surplus))
	}
	_, err := objects.Delete(ctx, p.env.Client, p.machines[:surplus]...)
	return err
}

func (p *pass) logScaleDown(machine *clusterv1.Machine, place string) {
	log := p.log.WithValues("Machine", machine.Name)
	switch old, waiting := p.env.Before("v1.14.2"), objects.Deleting(machine); {
	case !old && !waiting:
		log.Info(fmt.Sprintf("Machine %s deleting (scale down, deleting %s)", client.ObjectKeyFromObject(machine), place))
	case !old:
		log.Info(fmt.Sprintf("Waiting for Machine to be deleted (scale down, deleting %s)", place))
		p.requeue = resync
	case !waiting:
		log.Info("Deleting machine " + place)
	case !p.env.Before("v1.3.0") && p.env.Before("v1.9.0"):
		log.Info(fmt.Sprintf("Waiting for machine %s to be deleted", place))
		p.requeue = resync
	}
}

// deletionRank is lowest for the Machines that go first, whatever the set's deletion order.
func (p *pass) deletionRank(machine *clusterv1.Machine) int {
	_, chosen := machine.Annotations[clusterv1.DeleteMachineAnnotation]
	unhealthy := !machine.Status.NodeRef.IsDefined() || conditions.IsFalse(machine, clusterv1.MachineNodeHealthyCondition) ||
		conditions.IsFalse(machine, clusterv1.MachineHealthCheckSucceededCondition)
	first := objects.Deleting(machine) || chosen && p.env.Chooses("scale-down-order", "equal")
	return slices.Index([]bool{first, chosen, unhealthy, true}, true)
}

func (p *pass) byDeletionOrder(a, b *clusterv1.Machine) int {
	switch p.set.Spec.Deletion.Order {
	case clusterv1.OldestMachineSetDeletionOrder:
		return objects.OlderFirst(a, b)
	case clusterv1.NewestMachineSetDeletionOrder:
		return objects.OlderFirst(b, a)
	}
	// Upstream's Random also goes by name, which has a random suffix.
	return cmp.Compare(a.Name, b.Name)
}

// remediate deletes the Machines that failed a health check. Scaling replaces each when it has gone.
func (p *pass) remediate(ctx context.Context) error {
	for _, machine := range p.machines {
		if !status.NeedsRemediation(machine) || objects.Deleting(machine) {
			continue
		}
		mark, obstacle := status.Of(p.env, machine), p.preflight()
		if obstacle != "" {
			mark.False(clusterv1.MachineOwnerRemediatedCondition, clusterv1.MachineSetMachineRemediationDeferredReason, obstacle)
		} else {
			mark.False(clusterv1.MachineOwnerRemediatedCondition, clusterv1.MachineSetMachineRemediationMachineDeletingReason, "Machine is deleting")
			mark.LegacyTrue(clusterv1.MachineOwnerRemediatedV1Beta1Condition)
		}
		if err := p.env.Client.Save(ctx, machine); err != nil {
			return err
		}
		if obstacle == "" {
			p.log.Info("Deleting unhealthy Machine", "Machine", machine.Name)
			if _, err := objects.Delete(ctx, p.env.Client, machine); err != nil {
				return err
			}
		}
	}
	return nil
}

// preflight says why no Machine may be created now, if that is so.
func (p *pass) preflight() string {
	const check = clusterv1.MachineSetPreflightCheckControlPlaneIsStable
	controlPlane := objects.ControlPlane(p.env.Client, p.cluster)
	if p.env.Chooses("preflight", "skip") || controlPlane == nil || p.skips(check) || p.skips(clusterv1.MachineSetPreflightCheckAll) {
		return ""
	}
	var state string
	switch pending, versions := objects.PendingVersion(p.env, p.cluster, controlPlane), controlPlane.Status.Versions; {
	case pending != "":
		state = "has a pending version upgrade to " + pending
	case len(versions) == 0:
		state = "is provisioning"
	case versions[0].Version != controlPlane.Spec.Version:
		state = "is upgrading"
	default:
		return ""
	}
	return fmt.Sprintf("KubeadmControlPlane %s %s (%q preflight check failed)", client.ObjectKeyFromObject(controlPlane), state, check)
}

func (p *pass) skips(check clusterv1.MachineSetPreflightCheck) bool {
	skipped := strings.Split(p.set.Annotations[clusterv1.MachineSetSkipPreflightChecksAnnotation], ",")
	return slices.ContainsFunc(skipped, func(name string) bool { return strings.TrimSpace(name) == string(check) })
}
