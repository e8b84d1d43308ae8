package report

import (
	"strings"
	"testing"

	"github.com/onsi/gomega"

	"github.com/vrepro/vrepro/scenarios"
)

func TestAnImitationIsMarkedInTheTableAndInJUnit(t *testing.T) {
	const deed = "f.yaml:9: patch writes the status of machines"
	g := gomega.NewWithT(t)
	runs := []scenarios.Result{{Scenario: "s", Arm: "forged", Passed: true, Imitation: []string{deed}}, {Scenario: "s", Arm: "true", Passed: true}}
	var text strings.Builder
	PrintTable(&text, nil, runs)
	g.Expect(text.String()).To(gomega.MatchRegexp(`(?s)s/forged is an imitation.*` + deed + `.*forged +pass \(imitation\) .*true +pass  `))
	report := string(JUnit(Summary{Runs: runs}, MergedFinds{}))
	g.Expect(report).To(gomega.ContainSubstring(`<property name="imitation" value="forged">`))
	g.Expect(report).To(gomega.MatchRegexp(`(?s)name="forged".*<system-out>.*` + deed + `.*name="true"`))
}
