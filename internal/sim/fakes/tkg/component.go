package tkg

import (
	"github.com/vrepro/vrepro/internal/sim/component"
)

const (
	namespace  = "vmware-system-tkg"
	deployment = "vmware-system-tkg-controller-manager"
)

// Component returns the controller manager.
func Component() component.Component {
	return component.Component{
		Name: "tkg", Namespace: namespace, Deployment: deployment, Containers: []string{"manager"},
		Releases:  []string{"8.0", "8.0u1c", "v3.5.0"},
		Decisions: decisions(),
		Inferred:  "closed source: the unsorted label list before 8.0u1c, the pace of reconciles, and v3.5.0's clean-up of field ownership",
		Start: func(env *component.Env) error {
			registerSpec(env)
			registerStatus(env)
			if env.Chooses("legacy-ownership", "remove") {
				registerOwnership(env)
			}
			return nil
		},
	}
}
