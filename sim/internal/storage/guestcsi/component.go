package guestcsi

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/sim/internal/component"
)

const (
	driverName = "csi.vsphere.vmware.com"

	attacherContainer    = "csi-attacher"
	provisionerContainer = "csi-provisioner"
)

// Component is the controller's pod.
func Component() component.Component {
	return component.Component{
		Name:       "csi",
		Namespace:  "vmware-system-csi",
		Deployment: "vsphere-csi-controller",
		Containers: []string{"vsphere-csi-controller", attacherContainer, provisionerContainer},
		Releases:   []string{"v2.5.0"},
		Inferred:   "a VolumeAttachment stays attached after a failed detach, which is retried with a back-off from 1 s to 5 min",
		Start:      start,
	}
}

func start(env *component.Env) error {
	if env.Cluster == env.Management() {
		return errors.New("the guest CSI controller runs only in a workload cluster")
	}
	d := &driver{env: env, supervisor: env.ClientFor(env.Management()), namespace: env.Cluster.Key.Namespace}
	registerAttacher(env, d)
	registerProvisioner(env, d)
	return nil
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
