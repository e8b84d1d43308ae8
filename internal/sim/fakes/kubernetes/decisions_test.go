package kubernetes_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/kubelet"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/pods"
)

// choose restarts the controller manager with choices such as "silent-node-pods=leave", and gives it a minute.
func (c *cluster) choose(choices ...string) {
	manager := kubernetes.ControllerManager()
	for _, d := range manager.Decisions {
		for i, choice := range d.Choices {
			if slices.Contains(choices, d.Name+"="+choice.Name) {
				d.Choices[i].In = []string{manager.DefaultRelease()}
			}
		}
	}
	c.run("manager", manager)
	c.Advance(time.Minute)
}

func TestDecisionsAboutLostNodes(t *testing.T) {
	c, held := newCluster(t, "a"), newPod("held")
	held.Finalizers = []string{"example.com/hold"}
	c.Create(c.api, held, newPod("app"))
	c.Advance(time.Minute)

	c.powerOff("a")
	c.choose("silent-node-pods=leave")
	expect(t, "ready, if left", pods.Ready(c.pod("app")), true)
	c.choose()
	expect(t, "ready", pods.Ready(c.pod("app")), false)

	c.boot(kubelet.Config{NodeName: "a"})
	c.choose("recovered-node-taints=keep")
	expect(t, "taints, if kept", len(taints(c.node("a"))), 2)
	c.choose()
	expect(t, "taints", len(taints(c.node("a"))), 0)

	c.powerOff("a")
	c.delete(c.node("a"))
	c.choose("missing-node-pods=keep")
	expect(t, "pods, if kept", len(c.pods()), 2)
	c.choose("disrupted-pod=leave")
	expect(t, "pods", len(c.pods()), 1)
	expect(t, "marked", pods.Condition(c.pod("held"), corev1.DisruptionTarget) != nil, false)
}
