package capv

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "github.com/vrepro/vrepro/fixtures/api/capv"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

const machinesRecheck = 10 * time.Second

type clusterReconciler struct {
	env      *component.Env
	sessions *sessionCache
}

func startClusters(env *component.Env, sessions *sessionCache) {
	r := clusterReconciler{env: env, sessions: sessions}
	c := newController(env, "vspherecluster", component.Yielding(env.Client, r.reconcile)).Resync(&infrav1.VSphereCluster{}, resyncPeriod)
	component.WatchChanges[infrav1.VSphereCluster](c, component.IntentChanged, component.Itself)
	component.WatchChanges(c, pauseChanged, infrastructureOf)
}

func (r clusterReconciler) reconcile(ctx context.Context, infra *infrav1.VSphereCluster) (reconcile.Result, error) {
	cluster := ownerCluster(r.env, infra)
	switch {
	case skipsPaused(r.env, cluster, infra):
		return reconcile.Result{}, nil
	case infra.DeletionTimestamp != nil:
		return r.delete(ctx, infra)
	case cluster == nil:
		return reconcile.Result{}, nil
	}
	controllerutil.AddFinalizer(infra, infrav1.ClusterFinalizer)
	if err := r.ownSecret(ctx, infra); err != nil {
		return reconcile.Result{}, err
	}
	session, err := r.sessions.forCluster(ctx, infra)
	if err != nil {
		r.markAvailable(infra, failed(infrav1.VCenterUnreachableReason, clusterv1beta1.ConditionSeverityError, err))
		return reconcile.Result{}, fmt.Errorf("unexpected error while probing vcenter for %s: %w", fullName("VSphereCluster", infra), err)
	}
	if err := defaultEndpoint(r.env, cluster, &infra.Spec.ControlPlaneEndpoint); err != nil {
		return reconcile.Result{}, err
	}
	r.markAvailable(infra, satisfied())
	infra.Status.VCenterVersion, infra.Status.Ready = session.version, true
	return reconcile.Result{}, nil
}

func (r clusterReconciler) markAvailable(infra *infrav1.VSphereCluster, state clusterv1beta1.Condition) {
	mark(r.env, infra, state, clusterv1beta1.ReadyCondition, infrav1.VCenterAvailableCondition)
}

// identitySecret is nil if the cluster has none, or if it is missing.
func (r clusterReconciler) identitySecret(infra *infrav1.VSphereCluster) *corev1.Secret {
	if ref := infra.Spec.IdentityRef; ref != nil && ref.Kind == infrav1.SecretKind {
		return kube.Find[corev1.Secret](r.env.Client, infra.Namespace, ref.Name)
	}
	return nil
}

func (r clusterReconciler) ownSecret(ctx context.Context, infra *infrav1.VSphereCluster) error {
	secret := r.identitySecret(infra)
	if secret == nil || secret.DeletionTimestamp != nil || ownerName(secret, "VSphereCluster") != "" {
		return nil
	}
	controllerutil.AddFinalizer(secret, infrav1.IdentitySecretFinalizer)
	secret.OwnerReferences = append(secret.OwnerReferences,
		metav1.OwnerReference{APIVersion: infrav1.GroupVersion.String(), Kind: "VSphereCluster", Name: infra.Name, UID: infra.UID})
	return r.env.Client.Save(ctx, secret)
}

// delete leaves the Secret to the garbage collector.
func (r clusterReconciler) delete(ctx context.Context, infra *infrav1.VSphereCluster) (reconcile.Result, error) {
	machines := members[infrav1.VSphereMachine](r.env, infra.Namespace, ownerName(infra, clusterv1.ClusterKind))
	if len(machines) > 0 && r.env.Chooses("cluster-deletion", "after-machines") {
		controllerLog(r.env, "vspherecluster", infra).Info("Waiting for VSphereMachines to be deleted", "count", len(machines))
		return reconcile.Result{RequeueAfter: machinesRecheck}, nil
	}
	if secret := r.identitySecret(infra); secret != nil && controllerutil.RemoveFinalizer(secret, infrav1.IdentitySecretFinalizer) {
		if err := r.env.Client.Save(ctx, secret); err != nil {
			return reconcile.Result{}, err
		}
	}
	controllerutil.RemoveFinalizer(infra, infrav1.ClusterFinalizer)
	return reconcile.Result{}, nil
}
