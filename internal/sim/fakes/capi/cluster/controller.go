package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/engine"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/status"
)

// Start registers the controller.
func Start(env *component.Env) {
	reconciler := status.Batched(env, func(ctx context.Context, cluster *clusterv1.Cluster) (reconcile.Result, error) {
		return reconcile.Result{}, (&pass{env: env, cluster: cluster, mark: status.Of(env, cluster)}).run(ctx)
	}, headline)
	c := env.ControllerWith("cluster", reconciler, engine.QueueOptions{MinInterval: 10 * time.Second}).For(&clusterv1.Cluster{})
	objects.Watch(env, c, func(object client.Object) []client.ObjectKey { return []client.ObjectKey{objects.ClusterKey(object)} },
		&clusterv1.Machine{}, &clusterv1.MachineSet{}, &clusterv1.MachineDeployment{})
	objects.WatchConnections(env, c, &clusterv1.Cluster{}, objects.ProbeGrace)

	// Mapping by reference finds an object that is not owned yet.
	referrers := func(object client.Object) []client.ObjectKey {
		return objects.SelectKeys(env.Client, object.GetNamespace(), func(cluster *clusterv1.Cluster) bool {
			return cluster.Spec.InfrastructureRef.Name == object.GetName() || cluster.Spec.ControlPlaneRef.Name == object.GetName()
		})
	}
	objects.Watch(env, c, referrers, &controlplanev1.KubeadmControlPlane{})
	for _, kind := range objects.InfrastructureKinds("VSphereCluster") {
		c.WatchKind(env.Client, kind, referrers)
	}
}

// pass is one reconcile of one Cluster.
type pass struct {
	env     *component.Env
	cluster *clusterv1.Cluster
	mark    status.Writer

	// These two are nil if they do not exist.
	infrastructure *objects.Infrastructure
	controlPlane   *controlplanev1.KubeadmControlPlane

	deployments                   []*clusterv1.MachineDeployment
	sets                          []*clusterv1.MachineSet
	controlPlaneMachines, workers []*clusterv1.Machine
}

func (p *pass) run(ctx context.Context) (err error) {
	if !objects.Hold(p.cluster, clusterv1.ClusterFinalizer) {
		return nil
	}
	if annotations.IsPaused(p.cluster, p.cluster) {
		p.mark.Paused(p.cluster)
		return nil
	}
	if err := p.adopt(ctx); err != nil {
		return err
	}
	// The spec goes first, so that the status observes the generation that results.
	if p.infrastructure != nil && p.infrastructure.Status.Ready && !p.cluster.Spec.ControlPlaneEndpoint.IsValid() {
		p.cluster.Spec.ControlPlaneEndpoint = p.infrastructure.Spec.ControlPlaneEndpoint
	}
	if err := p.env.Client.Save(ctx, p.cluster); err != nil {
		return err
	}
	p.findDescendants()
	var stage status.Stage
	if objects.Deleting(p.cluster) {
		stage, err = p.delete(ctx)
	}
	p.report(stage)
	return err
}

func (p *pass) adopt(ctx context.Context) (err error) {
	c := p.env.Client
	controls := p.cluster.Spec.Topology.IsDefined() || p.env.Before("v1.14.2")
	if p.infrastructure, err = objects.FindInfrastructure(c, p.cluster.Namespace, p.cluster.Spec.InfrastructureRef); err != nil {
		return err
	}
	if p.infrastructure != nil {
		err = objects.Adopt(ctx, c, p.infrastructure.Object, p.cluster, controls)
	}
	if p.controlPlane = objects.ControlPlane(c, p.cluster); p.controlPlane != nil {
		err = errors.Join(err, objects.Adopt(ctx, c, p.controlPlane, p.cluster, controls))
	}
	return err
}

func (p *pass) findDescendants() {
	p.deployments = objects.InCluster[clusterv1.MachineDeployment](p.env.Client, p.cluster)
	p.sets = objects.InCluster[clusterv1.MachineSet](p.env.Client, p.cluster)
	for _, machine := range objects.InCluster[clusterv1.Machine](p.env.Client, p.cluster) {
		if util.IsControlPlaneMachine(machine) {
			p.controlPlaneMachines = append(p.controlPlaneMachines, machine)
		} else {
			p.workers = append(p.workers, machine)
		}
	}
}

// uncontrolled returns the objects that answer to the Cluster itself.
func uncontrolled[P client.Object](all []P) (direct []client.Object) {
	for _, object := range all {
		if metav1.GetControllerOf(object) == nil {
			direct = append(direct, object)
		}
	}
	return direct
}

func (p *pass) delete(ctx context.Context) (status.Stage, error) {
	c := p.env.Client
	if len(p.deployments)+len(p.sets)+len(p.workers) > 0 {
		doomed := slices.Concat(uncontrolled(p.deployments), uncontrolled(p.sets), uncontrolled(p.workers))
		if p.env.Chooses("cluster-deletion", "all-at-once") {
			doomed = append(doomed, p.parts()...)
		}
		_, err := objects.Delete(ctx, c, doomed...)
		return status.Stage{Reason: clusterv1.ClusterDeletingWaitingForWorkersDeletionReason, Message: "Waiting for workers to be deleted"}, err
	}
	controlPlane := uncontrolled(p.controlPlaneMachines)
	if p.controlPlane != nil {
		controlPlane = append(controlPlane, p.controlPlane)
	}
	if gone, err := objects.Delete(ctx, c, controlPlane...); !gone {
		return awaiting(clusterv1.ClusterDeletingWaitingForControlPlaneDeletionReason, cmp.Or(p.cluster.Spec.ControlPlaneRef.Kind, "control plane Machines")), err
	}
	if p.infrastructure != nil {
		if gone, err := objects.Delete(ctx, c, p.infrastructure.Object); !gone {
			return awaiting(clusterv1.ClusterDeletingWaitingForInfrastructureDeletionReason, p.cluster.Spec.InfrastructureRef.Kind), err
		}
	}
	return status.Stage{Reason: clusterv1.ClusterDeletingDeletionCompletedReason, Message: "Deletion completed"},
		objects.Release(ctx, c, p.cluster, clusterv1.ClusterFinalizer)
}

// parts returns the control plane and the infrastructure cluster, where they exist.
func (p *pass) parts() (parts []client.Object) {
	if p.controlPlane != nil {
		parts = append(parts, p.controlPlane)
	}
	if p.infrastructure != nil {
		parts = append(parts, p.infrastructure.Object)
	}
	return parts
}

func awaiting(reason, what string) status.Stage {
	return status.Stage{Reason: reason, Message: fmt.Sprintf("Waiting for %s to be deleted", what)}
}
