package controlplane

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/engine"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/status"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

// Start registers the controller.
func Start(env *component.Env) {
	reconciler := component.Reconciling(env.Client, func(ctx context.Context, plane *controlplanev1.KubeadmControlPlane) (reconcile.Result, error) {
		p := &pass{env: env, plane: plane, mark: status.Of(env, plane), log: logr.FromContextOrDiscard(ctx)}
		if err := p.run(ctx); err != nil {
			return reconcile.Result{}, err
		}
		return reconcile.Result{RequeueAfter: status.Sooner(status.Sooner(p.requeue, p.untilExpiry), objects.UntilRollout(env, plane.Spec.Rollout.After))}, nil
	})
	prototype := &controlplanev1.KubeadmControlPlane{}
	c := env.ControllerWith("kubeadmcontrolplane", reconciler, engine.QueueOptions{MinInterval: 10 * time.Second}).
		For(prototype).SeesOwnWrites(&clusterv1.Machine{}).
		Owns(&clusterv1.Machine{}, "KubeadmControlPlane")
	objects.Watch(env, c, objects.Siblings(env.Client, prototype), &clusterv1.Cluster{})
	objects.WatchNodes(env, c, prototype)
	objects.WatchConnections(env, c, prototype, objects.ConditionsGrace)
	startClusterCache(env)
	for _, workload := range env.Workloads() {
		workload.Etcd.OnChange(env, func() {
			c.Enqueue(objects.KeysIn(env.Client, env.Client.KindOf(prototype).GroupKind(), workload.Key)...)
		})
	}
}

// pass is one reconcile of one KubeadmControlPlane.
type pass struct {
	env     *component.Env
	log     logr.Logger
	plane   *controlplanev1.KubeadmControlPlane
	mark    status.Writer
	cluster *clusterv1.Cluster
	// workload is nil if the world has no API server for the cluster.
	workload *component.Cluster
	// machines are oldest first.
	machines machines
	// obstacles are what keeps the control plane from scaling.
	obstacles []string
	requeue   time.Duration
	// untilExpiry is how long until a Machine is due to be replaced for its certificates.
	untilExpiry time.Duration
}

type machines []*clusterv1.Machine

func (all machines) where(match func(*clusterv1.Machine) bool) (matching machines) {
	for _, machine := range all {
		if match(machine) {
			matching = append(matching, machine)
		}
	}
	return matching
}

func (all machines) without(excluded *clusterv1.Machine) machines {
	return all.where(func(machine *clusterv1.Machine) bool { return machine != excluded })
}

func (all machines) any(match func(*clusterv1.Machine) bool) bool {
	return slices.ContainsFunc(all, match)
}

func (all machines) names() string {
	var names []string
	for _, machine := range all {
		names = append(names, machine.Name)
	}
	return strings.Join(names, ", ")
}

func (p *pass) run(ctx context.Context) (err error) {
	if p.cluster = objects.Owner[clusterv1.Cluster](p.env.Client, p.plane); p.cluster == nil {
		return nil
	}
	if !objects.Hold(p.plane, controlplanev1.KubeadmControlPlaneFinalizer) || p.mark.Paused(p.cluster) {
		return nil
	}
	p.workload = p.env.Workload(objects.ClusterKey(p.cluster))
	p.machines = objects.ControlledBy[clusterv1.Machine](p.env.Client, p.plane)
	slices.SortFunc(p.machines, objects.OlderFirst)
	if err := p.syncMachines(ctx); err != nil {
		return err
	}
	// Upstream looks for the ConfigMap that kubeadm init leaves, and so needs no Node.
	if p.machines.any(func(m *clusterv1.Machine) bool { return !objects.Deleting(m) && (hasNode(m) || len(p.members()) > 0) }) {
		p.plane.Status.Initialization.ControlPlaneInitialized = new(true)
	}
	var stage status.Stage
	if objects.Deleting(p.plane) {
		stage, err = p.delete(ctx)
	} else if !p.cutOff() && ptr.Deref(p.cluster.Status.Initialization.InfrastructureProvisioned, false) && p.cluster.Spec.ControlPlaneEndpoint.IsValid() {
		err = p.operate(ctx)
	}
	p.report(stage)
	return err
}

func (p *pass) initialized() bool {
	return ptr.Deref(p.plane.Status.Initialization.ControlPlaneInitialized, false)
}

func (p *pass) desired() int { return int(ptr.Deref(p.plane.Spec.Replicas, 1)) }

// operate creates or deletes at most one Machine.
func (p *pass) operate(ctx context.Context) error {
	templateErr := objects.OwnTemplates(ctx, p.env.Client, p.cluster, p.plane.Spec.MachineTemplate.Spec.InfrastructureRef)
	if templateErr != nil {
		p.obstacles = append(p.obstacles, component.ErrorText(templateErr))
		return templateErr
	}
	if err := p.ownKubeconfig(ctx); err != nil {
		return err
	}
	if acted, err := p.removeUnmatched(); acted || err != nil {
		return err
	}
	if err := p.finishDeletion(ctx); err != nil {
		return err
	}
	if acted, err := p.remediate(ctx); acted || err != nil {
		return err
	}
	limit, rolling := p.desired(), len(p.outdated()) > 0
	if rolling {
		limit += cmp.Or(p.plane.Spec.Rollout.Strategy.RollingUpdate.MaxSurge, new(intstr.FromInt32(1))).IntValue()
	}
	switch {
	case len(p.machines) < limit:
		return p.scaleUp(ctx)
	case len(p.machines) > limit || rolling:
		return p.scaleDown(ctx)
	}
	return p.recordExpiries(ctx)
}

// ownKubeconfig creates or adopts the cluster's kubeconfig Secret, which then goes with the control plane.
func (p *pass) ownKubeconfig(ctx context.Context) error {
	secret, owners := component.KubeconfigSecret(objects.ClusterKey(p.cluster)), []metav1.OwnerReference{objects.ControllerReference(p.env.Client, p.plane)}
	present := kube.Find[corev1.Secret](p.env.Client, secret.Namespace, secret.Name)
	switch {
	case present == nil:
		secret.OwnerReferences = owners
		return p.env.Client.Create(ctx, secret)
	case len(present.OwnerReferences) == 0:
		present.OwnerReferences = owners
		return p.env.Client.Save(ctx, present)
	}
	return nil
}

// delete waits for the workers, which need the control plane until they have gone.
func (p *pass) delete(ctx context.Context) (status.Stage, error) {
	if len(p.machines) == 0 {
		return status.Stage{Reason: controlplanev1.KubeadmControlPlaneDeletingDeletionCompletedReason, Message: "Deletion completed"},
			objects.Release(ctx, p.env.Client, p.plane, controlplanev1.KubeadmControlPlaneFinalizer)
	}
	if len(objects.InCluster[clusterv1.Machine](p.env.Client, p.cluster)) > len(p.machines) {
		p.requeue = workerRetry
		return status.Stage{Reason: controlplanev1.KubeadmControlPlaneDeletingWaitingForWorkersDeletionReason, Message: "Waiting for workers to be deleted"}, nil
	}
	_, err := objects.Delete(ctx, p.env.Client, p.machines...)
	return status.Stage{Reason: controlplanev1.KubeadmControlPlaneDeletingWaitingForMachineDeletionReason, Message: fmt.Sprintf("Deleting %d Machines", len(p.machines))}, err
}

// workerRetry is how often a deletion looks at the workers, which this controller does not watch.
const workerRetry = 30 * time.Second
