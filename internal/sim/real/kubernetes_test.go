package real

import (
	"strings"
	"testing"

	"github.com/vrepro/vrepro/fixtures"
)

func TestKubernetesEmulatesTheAPIServerAsNearlyAsItCan(t *testing.T) {
	for server, want := range map[string]string{"v1.32.3": "1.33", "v1.34.3-dirty": "1.34", "v1.36.3": "1.36", "v1.37.0": "1.36"} {
		if flag, err := emulationFlag("v1.36.3", server); err != nil || flag != "--emulated-version="+want {
			t.Errorf("%s: %q, %v", server, flag, err)
		}
	}
	if _, err := emulationFlag("v1.36.3", "devel"); err == nil || !strings.Contains(err.Error(), "devel") {
		t.Errorf("without a version: %v", err)
	}
}

func TestTheRealControllerManagerIsUnfitOnlyForInTreeVolumes(t *testing.T) {
	programs, err := Load("kube-controller-manager")
	if err != nil {
		t.Fatal(err)
	}
	withVolumes := []fixtures.Cluster{{Workloads: []fixtures.Workload{{Volumes: 1}}}}
	if reason := programs[0].WhyUnfit(fixtures.World{Flavour: fixtures.Plain, Clusters: withVolumes}); !strings.Contains(reason, "in-tree") {
		t.Errorf("a plain world with volumes: %q", reason)
	}
	for _, world := range []fixtures.World{
		{Flavour: fixtures.Plain, Clusters: []fixtures.Cluster{{Workloads: []fixtures.Workload{{}}}}},
		{Flavour: fixtures.TKG, Clusters: withVolumes},
	} {
		if reason := programs[0].WhyUnfit(world); reason != "" {
			t.Errorf("%+v: %q", world, reason)
		}
	}
}
