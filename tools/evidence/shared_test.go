//go:build shared

package evidence_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/evidence"
)

const mustGather = "must-gather-vsphere.tar.xz"

func public(t testing.TB, name string) string {
	folder := os.Getenv("VREPRO_SHARED")
	if folder == "" {
		t.Fatal("set VREPRO_SHARED to the folder that holds evidence/")
	}
	return filepath.Join(folder, "evidence", name)
}

func TestPublicBundles(t *testing.T) {
	for name, want := range map[string]struct{ outline, day string }{
		mustGather:                           {"workload-1: nodes=6 pods=", "2021-09-14"},
		"troubleshoot-k3s.tar.gz":            {"workload-1: nodes=1 pods=", "2025-12-10"},
		"capv-cluster-stale-thumbprint.yaml": {"management: clusters=1?", "2022-12-14"},
	} {
		e, err := evidence.Read(t.Context(), []string{public(t, name)}, evidence.ReadOptions{})
		must(t, err)
		if summary := e.Summary(); !strings.HasPrefix(outline(e), want.outline) || summary.Now.Format(time.DateOnly) != want.day || len(summary.Warnings) > 0 {
			t.Errorf("%s: got %s at %s, with the warnings %q", name, outline(e), summary.Now, summary.Warnings)
		}
		for _, result := range detect.Run(e).Results {
			if result.Detector != "stale-thumbprint" && (result.Verdict == detect.Found || result.Verdict == detect.Suspected) {
				t.Errorf("%s: false alarm %+v", name, result)
			}
		}
	}
}

func BenchmarkMustGather(b *testing.B) {
	folder := b.TempDir()
	must(b, exec.Command("tar", "-xJf", public(b, mustGather), "-C", folder).Run())
	runtime.GC()
	stop, peak := make(chan struct{}), make(chan uint64)
	go watchHeap(stop, peak)
	for b.Loop() {
		e, err := evidence.Read(b.Context(), []string{folder}, evidence.ReadOptions{})
		must(b, err)
		detect.Run(e)
	}
	close(stop)
	b.ReportMetric(float64(<-peak)/1e6, "peak-heap-MB")
}

func watchHeap(stop <-chan struct{}, peak chan<- uint64) {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	var most uint64
	for tick := time.Tick(time.Millisecond); ; {
		select {
		case <-tick:
			metrics.Read(samples)
			most = max(most, samples[0].Value.Uint64())
		case <-stop:
			peak <- most
			return
		}
	}
}
