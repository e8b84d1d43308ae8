package cli

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"io"
	"runtime/debug"
	"testing"

	"github.com/vrepro/vrepro/tools/vrepro/internal/console"
)

// BenchmarkRun is the warm wall time of `vrepro run`: every arm of the five incidents, boot included.
func BenchmarkRun(b *testing.B) {
	if status := Run(b.Context(), []string{"doctor"}, console.Streams{Out: io.Discard, Err: io.Discard}); status != 0 {
		b.Fatalf("doctor exited with %d", status)
	}
	// As main does.
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	for b.Loop() {
		var stdout, stderr bytes.Buffer
		if status := Run(b.Context(), []string{"run", "-o", "json"}, console.Streams{Out: &stdout, Err: &stderr}); status != 0 {
			b.Fatalf("run exited with %d:\n%s", status, &stderr)
		}
		var report runReport
		if err := json.Unmarshal(stdout.Bytes(), &report); err != nil {
			b.Fatal(err)
		}
		// Two timings are of the same work only if this is the same.
		work := sha256.New()
		for _, run := range report.Runs {
			work.Write([]byte(run.TraceHash))
		}
		b.Logf("traces: %x", work.Sum(nil)[:8])
		b.ReportMetric(report.BootSeconds, "boot-s")
		b.ReportMetric(float64(len(report.Runs)), "arms")
	}
}
