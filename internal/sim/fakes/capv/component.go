package capv

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/engine"
)

// resyncPeriod is upstream's ten minutes plus a fixed share of controller-runtime's jitter, which keeps resyncs
// apart from keep-alive ticks.
const resyncPeriod = 10*time.Minute + 31*time.Second

// Component returns capv-controller-manager. The world's flavour chooses its mode.
func Component() component.Component {
	return component.Component{
		Name:       "capv",
		Namespace:  "capv-system",
		Deployment: "capv-controller-manager",
		Containers: []string{"manager"},
		Releases: []string{
			"v1.5.3", "v1.5.6", "v1.6.0", "v1.6.2", "v1.7.0", "v1.7.1", "v1.7.5", "v1.7.7", "v1.8.0", "v1.8.5", "v1.8.10", "v1.9.0", "v1.9.4",
			"v1.10.1", "v1.13.0", "v1.17.0",
		},
		Decisions:        decisions(),
		TrustsAnyVCenter: true,
		ConfigSecret:     "capv-manager-bootstrap-credentials",
		Start:            start,
	}
}

func start(env *component.Env) error {
	if env.Flavour == fixtures.Supervisor {
		startSupervisorClusters(env)
		startSupervisorMachines(env)
		return nil
	}
	endpoint, err := env.VCenter()
	if err != nil {
		return err
	}
	sessions := newSessionCache(env, endpoint)
	serveWebhooks(env)
	startClusters(env, sessions)
	startMachines(env)
	startVMs(env, sessions)
	return nil
}

func newController(env *component.Env, name string, reconciler reconcile.Reconciler) *component.Controller {
	return env.ControllerWith(name, reconciler, engine.QueueOptions{Workers: 10, FirstRetry: time.Second})
}
