package nodelifecycle

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/nodes"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/pods"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

const evictionController = "taint-eviction-controller"

type evictor struct {
	*component.Env
	// noticed stands in, by node, for the timeAdded of taints that have none.
	noticed map[string]map[string]time.Time
	beyond  time.Duration
}

// StartEviction runs the taint eviction controller alone, for the pods that tolerate their Node's taints for
// longer than beyond.
func StartEviction(env *component.Env, beyond time.Duration) {
	e := evictor{Env: env, noticed: map[string]map[string]time.Time{}, beyond: beyond}
	c := env.Controller(evictionController, e).For(&corev1.Node{})
	component.Watch(c, env.Client, func(pod *corev1.Pod) []client.ObjectKey {
		if len(e.noticed[pod.Spec.NodeName]) == 0 {
			return nil
		}
		return []client.ObjectKey{{Name: pod.Spec.NodeName}}
	})
}

func (e evictor) Reconcile(ctx context.Context, request reconcile.Request) (result reconcile.Result, err error) {
	taints := e.evictingTaints(request.Name)
	if len(taints) == 0 {
		return result, nil
	}
	for _, pod := range pods.On(e.Client, request.Name) {
		left, limited := e.timeLeft(pod, taints)
		switch tolerated, _ := Tolerated(pod, taints); {
		case !limited || objects.Deleting(pod) || tolerated <= e.beyond:
		case left <= 0:
			if err := e.evict(ctx, pod); err != nil {
				return result, err
			}
		case result.RequeueAfter == 0 || left < result.RequeueAfter:
			result.RequeueAfter = left
		}
	}
	return result, nil
}

// evictingTaints returns the Node's NoExecute taints, and notes since when it has had each.
func (e evictor) evictingTaints(name string) []corev1.Taint {
	node := kube.Find[corev1.Node](e.Client, "", name)
	if node == nil {
		delete(e.noticed, name)
		return nil
	}
	taints := slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Effect != corev1.TaintEffectNoExecute })
	since := map[string]time.Time{}
	for _, taint := range taints {
		switch before, known := e.noticed[name][taint.Key]; {
		case taint.TimeAdded != nil:
			since[taint.Key] = taint.TimeAdded.Time
		case known:
			since[taint.Key] = before
		default:
			since[taint.Key] = e.Now()
		}
	}
	e.noticed[name] = since
	return taints
}

// Tolerated returns for how long a pod tolerates the NoExecute taints among these, if there is a limit.
func Tolerated(pod *corev1.Pod, taints []corev1.Taint) (shortest time.Duration, limited bool) {
	for _, taint := range taints {
		switch toleration := nodes.Toleration(pod, taint); {
		case taint.Effect != corev1.TaintEffectNoExecute:
		case toleration == nil:
			return 0, true
		case toleration.TolerationSeconds != nil:
			if d := max(0, time.Duration(*toleration.TolerationSeconds)*time.Second); !limited || d < shortest {
				shortest, limited = d, true
			}
		}
	}
	return shortest, limited
}

// timeLeft returns how long the pod may stay, if there is a limit.
func (e evictor) timeLeft(pod *corev1.Pod, taints []corev1.Taint) (left time.Duration, limited bool) {
	for _, taint := range taints {
		toleration := nodes.Toleration(pod, taint)
		if toleration == nil {
			return 0, true
		}
		if toleration.TolerationSeconds == nil {
			continue
		}
		endured := min(e.Since(e.noticed[pod.Spec.NodeName][taint.Key]), e.Since(pods.BoundAt(pod)))
		if rest := time.Duration(*toleration.TolerationSeconds)*time.Second - endured; !limited || rest < left {
			left, limited = rest, true
		}
	}
	return left, limited
}

func (e evictor) evict(ctx context.Context, pod *corev1.Pod) error {
	key := client.ObjectKeyFromObject(pod)
	e.Log.Info("Deleting pod", "controller", evictionController, "pod", key)
	e.Event(ctx, evictionController, pod, corev1.EventTypeNormal, "TaintManagerEviction", "Marking for deletion Pod "+key.String())
	if e.Chooses("disrupted-pod", "mark") {
		pods.MarkDisrupted(pod, "DeletionByTaintManager", "Taint manager: deleting due to NoExecute taint", e.Now())
		if err := e.Client.Save(ctx, pod); err != nil {
			return err
		}
	}
	return client.IgnoreNotFound(e.Client.Delete(ctx, pod))
}
