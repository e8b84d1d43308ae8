package status

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	legacy "sigs.k8s.io/cluster-api/util/conditions/deprecated/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/kube"
	"github.com/vrepro/vrepro/sim/internal/component"
)

// detailDelay is longer than a Machine takes to start, so that its passing states cost its owners no writes.
const detailDelay = 90 * time.Second

// Batched is component.Reconciling for objects whose status repeats that of others. A change to the metadata, to
// what headline returns, or to which conditions are True is saved at once. Any other waits for detailDelay.
func Batched[T any, P interface {
	*T
	Object
}](env *component.Env, f func(context.Context, P) (reconcile.Result, error), headline func(P) []int32) reconcile.Reconciler {
	heldSince := map[reconcile.Request]time.Time{}
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		since, held := heldSince[request]
		delete(heldSince, request)
		object := kube.Find[T, P](env.Client, request.Namespace, request.Name)
		if object == nil {
			return reconcile.Result{}, nil
		}
		result, err := f(ctx, object)
		stored := kube.Find[T, P](env.Client, request.Namespace, request.Name)
		if stored == nil || equality.Semantic.DeepEqual(stored, object) {
			return result, err
		}
		if !held {
			since = env.Now()
		}
		if wait := detailDelay - env.Since(since); wait > 0 && err == nil &&
			outline(stored) == outline(object) && slices.Equal(headline(stored), headline(object)) {
			heldSince[request] = since
			return reconcile.Result{RequeueAfter: Sooner(result.RequeueAfter, wait)}, nil
		}
		return result, errors.Join(err, env.Client.Save(ctx, object))
	})
}

func outline(object Object) string {
	var text strings.Builder
	fmt.Fprint(&text, object.GetFinalizers(), object.GetLabels(), object.GetAnnotations(), len(object.GetOwnerReferences()),
		legacy.IsTrue(object, clusterv1.ReadyV1Beta1Condition), conditions.GetReason(object, clusterv1.DeletingCondition))
	for _, c := range object.GetConditions() {
		fmt.Fprint(&text, c.Type, c.Status == metav1.ConditionTrue, c.ObservedGeneration)
	}
	return text.String()
}

// Values dereferences counters for a headline.
func Values(counters ...*int32) []int32 {
	values := make([]int32, len(counters))
	for i, counter := range counters {
		values[i] = ptr.Deref(counter, -1)
	}
	return values
}
