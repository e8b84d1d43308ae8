//go:build browser

package report

import (
	"fmt"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/onsi/gomega"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/scenarios/artifact"
	"github.com/vrepro/vrepro/tools/vrepro/internal/report/chart"
)

func machineWrite(seconds int, verb, name, change string) artifact.Entry {
	entry := artifact.Entry{Event: sim.Event{At: at(seconds), Where: "management", Verb: verb, Kind: "Machine", Name: "ns/" + name}}
	if change != "" {
		entry.Change = []byte(change)
	}
	return entry
}

// refused is busy for two seconds, and then waits in vain for half an hour.
func refused(s *chart.Saved) {
	fails(s)
	call := func(seconds int, method, outcome string) artifact.Entry {
		return artifact.Entry{Event: sim.Event{At: at(seconds), Actor: "csi", Verb: "call", Kind: method, Outcome: outcome}}
	}
	s.Course.Ended, s.Course.Detections, s.Logs = at(1800), nil, nil
	s.Course.Steps = []artifact.Step{{Moment: artifact.Moment{At: at(1200)}, Ended: at(1800), Action: "expect", Claims: []string{"it runs", "the Machine waits"}, Failed: true}}
	s.Timeline = []artifact.Entry{call(2, "DetachDisk_Task", "NotAuthenticated"), call(2, "Login", "InvalidLogin")}
}

// crowded has a Machine after another that never boots, with brief states and many writes.
func crowded(s *chart.Saved) {
	for i := range 8 {
		name, start := fmt.Sprint("new-", i), 200+4000*i
		s.Timeline = append(s.Timeline, machineWrite(start, "create", name, `{}`), machineWrite(start+1, "update", name, `{"status": {"phase": "Provisioning"}}`),
			machineWrite(start+2, "update", name, `{"spec": {"a": 1}}`), machineWrite(start+3, "update", name, `{"status": {"phase": "Provisioned"}}`), machineWrite(start+3900, "remove", name, ""))
		s.Logs = append(s.Logs, sim.LogLine{At: at(start + 70), Component: "kcp", Text: "Waiting for control plane to pass preflight checks"})
		s.Course.GuestLogs = append(s.Course.GuestLogs, artifact.GuestLog{
			Moment: artifact.Moment{At: at(start + 60)}, VM: name, Output: "a unit is transient or generated\nx.py[WARNING]: Failed to run module scripts_user\n",
		})
	}
}

// repaired is fixed after an hour, and its Machine goes a minute later.
func repaired(s *chart.Saved) {
	s.Timeline = slices.DeleteFunc(s.Timeline, func(e artifact.Entry) bool { return e.At.After(at(3600)) })
	s.Course.Steps = append(s.Course.Steps, artifact.Step{Moment: artifact.Moment{At: at(3600), After: len(s.Timeline)}, Action: "fix", Text: "fix"})
	s.Course.Ended, s.Timeline = at(7200), append(s.Timeline, machineWrite(3660, "remove", "worker-a", ""))
}

// covered names the pairs of marks that overlap.
func (b tab) covered() []string {
	b.t.Helper()
	return evaluate[[]string](b, `[...document.querySelectorAll('.plot button')].map(e => [e.title, e.getBoundingClientRect()]).flatMap(([title, a], i, all) =>
		all.slice(0, i).filter(([, b]) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0.1 && a.top < b.bottom && b.top < a.bottom).map(([other]) => title + ' | ' + other))`)
}

