package ipam

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/fixtures/api/ippool"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/engine"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

const cacheWait = 5 * time.Second

type claimReconciler struct{ env *component.Env }

func startClaims(env *component.Env) {
	reconciler := component.Reconciling(env.Client, claimReconciler{env}.reconcile)
	c := env.ControllerWith("ipaddressclaim", reconciler, engine.QueueOptions{Workers: 1, FirstRetry: time.Second}).
		Owns(&ipamv1.IPAddress{}, "IPAddressClaim")
	component.WatchChanges[ipamv1.IPAddressClaim](c, component.IntentChanged, component.Itself)
	component.WatchChanges(c, func(before, after *clusterv1.Cluster) bool {
		return annotations.IsPaused(before, before) != annotations.IsPaused(after, after)
	}, func(cluster *clusterv1.Cluster) []client.ObjectKey { return claimsIn(env, cluster.Namespace) })
	// As upstream, a pool that grows wakes no claim: each waits out its back-off.
	component.WatchChanges(c, func(before, after *ippool.InClusterIPPool) bool {
		return annotations.HasPaused(before) != annotations.HasPaused(after)
	}, func(pool *ippool.InClusterIPPool) []client.ObjectKey { return claimsIn(env, pool.Namespace) })
}

func claimsIn(env *component.Env, namespace string) []client.ObjectKey {
	return component.Keys(kube.List[ipamv1.IPAddressClaim](env.Client, client.InNamespace(namespace)))
}

func (r claimReconciler) reconcile(ctx context.Context, claim *ipamv1.IPAddressClaim) (result reconcile.Result, err error) {
	log := logr.FromContextOrDiscard(ctx)
	if !served(claim.Spec.PoolRef) || annotations.HasPaused(claim) || !r.clusterAllows(log, claim) {
		return result, nil
	}
	pool := kube.Find[ippool.InClusterIPPool](r.env.Client, claim.Namespace, claim.Spec.PoolRef.Name)
	switch {
	case pool != nil && annotations.HasPaused(pool):
		log.Info("IPAddressClaim references Pool which is paused, skipping reconciliation.")
		return result, nil
	case claim.DeletionTimestamp != nil:
		return result, r.release(ctx, claim)
	}
	controllerutil.AddFinalizer(claim, ippool.ReleaseAddressFinalizer)
	if pool == nil {
		log.Error(errors.New("pool not found"), "the referenced pool could not be found")
		return result, nil
	}
	if kube.Find[ipamv1.IPAddress](r.env.Client, claim.Namespace, claim.Name) == nil {
		if err := r.allocate(ctx, claim, pool); err != nil {
			if err = fmt.Errorf("failed to create or patch address: %w", err); r.env.Chooses("failed-allocation", "retry") {
				return result, err
			}
			log.Error(err, "Reconciler error")
			return result, nil
		}
	}
	claim.Status.AddressRef.Name = claim.Name
	return result, nil
}

func (r claimReconciler) clusterAllows(log logr.Logger, claim *ipamv1.IPAddressClaim) bool {
	name := cmp.Or(claim.Spec.ClusterName, claim.Labels[clusterv1.ClusterNameLabel])
	switch cluster := kube.Find[clusterv1.Cluster](r.env.Client, claim.Namespace, name); {
	case cluster == nil && name != "" && (claim.DeletionTimestamp == nil || r.env.Chooses("claim-without-cluster", "skip")):
		log.Info("IPAddressClaim linked to a cluster that is not found, unable to determine cluster's paused state, skipping reconciliation")
		return false
	case cluster != nil && annotations.IsPaused(cluster, cluster):
		log.Info("IPAddressClaim linked to a cluster that is paused, skipping reconciliation")
		return false
	}
	return true
}

func (r claimReconciler) allocate(ctx context.Context, claim *ipamv1.IPAddressClaim, pool *ippool.InClusterIPPool) error {
	_, free, err := capacity(pool.Spec, addressesInUse(r.env, pool))
	if err != nil {
		return err
	}
	if len(free) == 0 {
		return errors.New("failed to find free address: no address available")
	}
	poolOwner := metav1.NewControllerRef(pool, r.env.Client.KindOf(pool))
	poolOwner.Controller = new(false)
	address := &ipamv1.IPAddress{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: claim.Namespace, Name: claim.Name, Finalizers: []string{ippool.ProtectAddressFinalizer},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(claim, r.env.Client.KindOf(claim)), *poolOwner},
		},
		Spec: ipamv1.IPAddressSpec{
			ClaimRef: ipamv1.IPAddressClaimReference{Name: claim.Name}, PoolRef: claim.Spec.PoolRef,
			Address: free.lowest(), Prefix: &pool.Spec.Prefix, Gateway: pool.Spec.Gateway,
		},
	}
	if cluster, ok := claim.Labels[clusterv1.ClusterNameLabel]; ok {
		address.Labels = map[string]string{clusterv1.ClusterNameLabel: cluster}
	}
	if err := r.env.Client.Create(ctx, address); err != nil {
		return err
	}
	logr.FromContextOrDiscard(ctx).Info(fmt.Sprintf("IPAddress %s (%s) has been created", client.ObjectKeyFromObject(address), address.Spec.Address))
	if r.env.Chooses("uncached-address", "wait") && !r.env.Client.AwaitCached(ctx, cacheWait, address) {
		return errors.New("failed waiting for the IPAddress to be visible in the cache")
	}
	return nil
}

func (r claimReconciler) release(ctx context.Context, claim *ipamv1.IPAddressClaim) error {
	if address := kube.Find[ipamv1.IPAddress](r.env.Client, claim.Namespace, claim.Name); address != nil {
		controllerutil.RemoveFinalizer(address, ippool.ProtectAddressFinalizer)
		if err := r.env.Client.Save(ctx, address); err != nil {
			return fmt.Errorf("failed to remove address finalizer: %w", err)
		}
		if err := client.IgnoreNotFound(r.env.Client.Delete(ctx, address)); err != nil {
			return err
		}
	}
	controllerutil.RemoveFinalizer(claim, ippool.ReleaseAddressFinalizer)
	return nil
}
