//go:build browser

package report

import (
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/onsi/gomega"
)

func TestThePageInABrowser(t *testing.T) {
	runs := merged(saveArm(t, "plain", ""), saveArm(t, "marked-up", markup))
	runs.Missing, runs.Gaps = []Arm{{Scenario: "s", Name: "lost", Kind: "control"}}, []string{"a shard is missing" + markup}
	content := pageOf(t, runs, MergedFinds{
		Explorations: []ExplorationTotal{{Scenario: "s", Finds: 1}},
		Finds:        []Chosen{{Scenario: "s", Find: Find{Signature: "stuck" + markup, Steps: []string{"step" + markup}}}},
	})
	browser := newTab(t)

	browser.part("lanes", content, "s/plain", func(b tab, g gomega.Gomega) {
		g.Expect(b.texts(".lane-name")[:6]).To(gomega.HaveExactElements("Faults", "Machines", "VMs", "Disks", "vCenter tasks", "Findings"))
		g.Expect(b.texts(in("Faults", ".pin"))).To(gomega.ConsistOf("libraryItem delete: photon"))
		g.Expect(b.texts(in("Machines", ".span.bad"))).To(gomega.ConsistOf("Deleting, for 9h 59m"))
		g.Expect(b.texts(in("VMs", ".span"))).To(gomega.ConsistOf("on"))
		g.Expect(b.texts(in("Disks", ".span"))).To(gomega.ConsistOf("in worker-a"))
		g.Expect(b.texts(in("Findings", ".pin"))).To(gomega.ConsistOf("stuck: found"))
		b.click(in("Disks", ".lane-name"))
		g.Expect(b.texts(in("Disks", ".span"))).To(gomega.BeEmpty())
	})
	browser.part("quiet time", content, "s/plain", func(b tab, g gomega.Gomega) {
		minute := func() float64 { return b.box(in("Machines", ".span.bad")).Left - b.box(in("Faults", ".pin")).Left }
		g.Expect(minute()).To(gomega.BeNumerically(">", 150))
		g.Expect(b.texts(".axis .length")).To(gomega.ConsistOf("9h 58m"))
		b.click("#squeeze")
		g.Expect(minute()).To(gomega.BeNumerically("<", 5))
	})
	browser.part("folding", content, "s/plain", func(b tab, g gomega.Gomega) {
		g.Expect(b.texts(in("vCenter tasks", ".count"))).To(gomega.ConsistOf("×40 locked"))
		g.Expect(b.texts(in("Logged errors", ".count"))).To(gomega.ConsistOf("×40 attempt 1 failed"))
		g.Expect(b.texts(in("Machines", ".row-name"))).To(gomega.ConsistOf("3 unchanged", "worker-a"))
		b.click("#squeeze")
		b.click("#fold")
		g.Expect(b.texts(in("vCenter tasks", ".count"))).To(gomega.BeEmpty())
		g.Expect(b.texts(in("vCenter tasks", ".tick"))).To(gomega.HaveLen(40))
		g.Expect(b.texts(in("Machines", ".row-name"))).To(gomega.ConsistOf("steady-1", "steady-2", "steady-3", "worker-a"))
	})
	browser.part("filter", content, "s/plain", func(b tab, g gomega.Gomega) {
		b.write("#filter", "STEADY-2")
		g.Expect(b.texts(".row-name")).To(gomega.ConsistOf("steady-2"))
		// This word is only in the change.
		evaluate[bool](b, `document.getElementById('filter').select(), true`)
		b.write("#filter", "going")
		g.Expect(b.texts(".row-name")).To(gomega.ConsistOf("worker-a"))
		b.write("#arm-filter", "missing")
		g.Expect(b.texts("[data-arm] a")).To(gomega.ConsistOf("s/lost"))
		b.click(`[data-arm="s/lost"]`)
		b.await("s/lost")
		g.Expect(b.texts("dd")).To(contains("It has no result."))
		g.Expect(b.texts(".lane")).To(gomega.BeEmpty())
	})
	browser.part("click", content, "s/plain", func(b tab, g gomega.Gomega) {
		b.click(in("Machines", ".span.bad"))
		g.Expect(b.texts("#details header b")).To(gomega.ConsistOf("update Machine ns/worker-a"))
		g.Expect(b.texts(".field:last-child *")).To(gomega.HaveExactElements("status.phase", "Running", "Deleting"))
		g.Expect(b.texts("#logs td:last-child")).To(gomega.HaveExactElements("Draining worker-a", "attempt 1 failed"))
		g.Expect(b.texts("#logs .about td:last-child")).To(gomega.ConsistOf("Draining worker-a"))
		b.click(in("vCenter tasks", ".fold"))
		b.write("#details select", kb.End)
		g.Expect(b.texts("#logs td:last-child")).To(gomega.ConsistOf("attempt 40 failed"))
		b.click("#details header button")
		g.Expect(b.texts("#details")).To(gomega.BeEmpty())
	})
	browser.part("markup stays text", content, "s/marked-up", func(b tab, g gomega.Gomega) {
		shows := func(selectors ...string) {
			for _, selector := range selectors {
				g.Expect(b.texts(selector)).To(contains(markup), selector)
			}
			g.Expect(evaluate[int](b, `document.querySelectorAll('img, u, #parsed').length`)).To(gomega.BeZero())
			g.Expect(evaluate[string](b, `document.title`)).To(gomega.Equal("vrepro report"))
		}
		b.click(in("Machines", ".span.bad"))
		shows(".gap", "h2", "dd", "code", in("Faults", ".pin"), in("Disks", ".span"), in("Logged errors", ".count"),
			"#details header b", ".field span", ".field ins", "#logs td")
		b.click(in("vCenter tasks", ".fold"))
		shows("#change p", "#details select")
		b.click(`a[href="#finds"]`)
		b.await("finds")
		shows("h3", "pre")
	})
}
