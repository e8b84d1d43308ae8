package main

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	clusterFinalizer  = "vspherecluster.infrastructure.cluster.x-k8s.io"
	identityFinalizer = "vspherecluster/infrastructure.cluster.x-k8s.io"
)

// clusterReconciler lets a deleted VSphereCluster go, and the Secret with its account.
type clusterReconciler struct {
	client.Client
	uncached client.Reader
}

func (r clusterReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	infra := newObject(vsphereClusterKind)
	if err := r.Get(ctx, request.NamespacedName, infra); err != nil || infra.GetDeletionTimestamp() == nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if name := text(infra, "spec", "identityRef", "name"); name != "" {
		secret := newObject(secretKind)
		if err := r.uncached.Get(ctx, client.ObjectKey{Namespace: request.Namespace, Name: name}, secret); client.IgnoreNotFound(err) != nil {
			return reconcile.Result{}, err
		}
		if err := hold(ctx, r, secret, identityFinalizer, false); err != nil {
			return reconcile.Result{}, err
		}
	}
	return reconcile.Result{}, hold(ctx, r, infra, clusterFinalizer, false)
}
