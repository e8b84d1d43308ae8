package intree

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
)

const (
	shutdownTaint = "node.cloudprovider.kubernetes.io/shutdown"

	shortestRecheck = 5 * time.Second
	longestRecheck  = 2 * time.Minute
)

var errInstanceNotFound = errors.New("instance not found")

// nodeController asks the provider about Nodes that are not Ready.
type nodeController struct {
	env   *component.Env
	nodes *nodeManager
}

func registerNodeController(env *component.Env, nodes *nodeManager) {
	env.Controller("cloud-node-lifecycle", &nodeController{env: env, nodes: nodes}).For(&corev1.Node{})
}

func (c *nodeController) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	node := kube.Find[corev1.Node](c.env.Client, "", request.Name)
	if node == nil {
		return reconcile.Result{}, nil
	}
	since, notReady := notReadySince(node)
	if !notReady {
		return reconcile.Result{}, c.setShutdownTaint(ctx, node, false)
	}
	recheck := reconcile.Result{RequeueAfter: min(max(c.env.Since(since), shortestRecheck), longestRecheck)}

	vm, err := c.instanceID(ctx, node.Name)
	// vCenter may have kept the step waiting.
	if node = kube.Find[corev1.Node](c.env.Client, "", request.Name); node == nil {
		return reconcile.Result{}, nil
	}
	switch {
	case errors.Is(err, errInstanceNotFound):
		return reconcile.Result{}, c.delete(ctx, node)
	case err != nil:
		c.env.Log.Error(err, fmt.Sprintf("Error determining if node %s exists in cloud", node.Name))
	case !vm.PoweredOn:
		if err := c.setShutdownTaint(ctx, node, true); err != nil {
			return reconcile.Result{}, err
		}
	}
	return recheck, nil
}

// instanceID is the provider's InstanceID, but returns the whole VM.
func (c *nodeController) instanceID(ctx context.Context, node string) (vsphere.VM, error) {
	_, vm, err := c.nodes.find(ctx, node)
	if errors.Is(err, errNoVM) || err == nil && !vm.PoweredOn && c.env.Chooses("powered-off-vm", "gone") {
		return vsphere.VM{}, errInstanceNotFound
	}
	return vm, err
}

func (c *nodeController) delete(ctx context.Context, node *corev1.Node) error {
	c.env.Log.Info("Deleting node (no longer present in cloud provider): " + node.Name)
	c.env.Event(ctx, "node-controller", node, corev1.EventTypeNormal, "DeletingNode",
		fmt.Sprintf("Node %[1]s event: Deleting Node %[1]s because it's not present according to cloud provider", node.Name))
	return client.IgnoreNotFound(c.env.Client.Delete(ctx, node))
}

func (c *nodeController) setShutdownTaint(ctx context.Context, node *corev1.Node, wanted bool) error {
	isShutdown := func(taint corev1.Taint) bool { return taint.Key == shutdownTaint }
	if !c.env.Chooses("powered-off-vm", "taint") || slices.ContainsFunc(node.Spec.Taints, isShutdown) == wanted {
		return nil
	}
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isShutdown)
	if wanted {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: shutdownTaint, Effect: corev1.TaintEffectNoSchedule})
	}
	return c.env.Client.Save(ctx, node)
}

func notReadySince(node *corev1.Node) (time.Time, bool) {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.LastTransitionTime.Time, condition.Status != corev1.ConditionTrue
		}
	}
	return time.Time{}, false
}
