package objects

import (
	"context"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim/component"
)

// Upstream keeps what it last knew of a workload cluster for this long: in RemoteConnectionProbe, and in all other conditions.
const (
	ProbeGrace      = 50 * time.Second
	ConditionsGrace = 5 * time.Minute
)

// Disconnected reports whether the Cluster's endpoint has not answered for a grace period, and when it last did.
func Disconnected(env *component.Env, cluster *clusterv1.Cluster, grace time.Duration) (lastProbe string, ok bool) {
	workload := env.Workload(client.ObjectKeyFromObject(cluster))
	if workload == nil || workload.Endpoint.Outage() == nil || env.Since(workload.Endpoint.LastAnswer()) < grace {
		return "", false
	}
	return workload.Endpoint.LastAnswer().Format(time.RFC3339), true
}

// ConnectionDown returns the message of the conditions that can no longer be judged, or nothing if they can.
func ConnectionDown(env *component.Env, cluster *clusterv1.Cluster) string {
	if lastProbe, ok := Disconnected(env, cluster, ConditionsGrace); ok {
		return "Last successful probe at " + lastProbe
	}
	return ""
}

// WatchConnections reconciles a Cluster's objects of the prototype's kind when its endpoint fails or recovers, and when a
// grace period has passed.
func WatchConnections(env *component.Env, controller *component.Controller, prototype client.Object, grace time.Duration) {
	kind := env.Client.KindOf(prototype).GroupKind()
	for _, workload := range env.Workloads() {
		enqueue := func() { controller.Enqueue(KeysIn(env.Client, kind, workload.Key)...) }
		awaitGrace := func() {
			if left := grace - env.Since(workload.Endpoint.LastAnswer()); workload.Endpoint.Outage() != nil && left > 0 {
				env.Go("probe", func(ctx context.Context) {
					if env.Sleep(ctx, left) == nil && workload.Endpoint.Outage() != nil {
						enqueue()
					}
				})
			}
		}
		awaitGrace()
		env.OnStop(workload.Endpoint.Observe(func() { enqueue(); awaitGrace() }))
	}
}
