//go:build browser

package report

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/onsi/gomega"
)

// tab is a headless Chromium's, which can resolve no name. An exception or a request fails its test.
type tab struct {
	t   *testing.T
	ctx context.Context
	*observed
}

type observed struct {
	mu                   sync.Mutex
	requests, exceptions []string
}

func (o *observed) note(event any) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch event := event.(type) {
	case *network.EventRequestWillBeSent:
		o.requests = append(o.requests, event.Request.URL)
	case *runtime.EventExceptionThrown:
		o.exceptions = append(o.exceptions, fmt.Sprintf("%s %+v", event.ExceptionDetails.Text, event.ExceptionDetails.Exception))
	}
}

func newTab(t *testing.T) tab {
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
	})
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	seen := &observed{}
	ctx, cancel = chromedp.NewContext(ctx, chromedp.WithListener(seen.note))
	t.Cleanup(cancel)
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(1366, 768)); err != nil {
		t.Fatalf("this test needs Chromium or Chrome on PATH: %v", err)
	}
	t.Cleanup(func() {
		seen.mu.Lock()
		defer seen.mu.Unlock()
		g := gomega.NewWithT(t)
		g.Expect(seen.exceptions).To(gomega.BeEmpty())
		g.Expect(seen.requests).To(gomega.HaveEach(gomega.MatchRegexp(`^file:///.*/report\.html$|^data:,$`)))
	})
	return tab{t, ctx, seen}
}

func (b tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.t.Fatalf("%v; the page's exceptions: %q", err, b.exceptions)
	}
}

// part runs a subtest on a fresh copy of a page, opened at what follows the # of a link.
func (b tab) part(name string, content []byte, link string, check func(tab, gomega.Gomega)) {
	b.t.Run(name, func(t *testing.T) {
		b.t = t
		path := filepath.Join(t.TempDir(), "report.html")
		must(t, os.WriteFile(path, content, 0o644))
		b.do(chromedp.EmulateViewport(1366, 768))
		b.visit("file://" + path + "#" + link)
		check(b, gomega.NewWithT(t))
	})
}

// visit loads an address anew, as someone does to whom it was sent.
func (b tab) visit(address string) {
	b.t.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(address), chromedp.WaitReady(chromedp.CSS("body[data-shown]")))
}

func (b tab) await(view string) {
	b.t.Helper()
	b.do(chromedp.WaitReady(chromedp.CSS(fmt.Sprintf("body[data-shown=%q]", view))))
}

func (b tab) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b tab) write(selector, text string) {
	b.t.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

func evaluate[T any](b tab, format string, arguments ...any) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, arguments...)))
	must(b.t, err)
	return value
}

// texts are those of the visible elements that match.
func (b tab) texts(selector string) []string {
	b.t.Helper()
	return evaluate[[]string](b, `[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.textContent)`, selector)
}

// inView are the texts of the elements that match, and that a reader sees without scrolling.
func (b tab) inView(selector string) []string {
	b.t.Helper()
	return evaluate[[]string](b, `[...document.querySelectorAll(%q)].filter(e => {
		const box = e.getClientRects()[0];
		return box && e.contains(document.elementFromPoint(box.left + box.width / 2, box.top + box.height / 2));
	}).map(e => e.textContent)`, selector)
}

type box struct{ Left, Right, Width float64 }

func (b tab) box(selector string) box {
	b.t.Helper()
	return evaluate[box](b, `document.querySelector(%q).getBoundingClientRect().toJSON()`, selector)
}

func (b tab) press(key string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(key))
}

func (b tab) hasFocus(selector string) bool {
	b.t.Helper()
	return evaluate[bool](b, `document.activeElement.matches(%q)`, selector)
}

func in(lane, selector string) string { return fmt.Sprintf("[data-lane=%q] %s", lane, selector) }

func contains(text string) gomega.OmegaMatcher {
	return gomega.ContainElement(gomega.ContainSubstring(text))
}

func pageOf(t *testing.T, runs MergedRuns, explored MergedFinds) []byte {
	content, _, err := Page(runs, explored)
	must(t, err)
	return content
}
