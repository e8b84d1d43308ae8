package example_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/sim"
	"github.com/vrepro/vrepro/suites/match"
)

// newRecycler is your own code. It deletes each worker when it is a day old.
func newRecycler(r sim.Runtime) reconcile.Reconciler {
	return reconcile.AsReconciler(r.Client, recycler{r})
}

type recycler struct{ sim.Runtime }

func (r recycler) Reconcile(ctx context.Context, machine *clusterv1.Machine) (reconcile.Result, error) {
	if machine.Labels[clusterv1.MachineDeploymentNameLabel] == "" || machine.DeletionTimestamp != nil {
		return reconcile.Result{}, nil
	}
	if left := 24*time.Hour - r.Clock.Since(machine.CreationTimestamp.Time); left > 0 {
		return reconcile.Result{RequeueAfter: left}, nil
	}
	return reconcile.Result{}, client.IgnoreNotFound(r.Client.Delete(ctx, machine))
}

var _ = It("recycles a worker after a day", func(ctx context.Context) {
	Expect(world.AddController(ctx, sim.Controller{Name: "recycler", For: &clusterv1.Machine{}, New: newRecycler})).To(Succeed())

	Expect(world).To(match.Keep("created.machines.size() == 0", 23*time.Hour))
	Expect(world).To(match.Reach("healthy && created.machines.size() == 1", 2*time.Hour))
	Expect(world).To(match.HoldInvariants())
})
