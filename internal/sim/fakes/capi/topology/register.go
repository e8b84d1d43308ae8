package topology

import (
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/engine"
)

// batchInterval lets the changes that follow from one reconcile arrive together.
const batchInterval = 2 * time.Second

// Register adds the controllers to Cluster API's core manager, which must have their Decisions, and the releases from
// v1.3.0 to v1.14.2.
func Register(env *component.Env) error {
	env.Controller("clusterclass", component.Reconciling(env.Client, classReconciler{env}.reconcile)).For(&clusterv1.ClusterClass{})

	clusters := &clusterReconciler{env: env, writer: writerFor(env), memories: map[client.ObjectKey]*memory{}}
	controller := env.ControllerWith("topology/cluster", clusters, engine.QueueOptions{MinInterval: batchInterval})
	if env.Chooses("uncached-topology", "defer") {
		controller.SeesOwnWrites()
	}
	watchTopologies(env, controller)

	registerCleanUp(env)
	return nil
}

func writerFor(env *component.Env) writer {
	if env.Chooses("topology-writes", "merge-patch") {
		return mergeWriter{client: env.ClientAs(legacyManager)}
	}
	return applyWriter{client: env.ClientAs(applyManager), migrates: env.Chooses("topology-writes", "migrate"), now: env.Now}
}
