package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"testing"

	"github.com/vrepro/vrepro/tools/vrepro/internal/console"
)

// BenchmarkRun is the warm wall time of `vrepro run`: every arm of the five incidents, boot included.
func BenchmarkRun(b *testing.B) {
	if status := Run(b.Context(), []string{"doctor"}, console.Streams{Out: io.Discard, Err: io.Discard}); status != 0 {
		b.Fatalf("doctor exited with %d", status)
	}
	for b.Loop() {
		var stdout, stderr bytes.Buffer
		if status := Run(b.Context(), []string{"run", "-o", "json"}, console.Streams{Out: &stdout, Err: &stderr}); status != 0 {
			b.Fatalf("run exited with %d:\n%s", status, &stderr)
		}
		var report runReport
		if err := json.Unmarshal(stdout.Bytes(), &report); err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(report.BootSeconds, "boot-s")
		b.ReportMetric(float64(len(report.Runs)), "arms")
	}
}
