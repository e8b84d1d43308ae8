package kubernetes

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/daemonset"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/deployment"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/disruption"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/garbage"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/namespace"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/nodelifecycle"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/podgc"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/replicaset"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/scheduler"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/statefulset"
)

// ControllerManager returns kube-controller-manager, without its volume controllers.
func ControllerManager() component.Component {
	c := staticPod("kube-controller-manager", []string{"v1.9.1", "v1.9.1-67825", "v1.9.11", "v1.11.5", "v1.34.3"},
		garbage.Start, namespace.Start, deployment.Start, replicaset.Start, statefulset.Start, daemonset.Start,
		disruption.Start, nodelifecycle.Start, podgc.Start)
	c.Decisions = decisions()
	return c
}

// Scheduler returns kube-scheduler.
func Scheduler() component.Component {
	return staticPod("kube-scheduler", []string{"v1.34.3"}, scheduler.Start)
}

func staticPod(name string, releases []string, controllers ...func(*component.Env)) component.Component {
	return component.Component{
		Name: name, Namespace: metav1.NamespaceSystem, Deployment: name, Static: true, Containers: []string{name}, Releases: releases,
		Start: func(env *component.Env) error {
			for _, start := range controllers {
				start(env)
			}
			return nil
		},
	}
}
