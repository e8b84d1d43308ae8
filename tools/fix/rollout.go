package fix

import (
	"fmt"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// rollingOut says what a MachineDeployment's rollout still lacks. It counts Machines, because the status
// counters lag behind the spec and differ between API versions.
func rollingOut(m *snapshot.Kube, deployment snapshot.MachineGroup) string {
	current := 0
	for _, machine := range m.Machines.InCluster(deployment.ClusterKey()) {
		set, _ := m.MachineSets.Get(machine.Namespace, machine.Owner(snapshot.KindMachineSet))
		switch {
		case set.Owner(snapshot.KindMachineDeployment) != deployment.Name:
		case set.ConfigTemplate != deployment.ConfigTemplate || machine.Deleting():
			return machine.String() + " has yet to be replaced"
		case machine.Node == "":
			return machine.String() + " has no Node"
		default:
			current++
		}
	}
	if current != deployment.Replicas {
		return fmt.Sprintf("%s has %d of %d Machines", deployment, current, deployment.Replicas)
	}
	return ""
}
