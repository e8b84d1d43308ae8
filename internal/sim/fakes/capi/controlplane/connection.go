package controlplane

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/engine"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/status"
)

const (
	connectRetry = 30 * time.Second
	// usualStart is how long a new cluster's failures go unlogged. Upstream logs them all.
	usualStart = 5 * time.Minute
)

// startClusterCache logs each failure to connect to a workload cluster.
func startClusterCache(env *component.Env) {
	reconciler := component.Reconciling(env.Client, func(_ context.Context, cluster *clusterv1.Cluster) (reconcile.Result, error) {
		key, initialization := objects.ClusterKey(cluster), cluster.Status.Initialization
		workload := env.Workload(key)
		if workload == nil || workload.Endpoint.Outage() == nil || objects.Deleting(cluster) || !ptr.Deref(initialization.InfrastructureProvisioned, false) {
			return reconcile.Result{}, nil
		}
		switch endpoint, outage := cluster.Spec.ControlPlaneEndpoint.String(), workload.Endpoint.Outage(); {
		case !ptr.Deref(initialization.ControlPlaneInitialized, false) && env.Since(cluster.CreationTimestamp.Time) < usualStart:
		case env.Before("v1.9.0"):
			env.Log.Info("Could not connect to workload cluster to fetch status", "Cluster", key.String(), "err", fmt.Sprintf(
				`failed to create remote cluster client: error creating client and cache for remote cluster: `+
					`error creating dynamic rest mapper for remote cluster %q: Get "https://%s/api?timeout=10s": %v`, key.String(), endpoint, outage))
		default:
			env.Log.Error(fmt.Errorf(`error creating HTTP client and mapper: cluster is not reachable: Get "https://%s/?timeout=5s": %w`, endpoint, outage),
				"Connect failed", "controller", "clustercache", "Cluster", key.String())
		}
		return reconcile.Result{RequeueAfter: connectRetry}, nil
	})
	c := env.ControllerWith("clustercache", reconciler, engine.QueueOptions{MinInterval: connectRetry}).For(&clusterv1.Cluster{})
	objects.WatchConnections(env, c, &clusterv1.Cluster{}, 0)
}

// cutOff reports whether the control plane has worked, and now cannot be reached. Nothing is then scaled, rolled or remediated.
func (p *pass) cutOff() bool {
	_, down := objects.Disconnected(p.env, p.cluster, 0)
	return down && p.initialized()
}

// reportCutOff leaves conditions as they were last known, until the grace period is over.
func (p *pass) reportCutOff(object status.Object, conditionTypes ...string) {
	message := objects.ConnectionDown(p.env, p.cluster)
	for _, conditionType := range conditionTypes {
		if message != "" || !conditions.Has(object, conditionType) {
			status.Of(p.env, object).Set(conditionType, metav1.ConditionUnknown, clusterv1.ConnectionDownReason, message)
		}
	}
}
