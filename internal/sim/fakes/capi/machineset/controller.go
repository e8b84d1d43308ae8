package machineset

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	legacy "sigs.k8s.io/cluster-api/util/conditions/deprecated/v1beta1"
	"sigs.k8s.io/cluster-api/util/labels/format"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/engine"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/status"
)

// resync is the manager's sync period, at which upstream repeats what it is waiting for.
const resync = 10 * time.Minute

// Start registers the controller.
func Start(env *component.Env) {
	reconciler := status.Batched(env, func(ctx context.Context, set *clusterv1.MachineSet) (reconcile.Result, error) {
		p := &pass{env: env, set: set, mark: status.Of(env, set), log: logr.FromContextOrDiscard(ctx)}
		if err := p.run(ctx); err != nil {
			return reconcile.Result{}, err
		}
		return reconcile.Result{RequeueAfter: p.requeue}, nil
	}, func(set *clusterv1.MachineSet) bool {
		return status.Reached(set.Spec.Replicas, set.Status.Replicas, set.Status.AvailableReplicas)
	})
	c := env.ControllerWith("machineset", reconciler, engine.QueueOptions{MinInterval: 3 * time.Second}).
		For(&clusterv1.MachineSet{}).
		Owns(&clusterv1.Machine{}, "MachineSet")
	if env.Chooses("uncached-machine", "defer") {
		c.SeesOwnWrites(&clusterv1.Machine{})
	}
	objects.Watch(env, c, objects.Siblings(env.Client, &clusterv1.MachineSet{}),
		&clusterv1.Cluster{}, &clusterv1.MachineDeployment{}, &controlplanev1.KubeadmControlPlane{})
}

// pass is one reconcile of one MachineSet.
type pass struct {
	env      *component.Env
	log      logr.Logger
	set      *clusterv1.MachineSet
	mark     status.Writer
	cluster  *clusterv1.Cluster
	machines []*clusterv1.Machine
	// obstacles are what keeps the set from scaling.
	obstacles []string
	requeue   time.Duration
}

func (p *pass) run(ctx context.Context) (err error) {
	if !objects.Hold(p.set, clusterv1.MachineSetFinalizer) {
		return nil
	}
	if p.cluster, err = objects.Cluster(p.env.Client, p.set, p.set.Spec.ClusterName); err != nil {
		return err
	}
	if p.mark.Paused(p.cluster) {
		return nil
	}
	p.findMachines()
	defer p.report()
	if objects.Deleting(p.set) {
		if gone, err := objects.Delete(ctx, p.env.Client, p.machines...); !gone {
			return err
		}
		return objects.Release(ctx, p.env.Client, p.set, clusterv1.MachineSetFinalizer)
	}
	if metav1.GetControllerOf(p.set) == nil {
		objects.AddOwner(p.set, objects.Reference(p.env.Client, p.cluster))
	}
	if p.env.Chooses("missing-template", "stop") {
		spec := p.set.Spec.Template.Spec
		if err := objects.OwnTemplates(ctx, p.env.Client, p.cluster, spec.InfrastructureRef, spec.Bootstrap.ConfigRef); err != nil {
			return err
		}
	}
	return errors.Join(p.propagate(ctx), p.remediate(ctx), p.removeOrphanedParts(ctx), p.scale(ctx))
}

func (p *pass) findMachines() {
	p.machines = objects.ControlledBy[clusterv1.Machine](p.env.Client, p.set)
}

func (p *pass) desired() int32 { return ptr.Deref(p.set.Spec.Replicas, 0) }

// template is the set's own, with the labels that lead back to its owners.
func (p *pass) template() clusterv1.MachineTemplateSpec {
	template := *p.set.Spec.Template.DeepCopy()
	template.Spec.ClusterName = p.cluster.Name
	template.Labels = objects.Merged(template.Labels, map[string]string{
		clusterv1.ClusterNameLabel:    p.cluster.Name,
		clusterv1.MachineSetNameLabel: format.MustFormatValue(p.set.Name),
	})
	if deployment, ok := p.set.Labels[clusterv1.MachineDeploymentNameLabel]; ok {
		template.Labels[clusterv1.MachineDeploymentNameLabel] = deployment
	}
	return template
}

func (p *pass) propagate(ctx context.Context) error {
	if p.env.Before("v1.4.0") {
		return nil
	}
	template := p.template()
	for _, machine := range p.machines {
		if objects.Deleting(machine) && p.env.Chooses("deleting-machine-timeouts", "skip") {
			continue
		}
		objects.Propagate(machine, template)
		if err := p.env.Client.Save(ctx, machine); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) report() {
	p.findMachines()
	if deployment := objects.Owner[clusterv1.MachineDeployment](p.env.Client, p.set); deployment != nil {
		objects.JudgeUpToDate(p.env, p.machines, p.set, deployment)
	}
	counts, s := status.Count(p.env, p.machines), &p.set.Status
	s.Replicas, s.ReadyReplicas, s.AvailableReplicas, s.UpToDateReplicas = &counts.Replicas, &counts.Ready, &counts.Available, &counts.UpToDate
	s.Versions, s.Selector, s.ObservedGeneration = counts.Versions, metav1.FormatLabelSelector(&p.set.Spec.Selector), p.set.Generation
	p.requeue = status.Sooner(p.requeue, counts.Recount)

	p.mark.Machines(p.machines, p.desired(), p.obstacles)
	p.mark.DeletingMachines(p.machines)
	switch {
	case counts.Replicas < p.desired():
		p.markResizing(clusterv1.ScalingUpV1Beta1Reason, "up", counts.Replicas)
	case counts.Replicas > p.desired():
		p.markResizing(clusterv1.ScalingDownV1Beta1Reason, "down", counts.Replicas)
	case counts.Ready == counts.Replicas:
		p.mark.LegacyTrue(clusterv1.ResizedV1Beta1Condition)
	}
	if len(p.obstacles) == 0 {
		p.mark.LegacyTrue(clusterv1.MachinesCreatedV1Beta1Condition)
	} else {
		p.mark.LegacyFalse(clusterv1.MachinesCreatedV1Beta1Condition, clusterv1.MachineCreationFailedV1Beta1Reason, clusterv1.ConditionSeverityError, strings.Join(p.obstacles, "; "))
	}
	p.mark.LegacyMachinesReady(p.machines)
	p.mark.LegacyReady(legacy.WithConditions(clusterv1.MachinesCreatedV1Beta1Condition, clusterv1.ResizedV1Beta1Condition, clusterv1.MachinesReadyV1Beta1Condition))
	deprecated := s.Deprecated.V1Beta1
	deprecated.FullyLabeledReplicas, deprecated.ReadyReplicas, deprecated.AvailableReplicas = counts.Replicas, counts.Ready, counts.Available
}

func (p *pass) markResizing(reason, direction string, actual int32) {
	p.mark.LegacyFalse(clusterv1.ResizedV1Beta1Condition, reason, clusterv1.ConditionSeverityWarning,
		fmt.Sprintf("Scaling %s MachineSet to %d replicas (actual %d)", direction, p.desired(), actual))
}
