package cloudprovider

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/engine"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/nodes"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

const (
	program            = "vsphere-cloud-controller-manager"
	providerIDPrefix   = "vsphere://"
	uninitializedTaint = "node.cloudprovider.kubernetes.io/uninitialized"
	shutdownTaint      = "node.cloudprovider.kubernetes.io/shutdown"

	shortestPoll = 5 * time.Second
	longestPoll  = 2 * time.Minute
)

//nolint:staticcheck // These are upstream's texts.
var (
	errNoVM        = errors.New("No VM found")
	errNoGuestInfo = errors.New("VM Guest hostname is empty")
)

// Component returns the cloud controller manager.
func Component() component.Component {
	return component.Component{
		Name: "cloud-provider", Namespace: metav1.NamespaceSystem, Deployment: program, Containers: []string{program},
		Releases: []string{"v1.34.0"}, ConfigSecret: "cloud-provider-vsphere-credentials", Decisions: decisions(), Start: start,
	}
}

type controller struct {
	*component.Env
	// find returns nil if the Node's VM is gone. It may yield.
	find func(context.Context, *corev1.Node) (*instance, error)
	// polls says that nothing announces a change to a VM.
	polls   bool
	backoff workqueue.TypedRateLimiter[reconcile.Request]
}

// lookupError is a failure to find a Node's VM.
type lookupError struct {
	error
	node *corev1.Node
}

func start(env *component.Env) error {
	c := &controller{Env: env, backoff: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](shortestPoll, longestPoll)}
	queue := env.ControllerWith("cloud-node", c, engine.QueueOptions{FirstRetry: shortestPoll, LastRetry: longestPoll}).For(&corev1.Node{})
	if env.Flavour == fixtures.Supervisor {
		c.useSupervisor(queue)
		return nil
	}
	return c.useVCenter()
}

// Reconcile logs a failed lookup itself, because upstream is not built on controller-runtime.
func (c *controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	result, err := c.sync(ctx, request)
	if failed, ok := errors.AsType[lookupError](err); ok && ctx.Err() == nil {
		c.logFailure(failed.node, failed.error)
		return reconcile.Result{RequeueAfter: c.backoff.When(request)}, nil
	}
	c.backoff.Forget(request)
	return result, err
}

func (c *controller) sync(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	asked := kube.Find[corev1.Node](c.Client, "", request.Name)
	if asked == nil {
		return reconcile.Result{}, nil
	}
	if nodes.Ready(asked) && !nodes.HasTaint(asked, uninitializedTaint) {
		setTaint(asked, shutdownTaint, false)
		return reconcile.Result{}, c.Client.Save(ctx, asked)
	}
	if nodes.HasTaint(asked, uninitializedTaint) {
		c.Log.Info("Initializing node " + asked.Name + " with cloud provider")
	}
	vm, err := c.find(ctx, asked)
	if err != nil && c.Chooses("lookup-error", "retry") {
		return reconcile.Result{}, lookupError{err, asked}
	}
	if vm != nil && vm.off && c.Chooses("powered-off-vm", "gone") {
		vm = nil
	}
	// The lookup may have yielded.
	node := kube.Find[corev1.Node](c.Client, "", request.Name)
	switch {
	case node == nil || node.UID != asked.UID:
		return reconcile.Result{}, nil
	case vm == nil && (nodes.Ready(node) || c.Chooses("missing-vm", "retry")):
		return reconcile.Result{}, lookupError{errNoVM, node}
	case vm == nil:
		return reconcile.Result{}, c.deleteNode(ctx, node)
	case vm.unreported && nodes.HasTaint(node, uninitializedTaint) && c.Chooses("unreported-guest", "retry"):
		return reconcile.Result{}, lookupError{errNoGuestInfo, node}
	case vm.unreported && c.Chooses("unreported-guest", "retry"):
		// Upstream asks about the power only once it has read the guest's addresses.
		c.logFailure(node, errNoGuestInfo)
		return reconcile.Result{RequeueAfter: c.nextPoll(node)}, nil
	}
	c.initialize(node, vm)
	setTaint(node, shutdownTaint, !nodes.Ready(node) && vm.off)
	return reconcile.Result{RequeueAfter: c.nextPoll(node)}, c.Client.Save(ctx, node)
}

// logFailure is in the words of upstream's node controller, or else of its node lifecycle controller.
func (c *controller) logFailure(node *corev1.Node, err error) {
	if !nodes.HasTaint(node, uninitializedTaint) {
		c.Log.Error(nil, fmt.Sprintf("error checking if node %s exists: %s", node.Name, component.ErrorText(err)))
		return
	}
	c.Log.Error(fmt.Errorf("error syncing '%s': failed to get instance metadata for node %[1]s: "+
		"failed to get instance ID from cloud provider: %w, requeuing", node.Name, err), "Unhandled Error")
}

func (c *controller) initialize(node *corev1.Node, vm *instance) {
	if !nodes.HasTaint(node, uninitializedTaint) || vm.biosUUID == "" {
		return
	}
	if node.Spec.ProviderID == "" {
		node.Spec.ProviderID = providerIDPrefix + vm.biosUUID
	}
	setTaint(node, uninitializedTaint, false)
	c.Log.Info("Successfully initialized node " + node.Name + " with cloud provider")
}

func (c *controller) deleteNode(ctx context.Context, node *corev1.Node) error {
	if node.DeletionTimestamp != nil {
		return nil
	}
	c.Log.Info("deleting node since it is no longer present in cloud provider: " + node.Name)
	c.Event(ctx, "cloud-node-lifecycle-controller", node, corev1.EventTypeNormal, "DeletingNode",
		fmt.Sprintf("Deleting node %s because it does not exist in the cloud provider", node.Name))
	return client.IgnoreNotFound(c.Client.Delete(ctx, node))
}

// nextPoll is zero if there is no need to ask again.
func (c *controller) nextPoll(node *corev1.Node) time.Duration {
	if !c.polls || nodes.Ready(node) {
		return 0
	}
	since := node.CreationTimestamp
	if ready := nodes.Condition(node, corev1.NodeReady); ready != nil {
		since = ready.LastTransitionTime
	}
	return min(max(c.Since(since.Time)/4, shortestPoll), longestPoll).Truncate(shortestPoll)
}

func setTaint(node *corev1.Node, key string, wanted bool) {
	nodes.SetTaint(node, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule}, wanted)
}
