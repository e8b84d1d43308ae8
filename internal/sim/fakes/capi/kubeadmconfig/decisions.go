package kubeadmconfig

import "github.com/vrepro/vrepro/internal/sim/component"

const (
	workerTaint    = "worker-taint"
	existingSecret = "existing-secret"
	missingFile    = "missing-file-secret"
	earlyWorker    = "worker-before-init"
	joinToken      = "join-token"
)

// Decisions are those of the KubeadmConfig controller.
func Decisions() []component.Decision {
	return []component.Decision{
		{Name: workerTaint, Doc: "Does a worker register with Cluster API's uninitialized taint?", Choices: []component.Choice{
			{Name: "add", Doc: "It does, so that no pod lands there before the Machine's labels."},
			{Name: "omit", Doc: "It does not.", Before: "v1.4.0"},
		}},
		{Name: existingSecret, Doc: "What does it make of a bootstrap Secret that exists already, as after a crash or a restore?", Choices: []component.Choice{
			{Name: "done", Doc: "It uses that Secret."},
			{Name: "retry", Doc: "It fails, and tries to create the Secret again."},
		}},
		{Name: missingFile, Doc: "What does it make of a file whose content is in a Secret that does not exist?", Choices: []component.Choice{
			{Name: "retry", Doc: "It fails, and tries again."},
			{Name: "empty", Doc: "It writes the file with no content."},
		}},
		{Name: earlyWorker, Doc: "Does a worker get its data before the control plane is initialized?", Choices: []component.Choice{
			{Name: "wait", Doc: "It waits."},
			{Name: "proceed", Doc: "It gets it at once, so its VM boots with nothing to join."},
		}},
		{Name: joinToken, Doc: "For how long does it refresh the token with which a node joins, which lasts 15 minutes?", Choices: []component.Choice{
			{Name: "none", Doc: "There is no token, so a join is never too late."},
			{Name: "until-node", Doc: "Until the Machine has a Node, as upstream does."},
			{Name: "until-infrastructure", Doc: "Until the infrastructure is ready, so a slow guest cannot join."},
		}},
	}
}
