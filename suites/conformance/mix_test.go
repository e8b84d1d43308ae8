//go:build conformance

package conformance_test

import (
	"context"
	"fmt"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/vrepro/vrepro/internal/binaries"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/sim/real"
	"github.com/vrepro/vrepro/scenarios"
)

// loadKubernetesBinaries returns the controller manager and the scheduler that came with the API server.
func loadKubernetesBinaries(ctx context.Context) ([]sim.Real, error) {
	set, err := binaries.Provision(ctx, binaries.Options{})
	if err != nil {
		return nil, err
	}
	if set.ControllerManager == "" || set.Scheduler == "" {
		return nil, fmt.Errorf("there is no kube-controller-manager or no kube-scheduler beside %s; conda-forge has both", set.APIServer)
	}
	reals, err := real.Load("kube-controller-manager="+set.ControllerManager, "kube-scheduler="+set.Scheduler)
	if err == nil {
		reals[1].Incidental = true
	}
	return reals, err
}

var _ = Describe("Real programs together", Label("conformance", "mix"), func() {
	// The arm silences a node, heals it and replaces its Machine, which gives every program work.
	loseNode := func(ctx context.Context, arguments ...string) []sim.RealReport {
		GinkgoHelper()
		reals, err := real.Load(arguments...)
		Expect(err).NotTo(HaveOccurred())
		Expect(real.Provision(ctx, reals, os.Stderr)).To(Succeed())
		scenario, err := scenarios.Load("scenarios/workloads.yaml", nil)
		Expect(err).NotTo(HaveOccurred())
		options := options
		options.Real = reals
		session, err := scenario.Open(ctx, pool, "lost-node", options)
		Expect(err).NotTo(HaveOccurred())
		defer session.World.Close()
		result, err := session.Play(ctx)
		Expect(err).NotTo(HaveOccurred())
		Expect(result.Passed).To(BeTrue(), result.String())
		Expect(result.Real).To(HaveEach(HaveField("Writes", BeNumerically(">", 0))))
		return result.Real
	}

	It("share the world's clock", func(ctx context.Context) {
		reports := loseNode(ctx, "capi", "kube-controller-manager", "capv="+gateExample)
		Expect(reports).To(And(HaveLen(4), HaveEach(HaveField("WorldClock", true))))
	})

	It("notice a silent node beside a binary on the wall clock", Label("binaries"), func(ctx context.Context) {
		onWallClock, err := loadKubernetesBinaries(ctx)
		Expect(err).NotTo(HaveOccurred())
		reports := loseNode(ctx, "kube-controller-manager", onWallClock[1].Argument)
		Expect(reports).To(ConsistOf(HaveField("WorldClock", true), HaveField("WorldClock", false)))
	})
})
