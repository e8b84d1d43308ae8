package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vrepro/vrepro/internal/sim/blueprint"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

// Restart is `kubectl rollout restart`, and waits for the new pod, in which the component starts with no memory.
// It may then crash.
func (w *World) Restart(ctx context.Context, component string) error {
	if err := w.checkComponent(component); err != nil {
		return err
	}
	return w.roll(ctx, component, func(_ *program, deployment *appsv1.Deployment) {
		metav1.SetMetaDataAnnotation(&deployment.Spec.Template.ObjectMeta, "kubectl.kubernetes.io/restartedAt", w.Now().Format(time.RFC3339))
	})
}

// SetRelease changes a component's image, and waits for the new pod.
func (w *World) SetRelease(ctx context.Context, component, release string) error {
	if err := CheckRelease(w.shape, component, release); err != nil || w.programs.releases[component] == release {
		return err
	}
	w.programs.releases[component] = release
	return w.roll(ctx, component, func(p *program, deployment *appsv1.Deployment) {
		deployment.Spec.Template.Spec.Containers = blueprint.Containers(p.Component, release)
	})
}

// Release returns the release that a component was last given.
func (w *World) Release(component string) string { return w.programs.releases[component] }

// Hold suspends a component. It keeps its memory, its pod stays Ready and its webhooks answer, but it does nothing
// else until Resume or a restart. A target such as "capi/machineset" suspends only that controller.
func (w *World) Hold(target string) error {
	name, controller, err := w.checkTarget(target)
	if err != nil {
		return err
	}
	if controller == "" {
		return w.eachRunning(name, func(p *program) { p.held = true })
	}
	if !slices.Contains(w.RunningControllers(name), controller) {
		return fmt.Errorf("%s is not running", target)
	}
	return w.eachRunning(name, func(p *program) { p.running.HoldQueues(controller) })
}

// Resume ends the holds and paused reconciles of a component or controller, and calls off its pauses and crashes that
// are still to come. A component's include those of its controllers.
func (w *World) Resume(target string) error {
	name, controller, err := w.checkTarget(target)
	if err != nil {
		return err
	}
	w.endPauses(name, controller)
	for _, p := range w.programs.named(name) {
		if covers(controller, p.culprit) {
			w.callOffCrashes(name)
		}
		p.held = p.held && controller != ""
		if p.running != nil {
			p.running.ResumeQueues(controller)
		}
	}
	return nil
}

func (w *World) eachRunning(name string, act func(*program)) error {
	if err := w.checkComponent(name); err != nil {
		return err
	}
	err := fmt.Errorf("%s is not running", name)
	for _, p := range w.programs.named(name) {
		if p.running != nil {
			act(p)
			err = nil
		}
	}
	return err
}

func (w *World) roll(ctx context.Context, name string, edit func(*program, *appsv1.Deployment)) error {
	for _, p := range w.programs.named(name) {
		if p.Static {
			if err := w.programs.run(p, "", w.Release(name)); err != nil {
				return err
			}
			continue
		}
		c, before := p.cluster.Client(), p.pod
		deployment := kube.Find[appsv1.Deployment](c, p.Namespace, p.Deployment)
		if deployment == nil {
			return fmt.Errorf("the Deployment %s/%s is gone", p.Namespace, p.Deployment)
		}
		edit(p, deployment)
		if err := c.Save(ctx, deployment); err != nil {
			return err
		}
		const limit = 10 * time.Minute
		if ok, err := w.AdvanceUntil(ctx, limit, func() bool { return p.pod != "" && p.pod != before }); err != nil {
			return err
		} else if !ok {
			return fmt.Errorf("%s/%s has no new running pod after %s", p.Namespace, p.Deployment, limit)
		}
	}
	return nil
}
