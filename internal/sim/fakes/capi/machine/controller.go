package machine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/engine"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/status"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

// Start registers the controller.
func Start(env *component.Env) {
	reconciler := component.Reconciling(env.Client, func(ctx context.Context, machine *clusterv1.Machine) (reconcile.Result, error) {
		return (&pass{env: env, machine: machine, mark: status.Of(env, machine), log: logr.FromContextOrDiscard(ctx)}).run(ctx)
	})
	c := env.ControllerWith("machine", reconciler, engine.QueueOptions{MinInterval: 3 * time.Second}).
		For(&clusterv1.Machine{}).
		Owns(&bootstrapv1.KubeadmConfig{}, "Machine")
	objects.WatchConnections(env, c, &clusterv1.Machine{}, objects.ConditionsGrace)
	siblings := objects.Siblings(env.Client, &clusterv1.Machine{})
	objects.Watch(env, c, siblings, &clusterv1.Cluster{}, &clusterv1.MachineDeployment{})
	for _, kind := range objects.InfrastructureKinds("VSphereMachine") {
		c.WatchKind(env.Client, kind, component.Owners("Machine"))
	}
	for _, workload := range env.Workloads() {
		component.Watch(c, env.ClientFor(workload), func(node *corev1.Node) []client.ObjectKey {
			return objects.SelectKeys(env.Client, workload.Key.Namespace, func(m *clusterv1.Machine) bool {
				return m.Spec.ClusterName == workload.Key.Name && node.Spec.ProviderID != "" && m.Spec.ProviderID == node.Spec.ProviderID
			})
		})
	}
}

// pass is one reconcile of one Machine.
type pass struct {
	env     *component.Env
	log     logr.Logger
	machine *clusterv1.Machine
	mark    status.Writer
	cluster *clusterv1.Cluster

	// Each of these is nil if it does not exist.
	set            *clusterv1.MachineSet
	deployment     *clusterv1.MachineDeployment
	config         *bootstrapv1.KubeadmConfig
	infrastructure *objects.Infrastructure
	workload       *kube.Client
	node           *corev1.Node

	requeue time.Duration
}

// missingPartRetry is upstream's wait for a referenced object, which cannot be watched until it is owned.
const missingPartRetry = 30 * time.Second

func (p *pass) run(ctx context.Context) (result reconcile.Result, err error) {
	if !objects.Hold(p.machine, clusterv1.MachineFinalizer) {
		return result, nil
	}
	if p.cluster, err = objects.Cluster(p.env.Client, p.machine, p.machine.Spec.ClusterName); err != nil {
		return result, err
	}
	if annotations.IsPaused(p.cluster, p.machine) {
		p.mark.Paused(p.cluster)
		return result, nil
	}
	if err := p.adoptParts(ctx); err != nil {
		return result, err
	}
	// The spec goes first, so that the status observes the generation that results.
	p.completeSpec()
	if err := p.env.Client.Save(ctx, p.machine); err != nil {
		return result, err
	}
	p.observeParts()
	p.observeFailure()
	err = errors.Join(p.linkNode(ctx), p.observeCertificates())
	var stage status.Stage
	if objects.Deleting(p.machine) {
		var deleteErr error
		stage, deleteErr = p.delete(ctx)
		err = errors.Join(err, deleteErr)
	}
	p.report(stage)
	if err != nil {
		return result, err
	}
	return reconcile.Result{RequeueAfter: p.requeue}, nil
}

func (p *pass) requeueIn(d time.Duration) { p.requeue = status.Sooner(p.requeue, d) }

func (p *pass) adoptParts(ctx context.Context) (err error) {
	c := p.env.Client
	if p.set = objects.Owner[clusterv1.MachineSet](c, p.machine); p.set != nil {
		p.deployment = objects.Owner[clusterv1.MachineDeployment](c, p.set)
	}
	if p.config = objects.Config(c, p.machine); p.config != nil {
		if err := objects.Adopt(ctx, c, p.config, p.machine, true); err != nil {
			return err
		}
	} else if p.machine.Spec.Bootstrap.DataSecretName == nil {
		p.requeueIn(missingPartRetry)
	}
	if p.infrastructure, err = objects.FindInfrastructure(c, p.machine.Namespace, p.machine.Spec.InfrastructureRef); err != nil {
		return err
	}
	if p.infrastructure != nil {
		return objects.Adopt(ctx, c, p.infrastructure.Object, p.machine, true)
	}
	if p.machine.Spec.ProviderID == "" {
		p.requeueIn(missingPartRetry)
	}
	return nil
}

func (p *pass) completeSpec() {
	spec := &p.machine.Spec
	if metav1.GetControllerOf(p.machine) == nil {
		objects.AddOwner(p.machine, objects.Reference(p.env.Client, p.cluster))
	}
	if spec.Bootstrap.DataSecretName == nil && p.config != nil && ptr.Deref(p.config.Status.Initialization.DataSecretCreated, false) {
		spec.Bootstrap.DataSecretName = &p.config.Status.DataSecretName
	}
	if p.infrastructure != nil && p.infrastructure.Status.Ready {
		spec.ProviderID = cmp.Or(p.infrastructure.Spec.ProviderID, spec.ProviderID)
	}
}

// observeParts records initialization, which is never undone.
func (p *pass) observeParts() {
	initialization := &p.machine.Status.Initialization
	if p.machine.Spec.Bootstrap.DataSecretName != nil {
		initialization.BootstrapDataSecretCreated = new(true)
	}
	if p.infrastructure != nil && p.infrastructure.Status.Ready && p.machine.Spec.ProviderID != "" {
		initialization.InfrastructureProvisioned = new(true)
		p.machine.Status.Addresses = p.infrastructure.Status.Addresses
	}
}
