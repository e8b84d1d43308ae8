package machinedeployment

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinedeployment/mdutil"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/engine"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/status"
)

// Start registers the controller.
func Start(env *component.Env) {
	reconciler := status.Batched(env, func(ctx context.Context, deployment *clusterv1.MachineDeployment) (reconcile.Result, error) {
		p := &pass{env: env, deployment: deployment, mark: status.Of(env, deployment), log: logr.FromContextOrDiscard(ctx)}
		if err := p.run(ctx); err != nil {
			return reconcile.Result{}, err
		}
		return reconcile.Result{RequeueAfter: status.Sooner(p.recount, objects.UntilRollout(env, deployment.Spec.Rollout.After))}, nil
	}, func(deployment *clusterv1.MachineDeployment) bool {
		s := deployment.Status
		return status.Reached(deployment.Spec.Replicas, s.Replicas, s.AvailableReplicas, s.UpToDateReplicas)
	})
	c := env.ControllerWith("machinedeployment", reconciler, engine.QueueOptions{MinInterval: 5 * time.Second}).
		For(&clusterv1.MachineDeployment{}).
		Owns(&clusterv1.MachineSet{}, "MachineDeployment")
	if env.Chooses(uncachedSet, "defer") {
		c.SeesOwnWrites(&clusterv1.MachineSet{})
	}
	objects.Watch(env, c, objects.Siblings(env.Client, &clusterv1.MachineDeployment{}), &clusterv1.Cluster{})
	component.Watch(c, env.Client, func(machine *clusterv1.Machine) []client.ObjectKey {
		if name, ok := machine.Labels[clusterv1.MachineDeploymentNameLabel]; ok {
			return []client.ObjectKey{{Namespace: machine.Namespace, Name: name}}
		}
		return nil
	})
}

// pass is one reconcile of one MachineDeployment.
type pass struct {
	env        *component.Env
	log        logr.Logger
	deployment *clusterv1.MachineDeployment
	mark       status.Writer
	// sets are oldest first.
	sets     []*clusterv1.MachineSet
	machines []*clusterv1.Machine
	// sizes has an entry for each set, by name.
	sizes   map[string]*size
	recount time.Duration
}

func (p *pass) run(ctx context.Context) error {
	c, deployment := p.env.Client, p.deployment
	if !objects.Hold(deployment, clusterv1.MachineDeploymentFinalizer) {
		return nil
	}
	cluster, err := objects.Cluster(c, deployment, deployment.Spec.ClusterName)
	if err != nil || p.mark.Paused(cluster) {
		return err
	}
	p.survey()
	defer p.report()
	if objects.Deleting(deployment) {
		if gone, err := objects.Delete(ctx, c, p.sets...); !gone {
			return err
		}
		return objects.Release(ctx, c, deployment, clusterv1.MachineDeploymentFinalizer)
	}
	objects.AddOwner(deployment, objects.Reference(c, cluster))
	spec := deployment.Spec.Template.Spec
	if err := objects.OwnTemplates(ctx, c, cluster, spec.InfrastructureRef, spec.Bootstrap.ConfigRef); err != nil {
		return err
	}
	if ptr.Deref(deployment.Spec.Paused, false) {
		return nil
	}
	if strategy := deployment.Spec.Rollout.Strategy.Type; strategy != clusterv1.RollingUpdateMachineDeploymentStrategyType {
		return reconcile.TerminalError(fmt.Errorf("the %s strategy is not modelled", strategy))
	}
	return p.rollOut(ctx)
}

func (p *pass) survey() {
	p.sets, p.sizes = objects.ControlledBy[clusterv1.MachineSet](p.env.Client, p.deployment), map[string]*size{}
	slices.SortFunc(p.sets, objects.OlderFirst)
	for _, set := range p.sets {
		machines := objects.ControlledBy[clusterv1.Machine](p.env.Client, set)
		objects.JudgeUpToDate(p.env, machines, set, p.deployment)
		counts := status.Count(p.env, machines)
		p.sizes[set.Name] = &size{wanted: ptr.Deref(set.Spec.Replicas, 0), existing: counts.Replicas, available: counts.Available}
		p.machines = append(p.machines, machines...)
	}
}

func (p *pass) limits() limits {
	replicas := *p.deployment.Spec.Replicas // The webhook has defaulted it.
	return limits{replicas: replicas, maxTotal: replicas + mdutil.MaxSurge(*p.deployment), minAvailable: replicas - mdutil.MaxUnavailable(*p.deployment)}
}