func TestTheTimeline(t *testing.T) {
	browser, content := newTab(t), pageOf(t, merged(
		saveArm(t, "stuck", ""), saveArm(t, "same", ""), saveArm(t, "later", "", func(s *chart.Saved) { s.Timeline[0].At = at(100) }),
		saveArm(t, "refused", "", refused), saveArm(t, "crowded", "", crowded), saveArm(t, "repaired", "", repaired),
		saveArm(t, "instant", "", func(s *chart.Saved) { s.Course.Ended = s.Course.Started }),
	), MergedFinds{})

	browser.part("a guest's error", content, "s/crowded", func(b tab, g gomega.Gomega) {
		g.Expect(b.texts(in("Logged errors", ".count"))).To(gomega.ContainElement("×8 a unit is transient or generated"))
		b.click(in("Machines", `.span[title^="No Node"]`))
		g.Expect(b.texts("#logs .about.error")).To(contains("new-0:\na unit is transient or generated"))
	})
	browser.part("the filter reads the logs", content, "s/crowded", func(b tab, g gomega.Gomega) {
		b.write("#filter", "preflight checks")
		g.Expect(b.texts("#matches, .count")).To(gomega.ConsistOf("8 matches", "×8 Waiting for control plane to pass preflight checks"))
	})
	browser.part("a failure", content, "s/refused", func(b tab, g gomega.Gomega) {
		g.Expect(b.texts(in("vCenter tasks", ".pin"))).To(gomega.HaveExactElements("csi DetachDisk_Task: NotAuthenticated", "csi Login: InvalidLogin"))
		g.Expect(b.box(in("vCenter tasks", ".pin")).Left - b.box(".axis .plot").Left).To(gomega.BeNumerically("<", b.box(".axis .plot").Width/8))
		g.Expect(b.texts(in("Findings", ".span.failed"))).To(gomega.ConsistOf(`not met: "the Machine waits" within 10m0s`))
	})
	browser.part("an arm that takes no time", content, "s/instant", func(b tab, g gomega.Gomega) {
		g.Expect(b.box(in("VMs", ".span")).Width).To(gomega.BeNumerically("~", b.box(".axis .plot").Width, 15))
	})
	browser.part("labels at 1024 px", content, "s/crowded", func(b tab, g gomega.Gomega) {
		b.do(chromedp.EmulateViewport(1024, 768))
		b.visit(evaluate[string](b, `location.href`))
		g.Expect(b.box(".axis .plot").Width).To(gomega.BeNumerically(">", 580))
		g.Expect(b.box(".axis .plot").Right).To(gomega.BeNumerically("<=", 1024))
		labels := b.texts(in("Machines", "button"))
		g.Expect(slices.DeleteFunc(labels, func(label string) bool { return label != "No Node, for 1h 5m" })).To(gomega.HaveLen(8))
	})
	for i, link := range []string{"s/crowded", "s/crowded?fold=false", "s/crowded?squeeze=false", "s/crowded?vs=s/refused&lanes=Other+log+lines"} {
		browser.part(fmt.Sprint("no mark covers another ", i), content, link, func(b tab, g gomega.Gomega) {
			g.Expect(len(b.texts(".plot button"))).To(gomega.BeNumerically(">", 40))
			g.Expect(b.covered()).To(gomega.BeEmpty())
		})
	}
	browser.part("two arms part", content, "s/stuck", func(b tab, g gomega.Gomega) {
		b.write("#vs", kb.End)
		b.await("s/stuck?vs=s/instant")
		b.write("#vs", kb.ArrowUp)
		b.await("s/stuck?vs=s/repaired")
		g.Expect(b.texts("#parting > *")[3:]).To(gomega.HaveExactElements(
			"They part at 1:00:00", "nothing until 1:02:00: DetachDisk_Task worker-a", "fix",
			"States differ at 1:01:00", "worker-a: Deleting", "worker-a: absent"))
		g.Expect(b.texts(in("Machines", ".row-name"))).To(gomega.HaveExactElements("3 unchangedA", "3 unchangedB", "worker-aA", "worker-aB"))
		g.Expect(b.box(in("Machines", ".A .span.bad")).Left).To(gomega.Equal(b.box(in("Machines", ".B .span.bad")).Left))
		g.Expect(b.inView(".flag")).To(gomega.ConsistOf("they part", "states differ"))
		g.Expect(b.box(".parting.events").Left).To(gomega.BeNumerically("~", b.box(in("Faults", ".B .pin.good")).Left, 1))
		g.Expect(b.box(".parting.states").Left).To(gomega.BeNumerically("~", b.box(in("Machines", ".B .span.bad")).Right, 1))

		b.click(in("Faults", ".B .pin.good"))
		b.visit(evaluate[string](b, `location.href`))
		g.Expect(b.texts("#details small")).To(contains("s/repaired"))
	})
	browser.part("a few seconds make no other state", content, "s/stuck?vs=s/later", func(b tab, g gomega.Gomega) {
		g.Expect(b.texts("#parting > b")).To(gomega.ConsistOf("They part at 0:01:30"))
	})
	browser.part("two arms never part", content, "s/stuck?vs=s/same", func(b tab, g gomega.Gomega) {
		g.Expect(b.texts("#parting")).To(contains("They never part"))
		g.Expect(b.texts(".parting")).To(gomega.BeEmpty())
	})
}
