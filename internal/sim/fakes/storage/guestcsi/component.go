package guestcsi

import (
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/storage/sidecars"
)

// Component is the controller's pod.
func Component() component.Component {
	pod := sidecars.Pod(func(env *component.Env) (sidecars.Driver, error) {
		return &driver{env: env, supervisor: env.ClientFor(env.Management()), namespace: env.Cluster.Key.Namespace}, nil
	})
	pod.Releases, pod.Decisions = []string{"v2.5.0"}, append(decisions(), pod.Decisions...)
	return pod
}
