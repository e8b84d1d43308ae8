//go:build slow

package e2e

import (
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/scenarios"
)

type scaffolded struct {
	Incident, Verdict string
	World             fixtures.World
	Arms              []string
}

type armResult struct {
	Arm    string
	Passed bool
}

type symptom struct{ Kind, Text, Status string }

type comparedRun struct {
	Runs        []armResult
	Comparisons []struct {
		Outcome           string
		Reproduced, Total int
		Symptoms          []symptom
	}
}

func TestALabsBundleScaffoldsToItsOwnShape(t *testing.T) {
	const names = " --set cluster=q-eu-2 --set pool=gpu-x --set namespace=ns-7"
	const version = "v1.32.3+vmware.1"
	volume := func(name, path string) []fixtures.Volume { return []fixtures.Volume{{Name: name, MountPath: path}} }
	one := fixtures.ControlPlane{Replicas: 1}
	for _, test := range []struct {
		incident, settings string
		want               fixtures.Cluster
	}{
		{"image-deletion", "--set workers=3 --set 'nodeVolumes=[{name: scratch, mountPath: /mnt/scratch}]'", fixtures.Cluster{
			Namespace: "ns-7", Version: version, ControlPlane: one,
			Pools:     []fixtures.Pool{{Name: "gpu-x", Replicas: 3, Volumes: volume("scratch", "/mnt/scratch")}},
			Workloads: []fixtures.Workload{{Kind: "StatefulSet", Name: "db", Replicas: 3, Volumes: 1}, {Kind: "DaemonSet", Name: "agent"}},
		}},
		{"label-reorder", "--set workers=2 --set otherPool=a9", fixtures.Cluster{
			Namespace: "ns-7", Version: version, ControlPlane: one,
			Pools: []fixtures.Pool{{Name: "gpu-x", Replicas: 2, Labels: map[string]string{"tier": "web"}}, {Name: "a9", Replicas: 1}},
		}},
		{"dual-mounts", "--set controlPlane=1 --set workers=2", fixtures.Cluster{
			Namespace: "ns-7", Version: version, Class: "builtin-generic-v3.1.0",
			ControlPlane: fixtures.ControlPlane{Replicas: 1, Volumes: volume("etcd", "/var/lib/etcd")},
			Pools:        []fixtures.Pool{{Name: "gpu-x", Replicas: 2}},
		}},
		{"vcenter-disconnect", "--set workers=3", fixtures.Cluster{
			Namespace: "ns-7", Version: version, ControlPlane: one, Pools: []fixtures.Pool{{Name: "gpu-x", Replicas: 3}},
		}},
		// No object of a plain cluster has the namespace.
		{"shutdown-node-detach", "--set controlPlane=3 --set workers=2 --set volumes=2", fixtures.Cluster{
			Namespace: "default", Version: "v1.9.1", ControlPlane: fixtures.ControlPlane{Replicas: 3}, Pools: []fixtures.Pool{{Name: "gpu-x", Replicas: 2}},
			Workloads: []fixtures.Workload{{Kind: "Deployment", Name: "app", Replicas: 1, Volumes: 2}},
		}},
	} {
		t.Run(test.incident, func(t *testing.T) {
			t.Parallel()
			term := up(t, test.incident+names+" "+test.settings)
			term.run("vrepro collect --kubeconfig lab/management.kubeconfig --workload-kubeconfig lab/workload.kubeconfig --out site.tar.gz && vrepro down")
			got := decode[scaffolded](t, term.run("vrepro scaffold site.tar.gz --out case.yaml -o json"))
			test.want.Name = "q-eu-2"
			if got.Incident != test.incident || got.Verdict != "found" || !reflect.DeepEqual(got.World.Clusters, []fixtures.Cluster{test.want}) {
				t.Fatalf("want %+v, got %+v", test.want, got)
			}
			builtIn, err := scenarios.Load(test.incident, nil)
			if err != nil {
				t.Fatal(err)
			}
			run := decode[comparedRun](t, term.run("vrepro run case.yaml --parallel 1 --compare site.tar.gz -o json"))
			for _, arm := range builtIn.Arms {
				if !slices.Contains(run.Runs, armResult{arm.Name, true}) {
					t.Errorf("the arm %s has not passed", arm.Name)
				}
			}
			if len(run.Comparisons) == 0 || run.Comparisons[0].Outcome != "match" {
				t.Fatalf("the reproduction differs from the lab: %+v", run.Comparisons)
			}
			t.Logf("%d arms passed, and %d of %d symptoms were reproduced", len(run.Runs), run.Comparisons[0].Reproduced, run.Comparisons[0].Total)
		})
	}
}

func TestCompareTellsAnotherFailureApart(t *testing.T) {
	t.Parallel()
	term := up(t, "shutdown-node-detach --set cluster=q-eu-2")
	term.run("vrepro collect --kubeconfig lab/management.kubeconfig --workload-kubeconfig lab/workload.kubeconfig --out site.tar.gz && vrepro down")
	const compare = " --arm reproduce --compare site.tar.gz"
	term.run("vrepro run shutdown-node-detach"+compare, `evidence: match, with`, `^ +1 +1 +verdict +shutdown-node-detach$`)

	term.write("tiny.yaml", tiny)
	term.run("vrepro run tiny.yaml"+compare, `evidence: mismatch, with 0 of`, `Not reproduced:\n +1 +0 +verdict +shutdown-node-detach$`)
	got := decode[comparedRun](t, term.run("vrepro run tiny.yaml -o json"+compare)).Comparisons
	if len(got) != 1 || got[0].Outcome != "mismatch" || !slices.Contains(got[0].Symptoms, symptom{"verdict", "shutdown-node-detach", "customer-only"}) {
		t.Errorf("got %+v", got)
	}

	term.write("note.txt", "Our printer is on fire.\n")
	term.exits(2, "vrepro run shutdown-node-detach --compare note.txt", `\Avrepro: --compare: the evidence has no`)
}

// The sites have several clusters, pools and workloads, old versions, and none of the built-in names.
func TestEveryIncidentIsRehearsedOnAnotherShape(t *testing.T) {
	sites := map[string]string{
		"image-deletion": "supervisor", "label-reorder": "supervisor", "dual-mounts": "supervisor --cluster nav/routes --cluster geo/maps",
		"shutdown-node-detach": "plain", "node-deletion-destroys-disk": "plain",
	}
	testdata, err := filepath.Abs("../internal/scaffold/testdata")
	if err != nil {
		t.Fatal(err)
	}
	for _, incident := range append(scenarios.Names(), "none") {
		t.Run(incident, func(t *testing.T) {
			t.Parallel()
			site, ok := sites[incident]
			if !ok {
				site = "tkg"
			}
			term := newTerminal(t)
			term.run("vrepro scaffold --out case.yaml --incident " + incident + " '" + testdata + "'/" + site)
			term.run("vrepro run case.yaml --parallel 1")
		})
	}
}
