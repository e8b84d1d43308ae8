package cns

import (
	"time"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/engine"
)

// Component returns the Supervisor's vsphere-csi-controller.
func Component() component.Component {
	return component.Component{
		Name:       "cns",
		Namespace:  "vmware-system-csi",
		Deployment: "vsphere-csi-controller",
		Containers: []string{"vsphere-syncer"},
		Releases:   []string{"v2.5.0"},
		Decisions:  decisions(),
		Start:      start,
	}
}

func start(env *component.Env) error {
	vCenter, err := env.Connect()
	if err != nil {
		return err
	}
	startProvisioner(env, vCenter)
	startAttacher(env, vCenter)
	return nil
}

func queueOptions() engine.QueueOptions {
	return engine.QueueOptions{FirstRetry: time.Second, LastRetry: 5 * time.Minute}
}
