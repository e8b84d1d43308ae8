package scenarios

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/scenarios/internal/document"
	"github.com/vrepro/vrepro/scenarios/internal/steps"
	simapi "github.com/vrepro/vrepro/sim"
	"github.com/vrepro/vrepro/tools/detect"
)

var (
	startedPool *sim.Pool
	startPool   = sync.OnceValues(func() (pool *sim.Pool, err error) {
		startedPool, err = sim.NewPool(context.Background(), sim.PoolOptions{Progress: os.Stderr})
		return startedPool, err
	})
)

func TestMain(m *testing.M) {
	// Each world keeps about one core busy and takes a gigabyte. The command line can still ask for more.
	_ = flag.Set("test.parallel", "2")
	m.Run()
	if startedPool != nil {
		_ = startedPool.Close()
	}
}

func sharedPool(t *testing.T) *sim.Pool {
	t.Helper()
	if testing.Short() {
		t.Skip("it builds a whole world")
	}
	pool, err := startPool()
	if err != nil {
		t.Fatal(err)
	}
	return pool
}

func mustLoad(t *testing.T, name string, params Params) *Scenario {
	t.Helper()
	s, err := Load(name, params)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func mustRun(t *testing.T, s *Scenario, arm string, options RunOptions) Result {
	t.Helper()
	options.Artifacts = t.TempDir()
	result, err := s.Run(t.Context(), (*simapi.Pool)(sharedPool(t)), arm, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func firstArm(s *Scenario, kind string) *document.Run {
	return &s.parsed.Runs[slices.IndexFunc(s.Arms, func(arm Arm) bool { return arm.Kind == kind })]
}

// mustFailOfTheIncident wants the claim to fail, in a world where the detector finds the incident.
func mustFailOfTheIncident(t *testing.T, s *Scenario, arm, claim string) {
	t.Helper()
	session, err := s.Open(t.Context(), sharedPool(t), arm, RunOptions{Seed: 1, Artifacts: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer session.World.Close()
	result, err := session.Play(t.Context())
	if err != nil || result.Passed || !strings.Contains(result.Failure.Expected, claim) {
		t.Fatalf("want a failure of %q, got %s, %v", claim, result, err)
	}
	if report, err := Detect(t.Context(), (*simapi.World)(session.World)); err != nil || report.Verdict(s.Name) != detect.Found {
		t.Errorf("the detector says %+v, %v", report.Results, err)
	}
}

func TestTheGateCanFail(t *testing.T) {
	for _, tc := range []struct{ name, defective, underDefect, withoutFix string }{
		{"vcenter-disconnect", "v1.5.3", "the deleted Machine's VM is gone", "the deleted Machine's VM is gone"},
		{"image-deletion", "7.0u3", "the rollout finishes", "the rollout finishes"},
		{"label-reorder", "'8.0'", "nothing rolls again", "nothing rolls again"},
		{"dual-mounts", "8.0u1c", "mounts is gone", "mounts is gone"},
		{"shutdown-node-detach", "v1.9.1", "A's Node stays", "A has rejoined"},
	} {
		t.Run(tc.name+"/defective release", func(t *testing.T) {
			t.Parallel()
			mustFailOfTheIncident(t, mustLoad(t, tc.name, Params{"fixed": tc.defective}), steps.FixedRelease, tc.underDefect)
		})
		s := mustLoad(t, tc.name, nil)
		for i, run := range s.parsed.Runs {
			if run.Kind != steps.Repair {
				continue
			}
			s.parsed.Runs[i].Steps = slices.DeleteFunc(run.Steps, steps.Is[steps.Fix])
			t.Run(tc.name+"/"+run.Name+" with no fix", func(t *testing.T) {
				t.Parallel()
				mustFailOfTheIncident(t, s, run.Name, tc.withoutFix)
			})
		}
	}
}

// A repair arm asserts the symptoms, and its fix starts only on the verdict found.
func TestOtherNamesAndSizes(t *testing.T) {
	for name, sizes := range map[string]Params{
		"vcenter-disconnect":   {"controlPlane": "3", "workers": "1"},
		"image-deletion":       {"workers": "3"},
		"label-reorder":        {"workers": "2", "otherPool": "x9"},
		"dual-mounts":          {"controlPlane": "1", "workers": "2"},
		"shutdown-node-detach": {"controlPlane": "3", "workers": "4", "volumes": "2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sizes["namespace"], sizes["cluster"], sizes["pool"] = "ns-7", "q-eu-west-2", "gpu-large"
			s := mustLoad(t, name, sizes)
			result := mustRun(t, s, firstArm(s, steps.Repair).Name, RunOptions{Seed: 5})
			if !result.Passed || len(result.Repair) == 0 {
				t.Error(result)
			}
		})
	}
}

func TestTheSeedDecidesTheTrace(t *testing.T) {
	s := mustLoad(t, "vcenter-disconnect", nil)
	hash := func(t *testing.T, pool *sim.Pool, seed uint64) string {
		result, err := s.Run(t.Context(), (*simapi.Pool)(pool), "repair", RunOptions{Seed: seed})
		if err != nil || !result.Passed {
			t.Error(result, err)
		}
		return result.TraceHash
	}
	pool := sharedPool(t)
	alone, err := sim.NewPool(t.Context(), sim.PoolOptions{})
	if err != nil {
		t.Fatal(err)
	}
	want := hash(t, alone, 1)
	if err := alone.Close(); err != nil {
		t.Error(err)
	}
	var together sync.WaitGroup
	for range 2 {
		together.Go(func() {
			if got := hash(t, pool, 1); got != want {
				t.Errorf("beside another run the trace is %s, and alone %s", got, want)
			}
		})
	}
	together.Wait()
	if hash(t, pool, 2) == want {
		t.Error("another seed gives the same trace")
	}
}

func TestArtifacts(t *testing.T) {
	result := mustRun(t, mustLoad(t, "vcenter-disconnect", nil), "reproduce", RunOptions{Seed: 1})
	for file, wanted := range map[string][]string{
		"result.json":                      {`"formatVersion": 1`, `"traceHash": "` + result.TraceHash},
		"scenario.yaml":                    {"name: vcenter-disconnect"},
		"timeline.txt":                     {"capv: call CurrentTime", "create VSphereVM"},
		"timeline.jsonl":                   {`"change":{`},
		"objects/management.yaml":          {"kind: VSphereVM"},
		"objects/prod_shop.yaml":           {"kind: Node"},
		"logs/management/capv.manager.log": {"failed to keep alive govmomi client"},
		"vcenter.json":                     {"CloneVM_Task", `"guestinfo.userdata": "(withheld)"`},
		"goroutines.txt":                   {"sync.(*WaitGroup).Wait", "keepalive.(*handler).Stop", "keepalive.(*handler).Start.func1", "sync.(*Mutex).Lock"},
	} {
		content, err := os.ReadFile(filepath.Join(result.Artifacts, file))
		for _, text := range wanted {
			if !strings.Contains(string(content), text) {
				t.Errorf("%s lacks %s (%v)", file, text, err)
			}
		}
		if filepath.Ext(file) == ".json" && !json.Valid(content) {
			t.Errorf("%s is not JSON", file)
		}
	}
}

func TestFailuresExplainThemselves(t *testing.T) {
	for _, tc := range []struct {
		steps string
		want  []string
	}{
		{"expect: {within: 1m, that: {ten Machines: machines.size() == 10}}", []string{"f.yaml:11", `"ten Machines" within 1m0s`, "machines.size() = 2", "Running"}},
		{"scale: {pool: md, by: 1}\n  - expect: {holdsFor: 1h, that: {no new Node: workload.nodes.size() == 2}}", []string{"f.yaml:12", "for 1h0m0s, but it ended after 1m", "create Node"}},
		{"expect: {that: {an absent field: 'machines[0].metadata.deletionTimestamp != \"\"'}}", []string{"no such key: deletionTimestamp"}},
		{"expect: {logs: [{from: capv@v1.5.6, text: vm}]}", []string{"0 such lines"}},
		{"delete: {resource: machines, name: nobody}", []string{"to select some machines", "none among [a-"}},
		{"patch: {resource: machines, merge: {spec: {clusterName: x}}}", []string{"patch to succeed", "validation.machine.cluster.x-k8s.io"}},
		{"{powerOff: nobody, fails: locked}", []string{`powerOff to fail with "locked"`, "nobody"}},
		{"script: echo hello; kubectl get nonsense; echo unreached", []string{"exit status 1", "hello", `resource type "nonsense"`}},
	} {
		result := mustRun(t, mustParse(t, strings.Replace(small, "advance: 1m", tc.steps, 1), nil), "control", RunOptions{Seed: 3, AllowScripts: true})
		for _, text := range append(tc.want, "vrepro run f.yaml --arm control --seed 3", result.Artifacts) {
			if result.Passed || !strings.Contains(result.String(), text) {
				t.Errorf("%s: the account lacks %q:\n%s", tc.steps, text, result)
			}
		}
	}
}

func TestInvariantsAreJudged(t *testing.T) {
	var powerOff string
	s := mustParse(t, small, nil)
	session, err := s.Open(t.Context(), sharedPool(t), "control", RunOptions{Seed: 3})
	if err != nil {
		t.Fatal(err)
	}
	for _, vm := range session.World.VCenter().Inventory().VMs {
		if strings.HasPrefix(vm.Name, "a-control-plane") {
			powerOff = "powerOff: " + vm.Name
		}
	}
	session.World.Close()
	for _, tc := range []struct{ steps, breaks, want string }{
		{powerOff, "[]", "the invariant quorum to hold"},
		{powerOff, "[quorum]", ""},
		{"advance: 1m", "[quorum]", "the invariant quorum to break"},
	} {
		source := strings.NewReplacer("advance: 1m", tc.steps, ": healthy}", ": 'true'}", "  steps:", "  breaks: "+tc.breaks+"\n  steps:").Replace(small)
		result := mustRun(t, mustParse(t, source, nil), "control", RunOptions{Seed: 3})
		if result.Passed != (tc.want == "") || !strings.Contains(result.String(), tc.want) {
			t.Errorf("%s with breaks %s: %s", tc.steps, tc.breaks, result)
		}
	}
}

func TestStepsOnObjectsAndScripts(t *testing.T) {
	s := mustParse(t, strings.Replace(small, "advance: 1m", `create: {in: workload, object: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: "1"}}}
  - apply: {in: workload, as: someone, object: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {b: "2"}}}
  - patch: {resource: machinedeployments, version: v1beta1, merge: {spec: {minReadySeconds: 7}}}
  - advance: 2h
  - script: |
      kubectl --context workload get configmap c | grep -E ' 2h|120m'
      kubectl --context workload patch configmap c -p '{"data": {"c": "$(workers)"}}'
  - expect:
      that:
        all three writes arrived: "workload.configmaps[0].data == {'a': '1', 'b': '2', 'c': '1'}"
        the manager is recorded: workload.configmaps[0].metadata.managedFields.exists(m, m.manager == 'someone')
        the old field was converted: machinedeployments[0].spec.template.spec.minReadySeconds == 7
        ages are virtual: objects('b/a', 'configmaps')[0].age() >= duration('2h')`, 1), nil)
	if result := mustRun(t, s, "control", RunOptions{Seed: 3, AllowScripts: true}); !result.Passed || result.VirtualSeconds < (2*time.Hour).Seconds() {
		t.Error(result)
	}
}

// Each arm finds both incidents, cures one, and ends with only the other found.
func TestTwoIncidentsAtOnce(t *testing.T) {
	t.Parallel()
	s := mustLoad(t, "testdata/two-at-once.yaml", nil)
	for arm, left := range map[string]string{"restart-capv": "pdb-blocks-drain", "remove-the-budget": "vcenter-disconnect"} {
		result := mustRun(t, s, arm, RunOptions{Seed: 1})
		found := slices.DeleteFunc(detect.Names(), func(name string) bool { return result.Detection.Verdict(name) != detect.Found })
		if !result.Passed || !slices.Equal(found, []string{left}) {
			t.Errorf("%s\nfound: %v", result, found)
		}
	}
}
