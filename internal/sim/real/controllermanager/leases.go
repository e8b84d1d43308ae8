package controllermanager

import (
	"context"
	"fmt"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/nodes"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/objects"
)

// These are upstream's defaults.
const (
	gracePeriod   = 50 * time.Second
	monitorPeriod = 5 * time.Second
	leaseDuration = 40 * time.Second
	renewEvery    = leaseDuration / 4
)

// Start renews the Lease of each Node whose kubelet is beating, for as long as the real process lives.
func Start(env *component.Env) {
	mirror := env.Cluster.Mirror
	c := env.Controller("node-leases", reconcile.Func(func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
		renew(ctx, mirror.Plane().Client, nodesThat(env, env.Cluster.Heartbeats.Beating), env.Now().Add(mirror.Offset()))
		// The clock waits for a watch only once the mirror knows what it is owed.
		return reconcile.Result{RequeueAfter: renewEvery}, mirror.Sync(ctx)
	}))
	c.Enqueue(everyNode())
	env.OnHeartbeat(func(string) { c.Enqueue(everyNode()) })
}

// ShortestJump is long enough for a silent Node to turn Unknown, while there is one. To publish shifts the Node's
// heartbeat time and its Lease, which the next two passes of the node monitor each take for a sign of life.
func ShortestJump(env *component.Env) time.Duration {
	for node := range objects.Each[corev1.Node](env.Client) {
		if !env.Cluster.Heartbeats.Beating(node.Name) && nodes.Readiness(node) != corev1.ConditionUnknown {
			return gracePeriod + 4*monitorPeriod
		}
	}
	return 0
}

func everyNode() client.ObjectKey { return client.ObjectKey{Name: "nodes"} }

// nodesThat reads past the controller manager's cache, which is not the kubelets'.
func nodesThat(env *component.Env, alive func(node string) bool) (found []metav1.OwnerReference) {
	for node := range objects.Each[corev1.Node](env.Cluster.Client()) {
		if alive(node.Name) {
			found = append(found, metav1.OwnerReference{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID})
		}
	}
	return found
}

// renew reports no failure. As for a kubelet, the next renewal makes up for it.
func renew(ctx context.Context, api client.Client, owners []metav1.OwnerReference, now time.Time) {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"renewTime":%q}}`, now.UTC().Format(metav1.RFC3339Micro)))
	var round sync.WaitGroup
	for _, node := range owners {
		lease := &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Namespace: corev1.NamespaceNodeLease, Name: node.Name, OwnerReferences: []metav1.OwnerReference{node}},
			Spec: coordinationv1.LeaseSpec{
				HolderIdentity: &node.Name, LeaseDurationSeconds: new(int32(leaseDuration / time.Second)), RenewTime: new(metav1.NewMicroTime(now)),
			},
		}
		round.Go(func() {
			if apierrors.IsNotFound(api.Patch(ctx, lease, patch)) {
				_ = api.Create(ctx, lease)
			}
		})
	}
	round.Wait()
}
