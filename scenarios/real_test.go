package scenarios

import (
	"fmt"
	"strings"
	"testing"

	"github.com/onsi/gomega"

	"github.com/vrepro/vrepro/internal/sim"
)

func TestWhichArmsApplyToARealProgram(t *testing.T) {
	const scenario = `formatVersion: 1
name: arms
params: {start: %s}
world:
  flavour: tkg
  releases: {capv: $(start)}
  clusters: [{name: a, namespace: a, version: v1.33.1, controlPlane: {replicas: 1}}]
sequences: {check: [expect: {that: {it is healthy: healthy}}]}
arms: [{name: arm, kind: %s}]
`
	capv, err := sim.FindComponent("tkg", "capv")
	gomega.NewWithT(t).Expect(err).NotTo(gomega.HaveOccurred())
	newest := capv.Releases[len(capv.Releases)-1]
	for _, c := range []struct{ component, start, arm, reason string }{
		{"capv", newest, "control, steps: [check]", ""},
		{"capv", "v1.5.3", "repair, steps: [hold: capv, release: {capv: " + newest + "}, check]", ""},
		{"capv", "v1.5.3", "fixed-release, steps: [release: {capv: v1.5.6}, check]", ""},
		{"capv", "v1.5.3", "fixed-release, params: {start: v1.5.6}, steps: [check]", ""},
		{"capv", newest, "control, steps: [hold: capi, crash: {component: capv}, check]", ""},
		{"capv", "v1.5.3", "reproduce, steps: [check]", "it ends on capv v1.5.3"},
		{"capv", "v1.5.3", "fixed-release, steps: [check]", "it ends on capv v1.5.3"},
		{"capv", newest, "repair, steps: [release: {capv: v1.5.6}, check]", "it ends on capv v1.5.6"},
		{"capv", "v1.5.3", "fixed-release, steps: [check, release: {capv: v1.5.6}]", "no step follows"},
		{"capv", newest, "control, steps: [hold: capv, check]", "arms.yaml:9: a real capv cannot be held"},
		{"capv", newest, "control, steps: [crash: {component: capv, afterWrite: {resource: vspherevms}}, check]", "arms.yaml:9: a real capv on the wall clock cannot be stopped"},
		{"capv", newest, "control, steps: [crash: {component: capv/vspherevm}, check]", "arms.yaml:9: the controllers of a real capv cannot be told apart"},
		{"vm-operator", newest, "control, steps: [check]", "a tkg world does not run vm-operator"},
	} {
		g := gomega.NewWithT(t)
		s, err := Parse("arms.yaml", fmt.Appendf(nil, scenario, c.start, c.arm), nil)
		g.Expect(err).NotTo(gomega.HaveOccurred(), c.arm)
		reals := []sim.Real{{Component: c.component}}
		if c.reason == "" {
			g.Expect(s.WhyNotRun("arm", reals)).To(gomega.BeEmpty(), c.arm)
			continue
		}
		if strings.HasPrefix(c.reason, "it ends on") {
			g.Expect(s.WhyNotRun("arm", []sim.Real{{Component: c.component, AnyRelease: true}})).To(gomega.BeEmpty(), c.arm)
		}
		result, err := s.Run(t.Context(), nil, "arm", RunOptions{Real: reals})
		g.Expect(result, err).To(gomega.And(gomega.HaveField("Passed", false), gomega.HaveField("NotRun", gomega.HavePrefix(c.reason))), c.arm)
	}
}

func TestAnArmStartsOnTheReleaseWhoseLogItExpects(t *testing.T) {
	const scenario = `formatVersion: 1
name: worded
world: {flavour: tkg, clusters: [{name: a, namespace: a, version: v1.33.1, controlPlane: {replicas: 1}}]}
sequences: {logged: [expect: {logs: [{from: capv@v1.10.1, text: session}]}]}
arms:
- {kind: control, name: worded, steps: [logged]}
- {kind: control, name: selected, steps: [release: {capv: v1.10.1}, logged]}
- {kind: control, name: silent, steps: [expect: {that: {it is healthy: healthy}}]}
`
	s := mustParse(t, scenario, nil)
	for arm, want := range map[string]string{"worded": "v1.10.1", "selected": "", "silent": ""} {
		if run, err := s.run(arm); err != nil || run.World.Releases["capv"] != want {
			t.Errorf("%s starts on %v, %v; want %q", arm, run.World.Releases, err, want)
		}
	}
}
