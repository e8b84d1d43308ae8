package sim

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/engine"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/pods"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

// The kubelet's back-off doubles from the first to the longest. It is forgotten once a container has run for twice that.
const (
	firstBackOff   = 10 * time.Second
	longestBackOff = 5 * time.Minute
)

// crashes is the state of a program that ends by itself.
type crashes struct {
	backOff time.Duration
	// restarter is the process that waits out the back-off.
	restarter *engine.Process
	// doomed is how many more starts end at once.
	doomed int
	// culprit is the controller whose write is to end it, or empty for any.
	culprit string
	// previous is read by the logs route, outside the scheduler.
	previous atomic.Pointer[previousContainer]
}

// Crash says when a component's process ends.
type Crash struct {
	// After picks out writes of the component. If it is nil, the process ends now, and again at each start.
	After func(Event) bool
	// Nth is the picked write of each life after which it ends. The default is the first.
	Nth int
	// Times is how many lives end so. The default is one.
	Times int
	// Struck, if set, is called when a write that After has picked ends the process.
	Struck func()
}

// Crash ends a component's process, now or after a write, and does not wait. Its container restarts in the same
// pod after the kubelet's back-off. It replaces an earlier Crash of that component. For a target that names one
// controller, only that one's writes count, and After defaults to any.
func (w *World) Crash(target string, crash Crash) error {
	name, controller, err := w.checkTarget(target)
	if err != nil {
		return err
	}
	w.callOffCrashes(name)
	if crash.After == nil && controller != "" {
		crash.After = func(Event) bool { return true }
	}
	if crash.After != nil {
		w.crashAfterWrite(name, controller, crash)
		return nil
	}
	return w.eachRunning(name, func(p *program) {
		p.doomed = max(1, crash.Times) - 1
		p.running.Stop()
	})
}

func (w *World) crashAfterWrite(name, controller string, crash Crash) {
	for _, p := range w.programs.named(name) {
		p.culprit = controller
	}
	w.reals.FollowWrites(name, true)
	left, picked := max(1, crash.Times), map[kube.Process]int{}
	for _, cluster := range w.bed.Clusters() {
		cluster.Link(name, "").AfterWrite = func(writer kube.Process, changes []kube.Change) {
			if left == 0 || !covers(controller, writer.Controller()) ||
				!slices.ContainsFunc(changes, func(c kube.Change) bool { return crash.After(writeEvent(w.Now(), cluster.Name(), c)) }) {
				return
			}
			if picked[writer]++; picked[writer] >= crash.Nth {
				left--
				w.reals.FollowWrites(name, left > 0)
				delete(picked, writer)
				if crash.Struck != nil {
					crash.Struck()
				}
				writer.Exit()
			}
		}
	}
}

func writeEvent(now time.Time, cluster string, change kube.Change) Event {
	scratch := newTimeline("")
	scratch.addWrite(now, cluster, change)
	return scratch.events[0]
}

func (w *World) callOffCrashes(name string) {
	w.reals.FollowWrites(name, false)
	for _, cluster := range w.bed.Clusters() {
		cluster.Link(name, "").AfterWrite = nil
	}
	for _, p := range w.programs.named(name) {
		p.doomed, p.culprit = 0, ""
	}
}

// crashed is called when a program's process ends without the runtime having stopped it.
func (p *programs) crashed(program *program, release string, started time.Time) {
	program.running = nil
	program.serveWebhooks(false)
	ended := p.bed.Engine.Now()
	if ended.Sub(started) > 2*longestBackOff {
		program.backOff = 0
	}
	program.backOff = min(max(firstBackOff, 2*program.backOff), longestBackOff)
	program.previous.Store(&previousContainer{pod: program.pod, started: started, ended: ended})
	exit := corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error", StartedAt: metav1.NewTime(started), FinishedAt: metav1.NewTime(ended)}
	runtime := component.Component{Name: "runtime of " + program.Name, Containers: []string{"containerd"}, FieldManager: "kubelet",
		Start: func(env *component.Env) error {
			program.restarter = env.Process
			env.Go("restart", func(ctx context.Context) {
				if err := p.restartContainer(ctx, env, program, release, exit); err != nil {
					env.Log.Error(err, "Error syncing pod, skipping")
				}
				env.Stop()
			})
			return nil
		}}
	_, _ = p.bed.Start(runtime, program.cluster, "", "") // Its Start cannot fail.
}

func (p *programs) restartContainer(ctx context.Context, env *component.Env, program *program, release string, exit corev1.ContainerStateTerminated) error {
	program.reportContainer(ctx, env, func(pod *corev1.Pod, status *corev1.ContainerStatus) {
		exit.ContainerID = status.ContainerID
		status.LastTerminationState = corev1.ContainerState{Terminated: &exit}
		status.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{
			Reason:  "CrashLoopBackOff",
			Message: fmt.Sprintf("back-off %s restarting failed container=%s pod=%s_%s", program.backOff, status.Name, pod.Name, pod.Namespace),
		}}
		env.Event(ctx, "kubelet", pod, corev1.EventTypeWarning, "BackOff",
			fmt.Sprintf("Back-off restarting failed container %s in pod %s_%s", status.Name, pod.Name, pod.Namespace))
	})
	if err := env.Sleep(ctx, program.backOff); err != nil {
		return err
	}
	program.reportContainer(ctx, env, func(_ *corev1.Pod, status *corev1.ContainerStatus) {
		status.RestartCount++
		status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(env.Now())}}
	})
	program.restarter = nil
	replaced := *program.previous.Load()
	replaced.replaced = true
	program.previous.Store(&replaced)
	if err := p.startContainer(program, release); err != nil {
		return err
	}
	if program.doomed > 0 {
		program.doomed--
		program.running.Stop()
	}
	return nil
}

// reportContainer edits the status of the first container in the program's pod, and the readiness that follows
// from it. A static program leads in its first mirror pod. The container goes its way even if the write fails.
func (p *program) reportContainer(ctx context.Context, env *component.Env, edit func(*corev1.Pod, *corev1.ContainerStatus)) {
	candidates := kube.List[corev1.Pod](env.Client, client.InNamespace(p.Namespace))
	i := slices.IndexFunc(candidates, func(pod *corev1.Pod) bool {
		return (pod.Name == p.pod || p.Static && pod.Labels["component"] == p.Deployment) && len(pod.Status.ContainerStatuses) > 0
	})
	if i < 0 {
		return
	}
	pod := candidates[i]
	status := &pod.Status.ContainerStatuses[0]
	edit(pod, status)
	running := status.State.Running != nil
	status.Ready, status.Started = running, &running
	for _, kind := range []corev1.PodConditionType{corev1.PodReady, corev1.ContainersReady} {
		condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue}
		if !running {
			condition.Status, condition.Reason = corev1.ConditionFalse, "ContainersNotReady"
			condition.Message = fmt.Sprintf("containers with unready status: [%s]", status.Name)
		}
		pods.SetCondition(pod, condition, env.Now())
	}
	if err := env.Client.Save(ctx, pod); err != nil {
		env.Log.Error(err, "Failed to update status for pod", "pod", pod.Name)
	}
}
