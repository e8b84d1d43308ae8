//go:build conformance

package conformance_test

import (
	"context"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// exploration is a part of the JSON output.
type exploration struct {
	Dir   string
	Runs  int
	Finds []struct {
		Signature, File string
		Steps           []string
		Recurrence      struct{ Recurred, Replays int }
	}
}

// explore wants `vrepro explore` to end with the status, in the smallest world that has a worker.
func (b gateBench) explore(ctx context.Context, status int, arguments ...string) (record exploration) {
	GinkgoHelper()
	var stderr strings.Builder
	arguments = append([]string{"explore", "vcenter-disconnect", "--set", "workers=1", "--parallel", "1", "--seed", "3", "-o", "json", "--out", GinkgoT().TempDir()}, arguments...)
	command := exec.CommandContext(ctx, b.path("vrepro"), arguments...)
	command.Stderr = &stderr
	output, _ := command.Output() // The status says more.
	Expect(command.ProcessState.ExitCode()).To(Equal(status), "%s%s", output, &stderr)
	Expect(json.Unmarshal(output, &record)).To(Succeed())
	return record
}

var _ = Describe("Faults in a real program", Label("conformance", "explore"), Ordered, ContinueOnFailure, func() {
	var bench gateBench
	BeforeAll(func(ctx context.Context) {
		bench.dir = GinkgoT().TempDir()
		bench.build(ctx, gateRepository, "vrepro", "./tools/vrepro")
	})

	It("end it just after a write", func(ctx context.Context) {
		results, _ := bench.run(ctx, 0, "testdata/gate/crash-after-write.yaml", "--real", "capv="+gateExample)
		Expect(results["control"].Real).To(ConsistOf(HaveField("Starts", 2)))
	})

	It("find a forgotten requeue, which the fixed build does not have", func(ctx context.Context) {
		forgetful := "capv=" + gateExample + "/forgetful.yaml"
		record := bench.explore(ctx, 1, "--runs", "1", "--replays", "2", "--real", forgetful)
		Expect(record.Finds).To(HaveLen(1))
		find := record.Finds[0]
		Expect(find.Signature).To(HavePrefix("a Machine stays Provisioning"))
		Expect(len(find.Steps)).To(BeNumerically("<=", 2), "one operation, which may have to look up a node")
		Expect(find.Recurrence.Recurred).To(Equal(2))

		file := filepath.Join(record.Dir, find.File)
		bench.run(ctx, 0, file, "--real", forgetful)
		bench.run(ctx, 1, file, "--real", "capv="+gateExample)
		Expect(bench.explore(ctx, 0, "--runs", "1", "--real", "capv="+gateExample).Runs).To(Equal(1))
	})
})
