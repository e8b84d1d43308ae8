// Package sidecars is the external attacher and the external provisioner, which run beside a vSphere CSI driver.
//
// # What it models
//
// The attacher puts its finalizer on a VolumeAttachment and its volume, and the node's ID in an annotation, from which
// it takes the ID once the Node is gone. It records a failure as an attachError or a detachError. The provisioner does
// not delete a volume that has a VolumeAttachment.
//
// # Where it differs
//
// An attachError or detachError is written when its message changes, so its time is that of the first such failure.
// A node's ID comes from its Node, where upstream reads the CSINode that goes with it. It leaves out gRPC, topology,
// resizing and volume snapshots.
//
// # What is inferred
//
// That a VolumeAttachment stays attached after a failed detach, and the back-off from 1 s to 5 minutes.
package sidecars

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/storage/binding"
)

const (
	driverName = "csi.vsphere.vmware.com"

	attacherContainer    = "csi-attacher"
	provisionerContainer = "csi-provisioner"
)

// Driver is a CSI controller service. Its methods that take a context may yield, and succeed if there is nothing to do.
type Driver interface {
	// NodeID is what the driver's node plugin calls a node.
	NodeID(node *corev1.Node) string
	// CreateVolume returns the volume's handle.
	CreateVolume(ctx context.Context, order *binding.Order) (string, error)
	DeleteVolume(ctx context.Context, handle string) error
	// Publish attaches a volume, and returns its disk's UUID.
	Publish(ctx context.Context, handle, nodeID string) (string, error)
	Unpublish(ctx context.Context, handle, nodeID string) error
}

// Pod returns the controller's pod, to which the caller adds the releases and the driver's decisions.
func Pod(newDriver func(*component.Env) (Driver, error)) component.Component {
	return component.Component{
		Name:       "csi",
		Namespace:  "vmware-system-csi",
		Deployment: "vsphere-csi-controller",
		Containers: []string{"vsphere-csi-controller", attacherContainer, provisionerContainer},
		Inferred:   "a VolumeAttachment stays attached after a failed detach, which is retried with a back-off from 1 s to 5 min",
		Decisions:  decisions(),
		Start: func(env *component.Env) error {
			if env.Cluster == env.Management() {
				return errors.New("this CSI controller runs only in a workload cluster")
			}
			driver, err := newDriver(env)
			if err != nil {
				return err
			}
			registerAttacher(env, driver)
			registerProvisioner(env, driver)
			return nil
		},
	}
}

// Fail logs a driver's error, and returns it as a sidecar would receive it.
func Fail(env *component.Env, err error) error {
	message := component.ErrorText(err)
	env.Log.Error(nil, message)
	return errors.New("rpc error: code = Internal desc = " + message)
}

// withBackOff retries as the sidecars do. sync logs its own errors.
func withBackOff(sync func(context.Context, client.ObjectKey) error) reconcile.Reconciler {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](time.Second, 5*time.Minute)
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		if err := sync(ctx, request.NamespacedName); err != nil {
			return reconcile.Result{RequeueAfter: backoff.When(request)}, nil
		}
		backoff.Forget(request)
		return reconcile.Result{}, nil
	})
}
