// Package podgc force-deletes pods that no kubelet will remove. It follows Kubernetes 1.34.
//
// Modelled: a sweep on a 20-second beat for pods whose Node is missing, and for terminating pods on a Node that is
// not ready and has the out-of-service taint. Such a pod is first marked as Failed. Releases since 1.17 give a missing
// Node 40 seconds to come back, from the sweep that first misses it.
//
// Left out: the limit on finished pods.
package podgc

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/nodes"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/pods"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

const (
	period     = 20 * time.Second
	quarantine = 40 * time.Second
)

type collector struct {
	*component.Env
	// missed has the sweep that first missed each Node on which pods are left.
	missed map[string]time.Time
}

// Start runs the pod garbage collector. It skips the sweeps before which no pod or Node changed.
func Start(env *component.Env) {
	queue, started := env.Controller("pod-garbage-collector", &collector{Env: env}), env.Now()
	sweepNext := func() { queue.AddAfter(reconcile.Request{}, period-env.Since(started)%period) }
	sweepNext()
	env.OnStop(env.Client.Mirror().Observe(func(change kube.Change) {
		switch change.Latest().Object.(type) {
		case *corev1.Pod, *corev1.Node:
			sweepNext()
		}
	}))
}

func (c *collector) Reconcile(ctx context.Context, _ reconcile.Request) (result reconcile.Result, _ error) {
	missedBefore := c.missed
	c.missed = map[string]time.Time{}
	for _, pod := range objects.Where(c.Client, c.abandoned) {
		if name := pod.Spec.NodeName; c.node(name) == nil && !c.Before("v1.34.3") {
			if c.missed[name] = cmp.Or(missedBefore[name], c.Now()); c.Since(c.missed[name]) < quarantine {
				result.RequeueAfter = period
				continue
			}
		}
		c.Log.Info("PodGC is force deleting Pod", "pod", client.ObjectKeyFromObject(pod))
		if err := c.markFailed(ctx, pod); err != nil {
			return reconcile.Result{}, err
		}
		if err := c.Client.Delete(ctx, pod, client.GracePeriodSeconds(0)); client.IgnoreNotFound(err) != nil {
			return reconcile.Result{}, err
		}
	}
	return result, nil
}

func (c *collector) node(name string) *corev1.Node {
	r := c.Client.Mirror().Record(schema.GroupKind{Kind: "Node"}, client.ObjectKey{Name: name})
	if r == nil {
		return nil
	}
	return r.Object.(*corev1.Node)
}

func (c *collector) markFailed(ctx context.Context, pod *corev1.Pod) error {
	if c.Chooses("disrupted-pod", "leave") || pods.Finished(pod) {
		return nil
	}
	pod.Status.Phase = corev1.PodFailed
	if c.node(pod.Spec.NodeName) == nil {
		pods.MarkDisrupted(pod, "DeletionByPodGC", "PodGC: node no longer exists", c.Now())
	}
	return c.Client.Save(ctx, pod)
}

func (c *collector) abandoned(pod *corev1.Pod) bool {
	if pod.Spec.NodeName == "" || pods.Released(pod) {
		return false
	}
	node := c.node(pod.Spec.NodeName)
	if node == nil {
		return c.Chooses("missing-node-pods", "collect")
	}
	return objects.Deleting(pod) && !nodes.Ready(node) && nodes.HasTaint(node, corev1.TaintNodeOutOfService)
}
