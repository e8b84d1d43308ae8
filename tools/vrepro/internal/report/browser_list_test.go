//go:build browser

package report

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/onsi/gomega"

	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/vrepro/internal/report/chart"
)

func fails(s *chart.Saved) {
	s.Result.Passed, s.Result.Failure = false, &scenarios.Failure{Expected: `"the Machine waits" within 10m0s`, Found: "it is gone"}
}

func detects(results ...detect.Result) func(*chart.Saved) {
	return func(s *chart.Saved) { s.Result.Detection.Results = results }
}

// longList has three failures among more passes than a screen holds.
func longList(t *testing.T) MergedRuns {
	runs := merged(
		saveArm(t, "found", "", detects(detect.Result{Detector: "stuck", Verdict: detect.Found})),
		saveArm(t, "traded", "", detects(detect.Result{Detector: "stuck", Verdict: detect.Clear}, detect.Result{Detector: "lost-disk", Verdict: detect.Found})),
		saveArm(t, "forged", "", func(s *chart.Saved) { s.Result.Imitation = []string{"line 9: patch" + markup} }),
	)
	for i := range 60 {
		if i%20 == 19 {
			runs.Runs = append(runs.Runs, saveArm(t, fmt.Sprint("failing-", i), "", fails))
		} else {
			runs.Runs = append(runs.Runs, saveArm(t, fmt.Sprint("passing-", i), ""))
		}
	}
	for _, r := range runs.Runs {
		runs.Plan = append(runs.Plan, Arm{Scenario: r.Scenario, Name: r.Arm, Detector: "stuck"})
	}
	return runs
}

// red lists the texts that have the colour of a failure.
func (b tab) red() []string {
	b.t.Helper()
	return evaluate[[]string](b, `[...document.querySelectorAll('body *')].filter(e => e.checkVisibility() && !e.children.length &&
		['color', 'backgroundColor'].some(p => getComputedStyle(e)[p] === getComputedStyle(document.querySelector('.FAIL')).color)).map(e => e.textContent)`)
}

func TestTheListOfArms(t *testing.T) {
	browser, content := newTab(t), pageOf(t, longList(t), MergedFinds{})

	browser.part("failures come first", content, "", func(b tab, g gomega.Gomega) {
		g.Expect(b.inView("#summary")).To(gomega.ConsistOf("3 failed. 60 of 63 arms passed, 1 only by imitation"))
		g.Expect(b.inView("#arms a")[:3]).To(gomega.HaveExactElements("s/failing-19", "s/failing-39", "s/failing-59"))
		g.Expect(evaluate[string](b, `location.hash`)).To(gomega.Equal("#s/failing-19"))
		g.Expect(b.inView("dd")).To(contains("it is gone"))
	})
	browser.part("the count stays in view", content, "s/passing-58", func(b tab, g gomega.Gomega) {
		g.Expect(b.inView("#arms a")).To(gomega.ContainElement("passing-58"))
		g.Expect(b.inView("#summary")).To(gomega.HaveLen(1))
	})
	browser.part("only failures are red", content, "s/found", func(b tab, g gomega.Gomega) {
		g.Expect(b.texts(`[data-arm="s/found"] .verdict`)).To(gomega.ConsistOf("found"))
		g.Expect(b.red()).To(gomega.ConsistOf("3 failed.", "FAIL", "FAIL", "FAIL"))
	})
	browser.part("another detector's alarm", content, "s/traded", func(b tab, g gomega.Gomega) {
		g.Expect(b.texts(`[data-arm="s/traded"] .verdict`)).To(gomega.ConsistOf("found"))
		g.Expect(b.texts(".by")).To(gomega.ConsistOf("alarm from lost-disk"))
	})
	browser.part("an imitation", content, "s/forged", func(b tab, g gomega.Gomega) {
		g.Expect(b.texts(`[data-arm="s/forged"] .result, h2 .result`)).To(gomega.ConsistOf("imitation", "imitation"))
		g.Expect(b.texts("dd pre")).To(gomega.ConsistOf("line 9: patch" + markup))
	})

	runs := merged(saveArm(t, "whole", ""))
	runs.Missing, runs.Gaps = []Arm{{Scenario: "s", Name: "lost", Kind: "control"}}, []string{"shard 2/2 of the run is missing"}
	browser.part("a missing arm", pageOf(t, runs, MergedFinds{}), "s/whole?vs=s/lost", func(b tab, g gomega.Gomega) {
		g.Expect(b.inView("#summary, .gap")).To(gomega.ConsistOf("1 of 2 arms passed", "Incomplete: shard 2/2 of the run is missing."))
		g.Expect(b.inView("#arms a")).To(gomega.HaveExactElements("s/lost", "whole"))
		g.Expect(b.texts("#wrong-link")).To(contains("s/lost has no timeline to compare"))
		b.click(`[data-arm="s/lost"]`)
		b.await("s/lost")
		g.Expect(b.texts("h2 .result, dd")).To(gomega.ContainElements("missing", "It has no result."))
		g.Expect(b.texts("#timeline, .copy, #wrong-link")).To(gomega.BeEmpty())
	})

	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "stuck.yaml"), []byte("name: stuck\n"), 0o644))
	record := savedShard(dir, 1, Find{Name: "stuck", Signature: "a Machine is stuck", File: "stuck.yaml", Seed: 9, Count: 2, FirstRun: 4, Steps: []string{"cordon", "crash"}})
	explored, err := mergeFinds([]SavedExploration{record})
	must(t, err)
	browser.part("an exploration", pageOf(t, MergedRuns{}, explored), "", func(b tab, g gomega.Gomega) {
		g.Expect(b.inView("nav a, h3")).To(gomega.ConsistOf("Finds of the explorations: 1", "a Machine is stuck"))
		g.Expect(b.texts("dd")).To(gomega.ContainElements("in 2 of the runs from shop, first in run 4", gomega.HavePrefix("cordon\ncrash")))
		g.Expect(b.texts(".gap")).To(contains("shard 2/3 of the exploration of shop is missing"))
		g.Expect(b.copied()).To(gomega.HaveSuffix("name: stuck\nEOF\nvrepro run \"$dir/scenario.yaml\" --arm reproduce --seed 9 --html find.html)"))
	})
	browser.part("an exploration beside arms that passed", pageOf(t, merged(saveArm(t, "a", "")), explored), "", func(b tab, g gomega.Gomega) {
		g.Expect(b.texts("h2")).To(gomega.ConsistOf("Explorations"))
	})
}
