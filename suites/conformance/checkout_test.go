//go:build conformance

package conformance_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/fixtures/api/capv"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/sim/real"
)

// modified returns when each file under a folder last changed.
func modified(dir string) map[string]time.Time {
	GinkgoHelper()
	times := map[string]time.Time{}
	Expect(filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			times[path] = info.ModTime()
		}
		return err
	})).To(Succeed())
	return times
}

func storedVersions(ctx context.Context, config *rest.Config) (versions []string) {
	GinkgoHelper()
	c, err := client.New(config, client.Options{Scheme: fixtures.NewScheme()})
	Expect(err).NotTo(HaveOccurred())
	var vms capv.VSphereVMList
	Expect(c.List(ctx, &vms)).To(Succeed())
	for _, vm := range vms.Items {
		versions = append(versions, vm.ResourceVersion)
	}
	return versions
}

var _ = Describe("The gate, given a checkout", Label("conformance", "gate", "checkout", "short"), SpecPriority(1), Ordered, ContinueOnFailure, func() {
	var bench gateBench
	BeforeAll(func(ctx context.Context) {
		bench.dir = GinkgoT().TempDir()
		bench.build(ctx, gateRepository, "vrepro", "./tools/vrepro")
	})

	It("passes the fixed build, and leaves its checkout alone", func(ctx context.Context) {
		before := modified(gateExample)
		results, _ := bench.run(ctx, 0, "vcenter-disconnect", "--real", "capv="+gateExample)
		for _, arm := range []string{"fixed-release", "long-outage"} {
			Expect(results[arm]).To(And(HaveField("Passed", true), HaveField("Real", ConsistOf(HaveField("WorldClock", true)))))
		}
		Expect(results["reproduce"].NotRun).To(ContainSubstring("a correct build need not pass it"))
		Expect(modified(gateExample)).To(Equal(before))
	})

	It("fails the build that deadlocks, and says where", func(ctx context.Context) {
		results, _ := bench.run(ctx, 1, "vcenter-disconnect", "--real", "capv="+gateExample+"/defective.yaml")
		for _, arm := range []string{"fixed-release", "long-outage"} {
			Expect(results[arm].String()).To(And(
				ContainSubstring("the deleted Machine's VM is gone"), ContainSubstring("failed to keep alive govmomi client"),
				MatchRegexp(`(?s)1 in sync.WaitGroup.Wait:\s+keepalive.\(\*handler\).Stop.*keepAliveFailed`),
			))
		}
	})

	It("detects and cures that deadlock, if asked", func(ctx context.Context) {
		results, _ := bench.run(ctx, 0, "vcenter-disconnect", "--arm", "repair", "--real", "capv="+gateExample+"/defective.yaml")
		Expect(results["repair"]).To(And(HaveField("Real", ConsistOf(HaveField("Starts", 2))), HaveField("Unchecked", Not(BeEmpty()))))
	})

	It("fails the build that forgets a requeue", func(ctx context.Context) {
		results, _ := bench.run(ctx, 1, "vcenter-disconnect", "--real", "capv="+gateExample+"/forgetful.yaml")
		Expect(results["fixed-release"].Failure.Found).To(ContainSubstring("is Provisioning"))
	})

	It("gives no verdict on a build that needs what the world lacks", func(ctx context.Context) {
		_, stderr := bench.run(ctx, 125, "scenarios/healthy-life.yaml", "--arm", "tanzu-cluster", "--real", "capv="+gateExample)
		Expect(stderr).To(And(ContainSubstring("the world lacks"), ContainSubstring(`no matches for kind "VSphere`)))
	})

	It("deletes a cluster with the fixed build", func(ctx context.Context) {
		results, _ := bench.run(ctx, 0, "testdata/gate/cluster-deletion.yaml", "--real", "capv="+gateExample)
		Expect(results["control"].Passed).To(BeTrue())
	})

	It("delays the build's watches on the world's clock", func(ctx context.Context) {
		results, _ := bench.run(ctx, 0, "testdata/gate/lagging-watches.yaml", "--real", "capv="+gateExample)
		Expect(results["control"]).To(And(HaveField("Passed", true), HaveField("Real", ConsistOf(HaveField("WorldClock", true)))))
	})

	It("runs the build's own timers for hours, and rewrites nothing", func(ctx context.Context) {
		reals, err := real.Load("capv=" + gateExample)
		Expect(err).NotTo(HaveOccurred())
		Expect(real.Provision(ctx, reals, os.Stderr)).To(Succeed())
		world, err := pool.NewWorld(ctx, fixtures.World{Flavour: fixtures.TKG, Clusters: []fixtures.Cluster{
			{Namespace: "prod", Name: "shop", Version: "v1.33.1", ControlPlane: fixtures.ControlPlane{Replicas: 1}},
		}}, options.Seed)
		Expect(err).NotTo(HaveOccurred())
		defer world.Close()
		Expect(world.TakeOver(ctx, reals[0], "")).To(Succeed())
		config, err := world.Config(sim.Management)
		Expect(err).NotTo(HaveOccurred())
		versions, calls := storedVersions(ctx, config), len(world.VCenter().Calls())

		Expect(world.Advance(ctx, 6*time.Hour)).To(Succeed())
		var ticks []time.Time
		for _, call := range world.VCenter().Calls()[calls:] {
			if call.Client == "capv" && call.Method == "CurrentTime" {
				ticks = append(ticks, call.At)
			}
		}
		Expect(ticks).To(HaveLen(72))
		for i := 1; i < len(ticks); i++ {
			Expect(ticks[i].Sub(ticks[i-1])).To(BeNumerically("~", 5*time.Minute, 20*time.Millisecond))
		}
		Expect(storedVersions(ctx, config)).To(And(HaveLen(1), Equal(versions)))
		Expect(world.VCenter().Calls()[calls:]).NotTo(ContainElement(HaveField("Method", HaveSuffix("_Task"))))
	})
})
