//go:build browser

package report

import (
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/onsi/gomega"
)

// copied clicks Copy, and pastes.
func (b tab) copied() string {
	b.t.Helper()
	b.click("section:not([hidden]) .copy")
	gomega.NewWithT(b.t).Eventually(b.texts, "5s").WithArguments(".copy").Should(gomega.ConsistOf("Copied"))
	evaluate[bool](b, `document.body.appendChild(document.createElement('textarea')).focus(), true`)
	b.do(chromedp.KeyEvent("v", func(key *input.DispatchKeyEventParams) {
		key.Modifiers, key.Commands = int64(chromedp.ModifierCtrl), []string{"paste"}
	}))
	return evaluate[string](b, `document.querySelector('textarea').value`)
}

func TestLinksAndKeys(t *testing.T) {
	first := saveArm(t, "first", "")
	addFiles(t, first, map[string]string{scenarioFile: "title: " + markup + "\n"})
	browser, content := newTab(t), pageOf(t, merged(first, saveArm(t, "second", "")), MergedFinds{})
	stuck := in("Machines", ".span.bad")

	browser.part("an event can be shared", content, "s/first", func(b tab, g gomega.Gomega) {
		b.write("#filter", "detach locked")
		b.click(in("vCenter tasks", ".fold"))
		b.write("#details select", kb.End)
		b.visit(evaluate[string](b, `location.href`))
		g.Expect(evaluate[string](b, `document.getElementById('filter').value`)).To(gomega.Equal("detach locked"))
		g.Expect(b.texts(".row-name")).To(gomega.ConsistOf("DetachDisk"))
		g.Expect(b.texts(".chosen")).To(gomega.ConsistOf("×40 locked"))
		g.Expect(b.texts("#details small")).To(contains("6:32:00"))
	})
	browser.part("a click on an arm is one step back", content, "s/first", func(b tab, g gomega.Gomega) {
		entries := evaluate[int](b, `history.length`)
		b.click(stuck)
		b.write("#filter", "worker")
		b.click(`[data-arm="s/second"] a`)
		b.await("s/second")
		g.Expect(evaluate[int](b, `history.length`)).To(gomega.Equal(entries + 1))
		evaluate[bool](b, `history.back(), true`)
		b.await("s/first")
		g.Expect(b.texts("#details header b")).To(gomega.ConsistOf("update Machine ns/worker-a"))
	})
	browser.part("a misspelt link", content, "s/secnod?filter=a", func(b tab, g gomega.Gomega) {
		g.Expect(b.texts("#wrong-link")).To(contains(`no arm "s/secnod". The nearest is s/second.`))
		g.Expect(b.texts("section, #timeline")).To(gomega.BeEmpty())
		b.click("#wrong-link a")
		b.await("s/second")
		g.Expect(evaluate[string](b, `location.hash`)).To(gomega.Equal("#s/second?filter=a"))
	})
	browser.part("a damaged link", content, "s/first?vs=%zz&event=999&zoom=x", func(b tab, g gomega.Gomega) {
		g.Expect(b.texts("#wrong-link")).To(gomega.And(contains(`no arm "%zz"`), contains(`no event "999"`)))
		g.Expect(b.texts(stuck)).To(gomega.HaveLen(1))
	})
	browser.part("nothing carries over", content, "s/first?zoom=2", func(b tab, g gomega.Gomega) {
		const scrolled = `(({scrollLeft, scrollTop}) => [scrollLeft, scrollTop])(document.getElementById('chart'))`
		b.do(chromedp.EmulateViewport(1366, 360))
		b.click(in("Disks", ".lane-name"))
		evaluate[bool](b, `document.getElementById('chart').scrollTo(300, 40), true`)
		g.Expect(evaluate[[]int](b, scrolled)).To(gomega.Equal([]int{300, 40}))
		b.click(`[data-arm="s/second"]`)
		b.await("s/second")
		g.Expect(b.texts(in("Disks", ".span"))).To(gomega.HaveLen(1))
		g.Expect(evaluate[[]int](b, scrolled)).To(gomega.Equal([]int{0, 0}))
	})
	browser.part("the focus follows the details", content, "s/first", func(b tab, g gomega.Gomega) {
		b.write(stuck, kb.Enter)
		g.Expect(b.hasFocus("#details")).To(gomega.BeTrue())
		b.press(kb.Tab)
		g.Expect(b.hasFocus("#details *")).To(gomega.BeTrue())
		b.press(kb.Escape)
		g.Expect(b.texts("#details")).To(gomega.BeEmpty())
		g.Expect(b.hasFocus(stuck)).To(gomega.BeTrue())
		b.press(kb.ArrowDown)
		g.Expect(b.hasFocus(in("VMs", ".span"))).To(gomega.BeTrue())
		b.write(in("Disks", ".lane-name"), kb.Enter)
		g.Expect(b.hasFocus(in("Disks", ".lane-name[aria-expanded=false]"))).To(gomega.BeTrue())
	})
	browser.part("the replay is copied with its scenario", content, "s/first", func(b tab, g gomega.Gomega) {
		g.Expect(b.copied()).To(gomega.HaveSuffix("title: " + markup + "\nEOF\nvrepro run \"$dir/scenario.yaml\" --arm first)"))
	})
	browser.part("copying without the clipboard's API", content, "s/second", func(b tab, g gomega.Gomega) {
		evaluate[bool](b, `delete Navigator.prototype.clipboard`)
		g.Expect(b.copied()).To(gomega.Equal("vrepro run s"))
	})
}
