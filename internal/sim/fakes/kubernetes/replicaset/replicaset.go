// Package replicaset keeps a ReplicaSet's pods at their number. It follows Kubernetes 1.34.
//
// Modelled: adoption and release; removing the least useful pods first; the status counts, with minReadySeconds.
//
// Left out: events, the ReplicaFailure condition, deletion costs, and slow start.
package replicaset

import (
	"cmp"
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/engine"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/pods"
)

type controller struct{ *component.Env }

// Start runs the ReplicaSet controller.
func Start(env *component.Env) {
	env.ControllerWith("replicaset", component.Reconciling(env.Client, controller{env}.sync), engine.QueueOptions{MinInterval: time.Second}).
		For(&appsv1.ReplicaSet{}).SeesOwnWrites(&corev1.Pod{}).
		WatchKind(env.Client, pods.Kind(), objects.Claimants[appsv1.ReplicaSet](env.Client))
}

func (c controller) sync(ctx context.Context, set *appsv1.ReplicaSet) (reconcile.Result, error) {
	if objects.Deleting(set) {
		return reconcile.Result{}, nil
	}
	owned, err := objects.Claim[corev1.Pod](ctx, c.Client, set, set.Spec.Selector)
	if err != nil {
		return reconcile.Result{}, err
	}
	active, err := c.scale(ctx, set, slices.DeleteFunc(owned, func(pod *corev1.Pod) bool { return !pods.Active(pod) }))

	availability := pods.Availability{Now: c.Now(), MinReadySeconds: set.Spec.MinReadySeconds}
	templateLabels := labels.SelectorFromValidatedSet(set.Spec.Template.Labels)
	set.Status = appsv1.ReplicaSetStatus{
		ObservedGeneration:   set.Generation,
		Replicas:             int32(len(active)),
		FullyLabeledReplicas: pods.Count(active, func(pod *corev1.Pod) bool { return templateLabels.Matches(labels.Set(pod.Labels)) }),
		ReadyReplicas:        pods.Count(active, pods.Ready),
		AvailableReplicas:    pods.Count(active, availability.Of),
	}
	return reconcile.Result{RequeueAfter: availability.Recheck}, err
}

// scale returns the pods that are active afterwards, even if it fails.
func (c controller) scale(ctx context.Context, set *appsv1.ReplicaSet, active []*corev1.Pod) ([]*corev1.Pod, error) {
	wanted := int(*set.Spec.Replicas)
	for len(active) < wanted {
		pod := pods.FromTemplate(c.Env, set, &set.Spec.Template)
		if err := c.Client.Create(ctx, pod); err != nil {
			return active, err
		}
		active = append(active, pod)
	}
	slices.SortStableFunc(active, func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(progress(a), progress(b)), b.CreationTimestamp.Compare(a.CreationTimestamp.Time))
	})
	for ; len(active) > wanted; active = active[1:] {
		if err := c.Client.Delete(ctx, active[0]); client.IgnoreNotFound(err) != nil {
			return active, err
		}
	}
	return active, nil
}

// progress ranks a pod by how much would be lost with it.
func progress(pod *corev1.Pod) int {
	switch {
	case pod.Spec.NodeName == "":
		return 0
	case pod.Status.Phase != corev1.PodRunning:
		return 1
	case !pods.Ready(pod):
		return 2
	}
	return 3
}
