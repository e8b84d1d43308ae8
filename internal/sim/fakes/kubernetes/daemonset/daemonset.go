package daemonset

import (
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/engine"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/pods"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/revisions"
)

const (
	name      = "daemonset"
	hashLabel = appsv1.DefaultDaemonSetUniqueLabelKey
	batch     = 5 * time.Second
)

// Start runs the DaemonSet controller.
func Start(env *component.Env) {
	reconciler := component.Reconciling(env.Client, func(ctx context.Context, set *appsv1.DaemonSet) (reconcile.Result, error) {
		if objects.Deleting(set) {
			return reconcile.Result{}, nil
		}
		p := &pass{Env: env, set: set, availability: pods.Availability{Now: env.Now(), MinReadySeconds: set.Spec.MinReadySeconds}}
		err := p.sync(ctx)
		return reconcile.Result{RequeueAfter: p.availability.Recheck}, err
	})
	c := env.ControllerWith(name, reconciler, engine.QueueOptions{MinInterval: batch}).
		For(&appsv1.DaemonSet{}).SeesOwnWrites(&corev1.Pod{}).
		WatchKind(env.Client, pods.Kind(), objects.Claimants[appsv1.DaemonSet](env.Client))
	component.Watch(c, env.Client, func(*corev1.Node) []client.ObjectKey {
		return objects.KeysWhere(env.Client, func(*appsv1.DaemonSet) bool { return true })
	})
	watchNewNodes(env)
}

// pass is one look at a DaemonSet.
type pass struct {
	*component.Env
	set          *appsv1.DaemonSet
	hash         string
	availability pods.Availability
}

func (p *pass) sync(ctx context.Context) error {
	revision, err := revisions.Record(ctx, p.Client, p.set, p.set.Spec.Selector, &p.set.Spec.Template)
	if err != nil {
		return err
	}
	p.hash = revision.Labels[hashLabel]
	owned, err := objects.Claim[corev1.Pod](ctx, p.Client, p.set, p.set.Spec.Selector)
	if err != nil {
		return err
	}
	placements := p.place(owned)
	for _, placement := range placements {
		if err := p.manage(ctx, placement); err != nil {
			return err
		}
	}
	if p.set.Spec.UpdateStrategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
		if err := p.roll(ctx, placements); err != nil {
			return err
		}
	}
	// A pod that has only just been created will have started by the next pass, which saves a write.
	if slices.ContainsFunc(placements, func(at *placement) bool {
		return at.daemon != nil && !pods.Ready(at.daemon) && p.Since(at.daemon.CreationTimestamp.Time) < time.Second
	}) {
		p.availability.Recheck = batch
		return nil
	}
	p.updateStatus(placements)
	return nil
}

// manage leaves the Node with the one pod that it should have, or with none.
func (p *pass) manage(ctx context.Context, at *placement) error {
	if len(at.pods) == 0 && at.wanted {
		at.daemon = p.newPod(at.node)
		return p.Client.Create(ctx, at.daemon)
	}
	for _, pod := range at.pods {
		if at.daemon == nil && at.allowed && pods.Active(pod) {
			at.daemon = pod
		} else if !objects.Deleting(pod) {
			if err := p.Client.Delete(ctx, pod); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}

// roll deletes outdated pods: those that are not available at once, and the others within maxUnavailable.
func (p *pass) roll(ctx context.Context, placements []*placement) error {
	var wanted, unavailable int
	for _, at := range placements {
		if at.wanted {
			wanted++
			if at.daemon == nil || !p.availability.Of(at.daemon) {
				unavailable++
			}
		}
	}
	limit, err := intstr.GetScaledValueFromIntOrPercent(p.set.Spec.UpdateStrategy.RollingUpdate.MaxUnavailable, wanted, true)
	if err != nil {
		return err
	}
	for _, at := range placements {
		if !at.wanted || at.daemon == nil || at.daemon.Labels[hashLabel] == p.hash {
			continue
		}
		if p.availability.Of(at.daemon) {
			if unavailable >= max(1, limit) {
				continue
			}
			unavailable++
		}
		if err := p.Client.Delete(ctx, at.daemon); client.IgnoreNotFound(err) != nil {
			return err
		}
		at.daemon = nil
	}
	return nil
}

func (p *pass) updateStatus(placements []*placement) {
	status := appsv1.DaemonSetStatus{ObservedGeneration: p.set.Generation}
	var daemons []*corev1.Pod
	for _, at := range placements {
		switch {
		case at.wanted:
			status.DesiredNumberScheduled++
			if at.daemon != nil {
				daemons = append(daemons, at.daemon)
			}
		case at.daemon != nil:
			status.NumberMisscheduled++
		}
	}
	status.CurrentNumberScheduled = int32(len(daemons))
	status.UpdatedNumberScheduled = pods.Count(daemons, func(pod *corev1.Pod) bool { return pod.Labels[hashLabel] == p.hash })
	status.NumberReady = pods.Count(daemons, pods.Ready)
	status.NumberAvailable = pods.Count(daemons, p.availability.Of)
	status.NumberUnavailable = status.DesiredNumberScheduled - status.NumberAvailable
	p.set.Status = status
}
