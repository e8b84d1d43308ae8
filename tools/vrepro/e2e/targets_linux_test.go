package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/binaries"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/tools/vrepro/internal/report"
)

// BenchmarkTargets is what `make bench` prints. Its parts are in one benchmark so that they share a floor.
func BenchmarkTargets(b *testing.B) {
	floor := measureFloor(b)
	b.Run("floor", func(b *testing.B) {
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(floor, "s")
	})
	measure := func(name string, work func(b *testing.B) (seconds float64)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				seconds := work(b)
				b.ReportMetric(seconds, "s")
				b.ReportMetric(seconds/floor, "floors")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
	emptyCache(b)
	for _, name := range []string{"new-seed", "known-seed"} {
		measure("all-arms/"+name, func(b *testing.B) float64 { return timeRun(b, "") })
	}
	for _, in := range incidents() {
		arm := cmp.Or(map[string]string{"image-deletion": "deleted"}[in.name], "reproduce")
		measure("reproduce/"+in.name, func(b *testing.B) float64 { return timeRun(b, in.name+" --arm "+arm) })
	}
	measure("explore", timeExploring)
	for _, flavour := range []fixtures.Flavour{fixtures.TKG, fixtures.Supervisor} {
		measure("idle-day/"+string(flavour), func(b *testing.B) float64 { return timeIdleDay(b, flavour) })
	}
	measure("200-nodes", timeProvisioning)
	for _, target := range []string{"test-quick", "test"} {
		measure("make/"+target, func(b *testing.B) float64 { return timeTests(b, target) })
	}
}

// emptyCache makes every seed a new one.
func emptyCache(b *testing.B) {
	root, err := binaries.CacheRoot(binaries.Options{})
	must(b, err)
	must(b, os.RemoveAll(filepath.Join(root, "starts")))
}

// timeTests compiles first, and leaves no result or healthy start to be reused.
func timeTests(b *testing.B, target string) float64 {
	run := func(script string) {
		command := exec.Command("sh", "-c", script)
		command.Dir = "../../.."
		if output, err := command.CombinedOutput(); err != nil {
			b.Errorf("%s: %v\n%s", script, err, output)
		}
	}
	run("go list -deps -test -export ./... >/dev/null && go clean -testcache")
	emptyCache(b)
	began := time.Now()
	run("make " + target)
	return time.Since(began).Seconds()
}

// measureFloor is the time that plain envtest takes to start two bare control planes together, as the mean of three.
func measureFloor(b *testing.B) (seconds float64) {
	const tries = 3
	programs, err := binaries.Provision(b.Context(), binaries.Options{})
	must(b, err)
	for range tries {
		var planes [2]envtest.ControlPlane
		var starts errgroup.Group
		began := time.Now()
		for i := range planes {
			planes[i] = envtest.ControlPlane{Etcd: &envtest.Etcd{Path: programs.Etcd}, APIServer: &envtest.APIServer{Path: programs.APIServer}}
			starts.Go(planes[i].Start)
		}
		must(b, starts.Wait())
		seconds += time.Since(began).Seconds() / tries
		for i := range planes {
			must(b, planes[i].Stop())
		}
	}
	return seconds
}

func timeRun(b *testing.B, arguments string) float64 {
	term, began := newTerminal(b), time.Now()
	command := term.background("sh -c 'exec vrepro run -o json >result.json "+arguments+"'", "log")
	var peak float64
	sampleMemory(b, command, func(megabytes float64) { peak = max(peak, megabytes) })
	seconds := time.Since(began).Seconds()
	if !command.ProcessState.Success() {
		b.Fatalf("%s:\n%s", command.ProcessState, term.read("log"))
	}
	b.ReportMetric(peak, "MB")
	if runs := decode[struct{ Runs []scenarios.Result }](b, term.read("result.json")).Runs; len(runs) == 1 {
		b.ReportMetric(runs[0].VirtualSeconds/runs[0].WallSeconds, "x-real-time")
	}
	return seconds
}

// timeExploring uses a three-node tkg world. Its time includes the replays that shrink a find.
func timeExploring(b *testing.B) float64 {
	output := newTerminal(b).try("vrepro explore vcenter-disconnect --newest --runs 40 -o json")
	if output.status > 1 {
		b.Fatal(output)
	}
	record := decode[report.Exploration](b, output.stdout)
	b.ReportMetric(float64(record.Runs)/record.WallSeconds*60, "runs/min")
	b.ReportMetric(float64(record.Replays), "replays")
	return record.WallSeconds
}

func newPool(b *testing.B) *sim.Pool {
	pool, err := sim.NewPool(b.Context(), sim.PoolOptions{})
	must(b, err)
	b.Cleanup(func() { must(b, pool.Close()) })
	return pool
}

func newWorld(b *testing.B, pool *sim.Pool, flavour fixtures.Flavour, controlPlane, workers int32) *sim.World {
	world, err := pool.NewWorld(b.Context(), fixtures.World{Flavour: flavour, Clusters: []fixtures.Cluster{{
		Namespace: "bench", Name: "a", Version: "v1.33.1",
		ControlPlane: fixtures.ControlPlane{Replicas: controlPlane}, Pools: []fixtures.Pool{{Name: "b", Replicas: workers}},
	}}}, 1)
	must(b, err)
	return world
}

func timeIdleDay(b *testing.B, flavour fixtures.Flavour) float64 {
	world := newWorld(b, newPool(b), flavour, 1, 2)
	defer world.Close()
	// Bootstrap tokens expire in the first hour.
	must(b, world.Advance(b.Context(), time.Hour))
	before, began := writesReceived(b, world), time.Now()
	must(b, world.Advance(b.Context(), 24*time.Hour))
	seconds := time.Since(began).Seconds()
	b.ReportMetric(writesReceived(b, world)-before, "writes")
	return seconds
}

// writesReceived asks the API servers themselves, and leaves out what they write for their own upkeep.
func writesReceived(b *testing.B, world *sim.World) (sum float64) {
	writes := regexp.MustCompile(`(?m)^apiserver_request_total\{.* ?resource="(\w+)",scope.*verb="(?:POST|PUT|PATCH|APPLY|DELETE)".* (\S+)$`)
	for _, cluster := range []string{sim.Management, sim.Workload} {
		config, err := world.Config(cluster)
		must(b, err)
		metrics, err := discovery.NewDiscoveryClientForConfigOrDie(config).RESTClient().Get().AbsPath("/metrics").DoRaw(b.Context())
		must(b, err)
		for _, match := range writes.FindAllStringSubmatch(string(metrics), -1) {
			if count, _ := strconv.ParseFloat(match[2], 64); match[1] != "leases" {
				sum += count
			}
		}
	}
	if sum == 0 {
		b.Fatal("the metrics show none of the writes that built the world")
	}
	return sum
}

func timeProvisioning(b *testing.B) float64 {
	pool, seconds := newPool(b), map[int32]float64{}
	for _, nodes := range []int32{20, 200} {
		began := time.Now()
		newWorld(b, pool, fixtures.TKG, 3, nodes-3).Close()
		seconds[nodes] = time.Since(began).Seconds()
	}
	b.ReportMetric(seconds[20], "s-for-20")
	b.ReportMetric(seconds[200]/seconds[20], "ratio")
	return seconds[200]
}
