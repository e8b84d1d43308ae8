package sim

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/blueprint"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/controlplane/webhooks"
	"github.com/vrepro/vrepro/internal/sim/fakes"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/kubelet"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/testbed"
)

// programs is the container runtime: it runs each component for as long as one of its pods runs.
type programs struct {
	bed      *testbed.Testbed
	releases map[string]string
	all      []*program
}

type program struct {
	component.Component
	cluster *component.Cluster
	running *component.Env
	// pod leads among the program's pods.
	pod  string
	held bool
	// webhooks is nil if it serves none.
	webhooks *webhooks.Service
	crashes
}

func newPrograms(s *testbed.Testbed, releases map[string]string, custom []fixtures.CustomRelease) *programs {
	p := &programs{bed: s, releases: maps.Clone(releases)}
	for _, cluster := range s.Clusters() {
		components := fakes.Workload(s.Flavour)
		if cluster == s.Management && s.Hosted() {
			components = hostedComponents(s.Flavour)
		} else if cluster == s.Management {
			components = fakes.Management(s.Flavour)
		}
		for _, c := range components {
			service := cluster.Mirror.Plane().Routes.Service(testbed.WebhookOwner(c.Name))
			if service != nil {
				service.SetNamespace(c.Namespace)
			}
			p.all = append(p.all, &program{Component: c.WithReleases(custom...), cluster: cluster, webhooks: service})
		}
	}
	return p
}

func (p *programs) start() error {
	if p.bed.Flavour != fixtures.Plain {
		node := kubelet.Component(kubelet.Config{
			NodeName: "management-0", Version: "v" + fixtures.KubernetesVersion, Address: p.bed.Management.Address,
			Labels: map[string]string{blueprint.ControlPlaneRole: ""}, StaticPods: p.staticPods(p.bed.Management),
		})
		if p.bed.Hosted() {
			node = kubelet.Unbound()
		}
		if _, err := p.bed.Start(node, p.bed.Management, node.DefaultRelease(), "management-0"); err != nil {
			return err
		}
	}
	for _, program := range p.all {
		var err error
		if program.Static {
			err = p.run(program, "", p.releases[program.Name])
		} else {
			err = p.supervise(program)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *programs) staticPods(cluster *component.Cluster) (pods []corev1.Pod) {
	for _, program := range p.all {
		if program.Static && program.cluster == cluster {
			pods = append(pods, blueprint.StaticPod(program.Component, p.releases[program.Name]))
		}
	}
	return pods
}

// named returns a component's programs: one for each cluster that it runs in.
func (p *programs) named(name string) []*program {
	return slices.DeleteFunc(slices.Clone(p.all), func(program *program) bool { return program.Name != name })
}

// stop ends the program's container. Its webhooks stay up until it has first run, so that a world can be installed
// without waiting for pods.
func (p *program) stop() {
	running, restarter := p.running, p.restarter
	p.running, p.restarter, p.pod = nil, nil, ""
	if running != nil {
		running.Stop()
		p.serveWebhooks(false)
	}
	if restarter != nil {
		restarter.Stop()
	}
}

func (p *program) serveWebhooks(serve bool) {
	if p.webhooks != nil {
		p.webhooks.SetDown(!serve)
	}
}

// run starts the program in a new pod.
func (p *programs) run(program *program, pod, release string) error {
	program.stop()
	program.pod, program.backOff = pod, 0
	return p.startContainer(program, release)
}

func (p *programs) startContainer(program *program, release string) error {
	env, err := p.bed.Start(program.Component, program.cluster, release, program.pod)
	if err != nil {
		return err
	}
	program.running, program.held = env, false
	program.serveWebhooks(true)
	// A controller that cannot fill its caches does not start its workers.
	link := env.Link(program.cluster)
	synced := !link.Down()
	if !synced {
		link.OnChange(func() bool { synced = !link.Down(); return !synced })
	}
	env.PauseWhile(func() bool { return program.held || !synced })
	started := env.Now()
	env.OnStop(func() {
		if program.running == env {
			p.crashed(program, release, started)
		}
	})
	return nil
}

func (p *programs) supervise(program *program) error {
	selector := labels.SelectorFromSet(blueprint.PodLabels(program.Component))
	key := []client.ObjectKey{{Namespace: program.Namespace, Name: program.Deployment}}
	runtime := component.Component{Name: "runtime of " + program.Name, Containers: []string{"containerd"}, Start: func(env *component.Env) error {
		controller := env.Controller("pods", reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) {
			return reconcile.Result{}, p.elect(env, program, selector)
		}))
		component.Watch(controller, env.Client, func(pod *corev1.Pod) []client.ObjectKey {
			if selector.Matches(labels.Set(pod.Labels)) {
				return key
			}
			return nil
		})
		env.OnHeartbeat(func(string) { controller.Enqueue(key...) })
		// A fork's webhooks must be served before its first step.
		return p.elect(env, program, selector)
	}}
	_, err := p.bed.Start(runtime, program.cluster, "", "")
	return err
}

// elect keeps the leader while its pod runs, and otherwise starts afresh in another.
func (p *programs) elect(env *component.Env, program *program, selector labels.Selector) error {
	pods := kube.List[corev1.Pod](env.Client, client.InNamespace(program.Namespace), client.MatchingLabelsSelector{Selector: selector})
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		return pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil ||
			!env.Cluster.Heartbeats.Beating(pod.Spec.NodeName) || !program.HasRelease(blueprint.Release(pod.Spec))
	})
	switch {
	case len(pods) == 0:
		program.stop()
	case !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Name == program.pod }):
		return p.run(program, pods[0].Name, blueprint.Release(pods[0].Spec))
	}
	return nil
}
