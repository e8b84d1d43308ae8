package daemonset

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/pods"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/revisions"
)

// watchNewNodes gives a Node its network plugin at once. Whole passes come in batches, and a Node that waited for one would
// be NotReady for long enough to be written into the status of its Machine and of all that Machine's owners.
func watchNewNodes(env *component.Env) {
	c := env.Controller(name, component.Reconciling(env.Client, func(ctx context.Context, node *corev1.Node) (reconcile.Result, error) {
		for _, set := range objects.Where(env.Client, func(set *appsv1.DaemonSet) bool {
			return pods.ConfiguresNetwork(&set.Spec.Template.Spec) && !objects.Deleting(set)
		}) {
			if err := (&pass{Env: env, set: set}).serve(ctx, node); err != nil {
				return reconcile.Result{}, err
			}
		}
		return reconcile.Result{}, nil
	})).SeesOwnWrites(&corev1.Pod{})
	component.WatchChanges(c, func(_, _ *corev1.Node) bool { return false }, component.Itself[*corev1.Node])
}

// serve creates the DaemonSet's pod on one Node, if that has none and should.
func (p *pass) serve(ctx context.Context, node *corev1.Node) error {
	for pod := range objects.Each[corev1.Pod](p.Client) {
		if pod.Spec.NodeName == node.Name && metav1.IsControlledBy(pod, p.set) {
			return nil
		}
	}
	revision, err := revisions.Record(ctx, p.Client, p.set, p.set.Spec.Selector, &p.set.Spec.Template)
	if err != nil {
		return err
	}
	p.hash = revision.Labels[hashLabel]
	return p.manage(ctx, placeOn(node, p.probe()))
}
