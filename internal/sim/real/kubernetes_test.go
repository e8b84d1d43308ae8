package real

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vrepro/vrepro/fixtures"
)

func TestTheRealControllerManagerNamesTheBinaryThatASourceLacks(t *testing.T) {
	assets := t.TempDir()
	t.Setenv("KUBEBUILDER_ASSETS", assets)
	provisionWith := func(names ...string) ([]Program, error) {
		for _, name := range names {
			if err := os.WriteFile(filepath.Join(assets, name), nil, 0o700); err != nil {
				t.Fatal(err)
			}
		}
		programs, err := Load("kube-controller-manager")
		if err != nil {
			t.Fatal(err)
		}
		return programs, Provision(t.Context(), programs, io.Discard)
	}
	if _, err := provisionWith("kube-apiserver", "etcd"); err == nil || !strings.Contains(err.Error(), "there is no kube-controller-manager beside "+assets) {
		t.Errorf("without either: %v", err)
	}
	if _, err := provisionWith("kube-controller-manager"); err == nil || !strings.Contains(err.Error(), "--real kube-scheduler=BINARY") {
		t.Errorf("without a scheduler: %v", err)
	}
	if programs, err := provisionWith("kube-scheduler"); err != nil || programs[1].Command != filepath.Join(assets, "kube-scheduler") {
		t.Errorf("with both: %+v, %v", programs, err)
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
