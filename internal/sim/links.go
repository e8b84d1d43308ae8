package sim

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/suggest"
)

// Kubelet names a node's kubelet as the client of a link.
const Kubelet = "kubelet"

// SetAPILink changes one component's way to a cluster's API server. While that is down the component's writes
// fail, and it learns of no change there. When it heals, the component catches up. For a target that names one
// controller, only that one's requests fail.
func (w *World) SetAPILink(target, cluster string, condition LinkCondition) error {
	to, err := w.cluster(cluster)
	name, controller, unknown := w.checkTarget(target)
	if err := errors.Join(err, unknown, suggest.Check("link condition", condition, LinkConditions())); err != nil {
		return err
	}
	link := to.Link(name, "")
	if controller != "" {
		link.SetFor(controller, condition)
		return nil
	}
	wasDown := link.Down()
	link.Set(condition)
	for _, p := range w.programs.named(name) {
		uses := p.cluster == to || !p.Static && (p.cluster == w.bed.Management || to == w.bed.Management)
		if !wasDown && link.Down() && link.Watched() && uses && p.running != nil {
			complainOfWatches(p.running, to)
		}
	}
	return nil
}

// complainOfWatches logs as client-go's reflector does at its longest back-off.
func complainOfWatches(env *component.Env, cluster *component.Cluster) {
	c := env.ClientFor(cluster)
	env.Go("reflector", func(ctx context.Context) {
		for err := c.Unreachable(); err != nil; err = c.Unreachable() {
			env.Log.Error(err, "Failed to watch", "logger", "UnhandledError")
			if env.Sleep(ctx, time.Minute) != nil {
				return
			}
		}
	})
}

// SetKubeletLink is SetAPILink for the kubelet of one node, whose heartbeat takes the same way. The link outlasts a
// reboot.
func (w *World) SetKubeletLink(node, cluster string, condition LinkCondition) error {
	to, err := w.cluster(cluster)
	if err := errors.Join(err, suggest.Check("link condition", condition, LinkConditions())); err != nil {
		return err
	}
	var names []string
	for _, known := range kube.List[corev1.Node](to.Client()) {
		names = append(names, known.Name)
	}
	// A node that has yet to register, or whose Node was deleted, is known by its VM.
	for _, vm := range w.bed.VCenter.VMs() {
		if !vm.Template && to != w.bed.Management {
			names = append(names, vm.Name)
		}
	}
	if err := suggest.Check("node", node, names); err != nil {
		return err
	}
	to.Link(Kubelet, node).Set(condition)
	return nil
}

// APILinkStrikes counts the times that a component's link to a cluster has failed a request or broken a watch. node is
// empty, but for the Kubelet.
func (w *World) APILinkStrikes(component, node, cluster string) int {
	to, err := w.cluster(cluster)
	if err != nil {
		return 0
	}
	return to.Link(component, node).Strikes()
}
