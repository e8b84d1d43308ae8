package vmoperator

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/engine"
)

const resyncPeriod = 10 * time.Minute

// Component returns vmop-controller-manager.
func Component() component.Component {
	return component.Component{
		Name:       "vm-operator",
		Namespace:  "vmware-system-vmop",
		Deployment: "vmop-controller-manager",
		Containers: []string{"manager"},
		Releases:   []string{"7.0u3", "v1.8.1"},
		Decisions:  decisions(),
		Start:      start,
	}
}

func start(env *component.Env) error {
	vCenter, err := env.Connect()
	if err != nil {
		return err
	}
	startImageSync(env, vCenter)
	startVMs(env, vCenter)
	startVolumes(env)
	env.ServeWebhook(component.VirtualMachineWebhookPath, &admission.Webhook{Handler: newValidator(env)})
	return nil
}

// queueOptions skip the first eight retries of controller-runtime's back-off, which come within a second.
func queueOptions() engine.QueueOptions { return engine.QueueOptions{FirstRetry: time.Second} }
