package kubeadmconfig

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/bootstrap/kubeadm/pkg/cloudinit"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/conditions"
	legacy "sigs.k8s.io/cluster-api/util/conditions/deprecated/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/status"
)

// Start registers the controller.
func Start(env *component.Env) {
	c := env.Controller("kubeadmconfig", component.Reconciling(env.Client, func(ctx context.Context, config *bootstrapv1.KubeadmConfig) (reconcile.Result, error) {
		p := &pass{env: env, config: config, mark: status.Of(env, config)}
		if err := p.run(ctx); err != nil {
			return reconcile.Result{}, err
		}
		return reconcile.Result{RequeueAfter: p.requeue}, nil
	})).For(&bootstrapv1.KubeadmConfig{})
	objects.Watch(env, c, objects.Siblings(env.Client, &bootstrapv1.KubeadmConfig{}), &clusterv1.Cluster{})

	// A Machine that goes may free the right to initialize.
	objects.Watch(env, c, func(machine client.Object) []client.ObjectKey {
		return objects.SelectKeys(env.Client, machine.GetNamespace(), func(config *bootstrapv1.KubeadmConfig) bool { return !hasData(config) })
	}, &clusterv1.Machine{})
}

// pass is one reconcile of one KubeadmConfig.
type pass struct {
	env     *component.Env
	config  *bootstrapv1.KubeadmConfig
	mark    status.Writer
	machine *clusterv1.Machine
	cluster *clusterv1.Cluster
	requeue time.Duration
}

func hasData(config *bootstrapv1.KubeadmConfig) bool {
	return ptr.Deref(config.Status.Initialization.DataSecretCreated, false)
}

func (p *pass) run(ctx context.Context) (err error) {
	if p.machine = objects.Owner[clusterv1.Machine](p.env.Client, p.config); p.machine == nil || objects.Deleting(p.config) {
		return nil
	}
	if p.cluster, err = objects.Cluster(p.env.Client, p.machine, p.machine.Spec.ClusterName); err != nil || p.mark.Paused(p.cluster) {
		return err
	}
	p.config.Status.ObservedGeneration = p.config.Generation
	switch {
	case hasData(p.config):
		p.markAvailable()
		err = p.refreshToken(ctx)
	case !ptr.Deref(p.cluster.Status.Initialization.InfrastructureProvisioned, false):
		p.markWaiting(bootstrapv1.WaitingForClusterInfrastructureV1Beta1Reason, "Waiting for Cluster status.infrastructureReady to be true")
	case !p.cluster.Spec.ControlPlaneEndpoint.IsValid():
		p.markWaiting(bootstrapv1.WaitingForClusterInfrastructureV1Beta1Reason, "Waiting for Cluster spec.controlPlaneEndpoint to be set")
	case conditions.IsTrue(p.cluster, clusterv1.ClusterControlPlaneInitializedCondition),
		!util.IsControlPlaneMachine(p.machine) && p.env.Chooses(earlyWorker, "proceed"):
		if err = p.createToken(ctx); err == nil {
			err = p.store(ctx, p.join)
		}
	case p.mayInitialize():
		err = p.store(ctx, p.initialize)
	default:
		p.markWaiting(clusterv1.WaitingForControlPlaneAvailableV1Beta1Reason, "Waiting for Cluster control plane to be initialized")
	}
	p.mark.Summarize(status.Summary{Type: bootstrapv1.KubeadmConfigReadyCondition, Reasons: status.Ready(), Of: []string{bootstrapv1.KubeadmConfigDataSecretAvailableCondition}})
	p.mark.LegacyReady(legacy.WithConditions(bootstrapv1.DataSecretAvailableV1Beta1Condition))
	return err
}

// mayInitialize is true for a control plane Machine while no other has been given data.
func (p *pass) mayInitialize() bool {
	return util.IsControlPlaneMachine(p.machine) &&
		!slices.ContainsFunc(objects.InCluster[clusterv1.Machine](p.env.Client, p.cluster), func(other *clusterv1.Machine) bool {
			config := objects.Config(p.env.Client, other)
			return util.IsControlPlaneMachine(other) && config != nil && hasData(config)
		})
}

func (p *pass) store(ctx context.Context, render func(cloudinit.BaseUserData) ([]byte, error)) error {
	var data []byte
	userData, err := p.userData()
	if err == nil {
		data, err = render(userData)
	}
	if err == nil {
		err = p.env.Client.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: p.config.Namespace, Name: p.config.Name,
				Labels:          map[string]string{clusterv1.ClusterNameLabel: p.cluster.Name},
				OwnerReferences: []metav1.OwnerReference{objects.ControllerReference(p.env.Client, p.config)},
			},
			Type: clusterv1.ClusterSecretType,
			Data: map[string][]byte{"value": data, "format": []byte(bootstrapv1.CloudConfig)},
		})
	}
	if p.env.Chooses(existingSecret, "done") {
		err = client.IgnoreAlreadyExists(err)
	}
	if err != nil {
		p.markWaiting(bootstrapv1.DataSecretGenerationFailedV1Beta1Reason, component.ErrorText(err))
		return err
	}
	p.config.Status.DataSecretName, p.config.Status.Initialization.DataSecretCreated = p.config.Name, new(true)
	p.markAvailable()
	return nil
}

func (p *pass) markAvailable() {
	p.mark.True(bootstrapv1.KubeadmConfigDataSecretAvailableCondition, bootstrapv1.KubeadmConfigDataSecretAvailableReason)
	p.mark.LegacyTrue(bootstrapv1.DataSecretAvailableV1Beta1Condition)
	p.mark.True(bootstrapv1.KubeadmConfigCertificatesAvailableCondition, bootstrapv1.KubeadmConfigCertificatesAvailableReason)
}

func (p *pass) markWaiting(legacyReason, message string) {
	p.mark.False(bootstrapv1.KubeadmConfigDataSecretAvailableCondition, bootstrapv1.KubeadmConfigDataSecretNotAvailableReason, message)
	p.mark.LegacyFalse(bootstrapv1.DataSecretAvailableV1Beta1Condition, legacyReason, clusterv1.ConditionSeverityInfo, "")
}
