// Package example_test is a whole suite of its own, which uses only vrepro's public API. Copy it into your module.
package example_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/sim"
	"github.com/vrepro/vrepro/suites/match"
	"github.com/vrepro/vrepro/tools/detect"
)

func TestOutage(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "outage")
}

var (
	pool  *sim.Pool
	world *sim.World
)

var _ = BeforeSuite(func(ctx context.Context) {
	var err error
	pool, err = sim.NewPool(ctx, sim.PoolOptions{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(pool.Close)
})

var _ = BeforeEach(func(ctx context.Context) {
	var err error
	world, err = pool.NewWorld(ctx, fixtures.World{Flavour: fixtures.TKG, Clusters: []fixtures.Cluster{{
		Namespace: "dev", Name: "demo", Version: "v1.33.1",
		ControlPlane: fixtures.ControlPlane{Replicas: 1}, Pools: []fixtures.Pool{{Name: "md-0", Replicas: 1}},
	}}}, 1)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(world.Close)
})

var _ = It("finishes a scale-up once vCenter is back", func(ctx context.Context) {
	Expect(world.VCenter().SetLink("capv", sim.LinkRefuse)).To(Succeed())
	Expect(world.Scale(ctx, sim.Workload, "md-0", 1)).To(Succeed())
	Expect(world).To(match.Keep("workload.nodes.size() == 2", time.Hour))

	Expect(world.VCenter().SetLink("capv", sim.LinkHealthy)).To(Succeed())
	Expect(world).To(match.Reach("healthy && workload.nodes.size() == 3", 30*time.Minute))
	Expect(world).To(match.HaveVerdict("vcenter-disconnect", detect.Clear))
})
