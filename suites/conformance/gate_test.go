//go:build conformance

package conformance_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/vrepro/vrepro/scenarios"
)

// gateBench is a directory with vrepro, both builds of the example controller, and its descriptor.
type gateBench struct{ dir string }

const (
	gateRepository = "../.."
	gateExample    = gateRepository + "/examples/controller"
)

func (b gateBench) path(name string) string { return filepath.Join(b.dir, name) }

func (b gateBench) build(ctx context.Context, module, name string, arguments ...string) {
	GinkgoHelper()
	command := exec.CommandContext(ctx, "go", append([]string{"build", "-ldflags=-w", "-o", b.path(name)}, arguments...)...)
	command.Dir = module
	output, err := command.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s", output)
}

// copyEdited replaces the first of each pair of texts with the second.
func (b gateBench) copyEdited(from, to string, pairs ...string) {
	GinkgoHelper()
	data, err := os.ReadFile(from)
	Expect(err).NotTo(HaveOccurred())
	for i := 0; i < len(pairs); i += 2 {
		Expect(string(data)).To(ContainSubstring(pairs[i]))
		data = []byte(strings.Replace(string(data), pairs[i], pairs[i+1], 1))
	}
	Expect(os.WriteFile(b.path(to), data, 0o600)).To(Succeed())
}

// run wants `vrepro run` to end with the status. It returns each arm's result, and the standard error.
func (b gateBench) run(ctx context.Context, status int, arguments ...string) (map[string]scenarios.Result, string) {
	GinkgoHelper()
	var stderr strings.Builder
	command := exec.CommandContext(ctx, b.path("vrepro"), append([]string{"run", "-o", "json", "--artifacts", b.path("artifacts")}, arguments...)...)
	command.Stderr, command.Env = &stderr, append(os.Environ(), "GATE_PID_FILE="+b.path("pid"))
	output, err := command.Output()
	if !errors.As(err, new(*exec.ExitError)) {
		Expect(err).NotTo(HaveOccurred())
	}
	var report struct{ Runs []scenarios.Result }
	Expect(json.Unmarshal(output, &report)).To(Succeed(), stderr.String())
	results := map[string]scenarios.Result{}
	for _, result := range report.Runs {
		results[result.Arm] = result
		GinkgoWriter.Println(result)
	}
	Expect(command.ProcessState.ExitCode()).To(Equal(status), stderr.String())
	return results, stderr.String()
}

// It goes first, so that it runs while the comparisons are played in the background.
var _ = Describe("The gate, given a binary", Label("conformance", "gate"), SpecPriority(1), Ordered, ContinueOnFailure, func() {
	var bench gateBench
	BeforeAll(func(ctx context.Context) {
		bench.dir = GinkgoT().TempDir()
		bench.build(ctx, gateRepository, "vrepro", "./tools/vrepro")
		bench.build(ctx, gateExample, "bin/controller", ".")
		bench.build(ctx, gateExample, "bin/defective", "-tags", "defective", ".")
		bench.copyEdited(gateExample+"/descriptor.yaml", "descriptor.yaml", "config/webhook/manifests.yaml", "webhooks.yaml")
		bench.copyEdited(gateExample+"/config/webhook/manifests.yaml", "webhooks.yaml")
	})

	It("passes the fixed build", func(ctx context.Context) {
		results, _ := bench.run(ctx, 0, "vcenter-disconnect", "--arm", "fixed-release", "--real", "capv="+bench.path("descriptor.yaml"))
		basis := results["fixed-release"].Basis
		Expect(basis.Real).To(ContainElement(HavePrefix("capv (")))
		Expect(basis.Modelled).NotTo(ContainElement(HavePrefix("capv@")))
	})

	It("fails the defective build, and shows where it hangs", func(ctx context.Context) {
		results, _ := bench.run(ctx, 1, "vcenter-disconnect", "--arm", "fixed-release", "--real", "capv="+bench.path("bin/defective"))
		result := results["fixed-release"]
		Expect(result.Failure.Expected).To(ContainSubstring("the deleted Machine's VM is gone"))
		log, err := os.ReadFile(filepath.Join(result.Artifacts, "logs", "management", "capv.manager.log"))
		Expect(string(log), err).To(And(ContainSubstring("failed to keep alive govmomi client"), ContainSubstring("keepalive.(*handler).Stop")))
	})

	It("gives no verdict on a build that does not start", func(ctx context.Context) {
		bench.copyEdited(bench.path("descriptor.yaml"), "misspelt.yaml", "--health-addr", "--helth-addr")
		_, stderr := bench.run(ctx, 125, "vcenter-disconnect", "--arm", "fixed-release", "--real", "capv="+bench.path("misspelt.yaml"))
		Expect(stderr).To(And(ContainSubstring("crashed"), ContainSubstring("flag provided but not defined: -helth-addr")))
	})

	It("faults, restarts and reports a real process", func(ctx context.Context) {
		launcher := fmt.Sprintf("#!/bin/sh\necho $$ > '%s'\nexec '%s' \"$@\"\n", bench.path("pid"), bench.path("bin/controller"))
		Expect(os.WriteFile(bench.path("bin/launcher"), []byte(launcher), 0o700)).To(Succeed())
		bench.copyEdited("testdata/gate/widgets.yaml", "widgets.yaml")
		bench.copyEdited(gateRepository+"/fixtures/crds/infrastructure.cluster.x-k8s.io_vspherevms.yaml", "vspherevms.yaml",
			"  annotations:\n", "  annotations:\n    example.com/origin: from-the-build\n")
		bench.copyEdited(bench.path("descriptor.yaml"), "runtime.yaml", "bin/controller", `bin/launcher
crds: [widgets.yaml, vspherevms.yaml]
objects: [{apiVersion: example.com/v1, kind: Widget, metadata: {name: first}, vcenter: $(vcenterURL)}]`)

		results, _ := bench.run(ctx, 125, "testdata/gate/runtime.yaml", "--allow-scripts", "--real", "capv="+bench.path("runtime.yaml"))
		passedAfter := func(starts int) OmegaMatcher {
			return And(HaveField("Passed", true), HaveField("Real", ConsistOf(HaveField("Starts", starts))))
		}
		notRun := func(reason string) OmegaMatcher {
			return And(HaveField("Passed", false), HaveField("Failure", BeNil()), HaveField("NotRun", ContainSubstring(reason)))
		}
		Expect(results["links"]).To(passedAfter(2))
		Expect(results["manifests-and-restarts"]).To(passedAfter(3))
		Expect(results["crash"].Failure).To(And(HaveField("Crash", true), HaveField("Found", ContainSubstring("SIGABRT"))))
		Expect(results["unmet-fault"]).To(notRun("no call of the real capv met the fault"))
		Expect(results["unobserved-call"]).To(notRun("the trigger's order was not observed"))
		Expect(results["hold"]).To(notRun("cannot be held"))
	})
})
