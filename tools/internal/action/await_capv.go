package action

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/vrepro/vrepro/tools/internal/script"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// AwaitReconciled waits until each of CAPV's objects is ready or gone.
type AwaitReconciled struct {
	Target
	Objects []Object `json:"objects"`
}

func (AwaitReconciled) limit() time.Duration { return 30 * time.Minute }

func (AwaitReconciled) kinds() []snapshot.Kind {
	return []snapshot.Kind{snapshot.KindVSphereVM, snapshot.KindVSphereCluster}
}

func (a AwaitReconciled) pending(m *snapshot.Kube) string {
	for _, object := range slices.Concat(m.VSphereVMs.Items, m.VSphereClusters.Items) {
		switch {
		case !slices.ContainsFunc(a.Objects, func(o Object) bool { return o.String() == object.String() }):
		case object.Deleting():
			return object.String() + " is not deleted"
		case !object.Ready:
			return object.String() + " is not ready"
		}
	}
	return ""
}

// Command implements Action.
func (a AwaitReconciled) Command() string { return a.show(a, "") + " -A" }

// Script implements Action.
func (a AwaitReconciled) Script() Script {
	probe := "capv_pending"
	for _, object := range a.Objects {
		probe += " \\\n  " + script.Join(object.Namespace, object.argument())
	}
	return Script{Checks: []string{"expect_output 'CAPV has caught up since' " + probe}, Run: []string{await(a.limit(), probe)}}
}

// Apply implements Action.
func (a AwaitReconciled) Apply(ctx context.Context, env *Env) error {
	return env.awaitView(ctx, a.Target, a)
}

// AwaitDeployment waits until a Deployment's pods are all new and available.
type AwaitDeployment struct {
	Target
	Deployment Object `json:"deployment"`
}

func (AwaitDeployment) limit() time.Duration { return 10 * time.Minute }

// Command implements Action.
func (a AwaitDeployment) Command() string {
	return a.kubectl("rollout", "status", "deployment/"+a.Deployment.Name, "-n", a.Deployment.Namespace, "--timeout", a.limit().String())
}

// Script implements Action.
func (a AwaitDeployment) Script() Script { return Script{Run: []string{a.Command()}} }

// Apply implements Action.
func (a AwaitDeployment) Apply(ctx context.Context, env *Env) error {
	return env.await(ctx, a, func(ctx context.Context) (string, error) {
		deployment, err := env.get(ctx, a.Target, a.Deployment)
		if err != nil {
			return "", err
		}
		number := func(path ...string) int64 {
			value, _, _ := unstructured.NestedInt64(deployment.Object, path...)
			return value
		}
		wanted := number("spec", "replicas")
		if number("status", "observedGeneration") < deployment.GetGeneration() || wanted == 0 ||
			number("status", "replicas") != wanted || number("status", "updatedReplicas") != wanted || number("status", "availableReplicas") != wanted {
			return a.Deployment.String() + " has not rolled out", nil
		}
		return "", nil
	})
}
