//go:build conformance

package conformance_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/sim/facts"
	"github.com/vrepro/vrepro/internal/sim/real"
	"github.com/vrepro/vrepro/scenarios"
)

const (
	// settleTime follows an arm's last step, so that both runs are compared at rest.
	settleTime = 2 * time.Minute
	// atOnce is more than a small machine has cores, because a real run spends much of its time waiting.
	atOnce = 4
)

// comparison is one arm, played with the fakes and with a real program.
type comparison struct {
	// scenario is a built-in's name, or a file.
	scenario, arm string
	// params shrink the world or shorten its waits, in both runs.
	params scenarios.Params
	// short adds the label of that name. extended replaces the label "conformance", which has a time limit.
	short, extended bool
	known           []difference

	// ofCheckout says that the real program is not built in, so that someone must bring its source.
	ofCheckout bool
	// binaries plays those that came with the API server, on the wall clock, and so builds nothing.
	binaries bool

	real        string
	once        sync.Once
	fakes, with facts.Counts
	took        time.Duration
	err         error
}

// difference is one that is known. docs/fidelity.md lists them all.
type difference struct {
	// pattern is a regular expression for the start of a line of differences.
	pattern, reason string
}

func (d difference) explains(line string) bool {
	return regexp.MustCompile("^(?:" + d.pattern + ")").MatchString(line)
}

// judge returns the differences that are not known, and the known ones that did not occur.
func judge(lines []string, known []difference) (complaints []string) {
	for _, line := range lines {
		if !slices.ContainsFunc(known, func(d difference) bool { return d.explains(line) }) {
			complaints = append(complaints, line)
		}
	}
	for _, d := range known {
		if !slices.ContainsFunc(lines, d.explains) {
			complaints = append(complaints, fmt.Sprintf("no longer occurs: %s (%s)", d.pattern, d.reason))
		}
	}
	return complaints
}

func (c *comparison) name() string { return strings.TrimSuffix(filepath.Base(c.scenario), ".yaml") }

// side names the real run.
func (c *comparison) side() string {
	if c.binaries {
		return c.real + "-binary"
	}
	return c.real
}

func (c *comparison) labels() Labels {
	labels := append(Label("fidelity", c.name(), c.arm), strings.Split(c.real, "+")...)
	if c.binaries {
		labels = append(labels, "binaries")
	}
	switch {
	case c.ofCheckout:
		return append(labels, "upstream")
	case c.extended:
		return append(labels, "extended")
	case c.short:
		return append(labels, "conformance", "short")
	}
	return append(labels, "conformance")
}

// play plays both runs once, for its own spec or ahead of it.
func (c *comparison) play(ctx context.Context) error {
	c.once.Do(func() {
		began := time.Now()
		c.err = c.playBoth(ctx)
		c.took = time.Since(began)
	})
	return c.err
}

func (c *comparison) playBoth(ctx context.Context) error {
	reals, err := c.load(ctx)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	if err := real.Provision(ctx, reals, os.Stderr); err != nil {
		return err
	}
	scenario, err := scenarios.Load(c.scenario, c.params)
	if err != nil {
		return err
	}
	// The fakes play the same releases and durations.
	if scenario, err = scenario.ForReal(reals); err != nil {
		return err
	}
	if c.fakes, err = c.playOne(ctx, scenario, "fakes", nil); err != nil {
		return fmt.Errorf("with the fakes: %w", err)
	}
	if c.with, err = c.playOne(ctx, scenario, c.real, reals); err != nil {
		return fmt.Errorf("with the real %s: %w", c.real, err)
	}
	return nil
}

func (c *comparison) playOne(ctx context.Context, scenario *scenarios.Scenario, side string, reals []sim.Real) (facts.Counts, error) {
	options := options
	if options.Real = reals; options.Artifacts != "" {
		options.Artifacts = filepath.Join(options.Artifacts, c.side(), side)
	}
	session, err := scenario.Open(ctx, pool, c.arm, options)
	if err != nil {
		return nil, err
	}
	defer session.World.Close()
	result, err := session.Play(ctx)
	if err != nil {
		return nil, err
	}
	if !result.Passed {
		return nil, errors.New(result.String())
	}
	if err := session.World.Advance(ctx, settleTime); err != nil {
		return nil, err
	}
	// The arm's own verdicts date from the moment that it ended, when the world may still have been changing.
	if result.Detection, err = session.Detect(ctx); err != nil {
		return nil, err
	}
	return observe(session.World, result), nil
}

// comparisons start in this order, so the longest come first.
var comparisons = slices.Concat(against("capi", capiComparisons()), kubeadmComparisons(),
	against("kube-controller-manager", kubernetesComparisons()), againstCheckout("cloud-provider", cloudProviderComparisons()))

func against(program string, all []*comparison) []*comparison {
	for _, c := range all {
		c.real = program
	}
	return all
}

// playAhead plays the selected comparisons in the background, several at a time. It does nothing under
// `ginkgo -p`, or where specs are selected by anything but labels, and then each spec plays its own.
func playAhead() {
	config, _ := GinkgoConfiguration()
	if config.ParallelTotal > 1 || len(slices.Concat(config.FocusStrings, config.SkipStrings, config.FocusFiles, config.SkipFiles)) > 0 {
		return
	}
	waiting := make(chan *comparison, len(comparisons))
	for _, c := range comparisons {
		if c.labels().MatchesLabelFilter(config.LabelFilter) {
			waiting <- c
		}
	}
	close(waiting)
	ctx, cancel := context.WithCancel(context.Background())
	var players sync.WaitGroup
	for range atOnce {
		players.Go(func() {
			for c := range waiting {
				_ = c.play(ctx) // Its spec reports the outcome.
			}
		})
	}
	DeferCleanup(func() {
		cancel()
		players.Wait()
	})
}

var _ = Describe("The fakes", func() {
	for _, c := range comparisons {
		It(fmt.Sprintf("match the real %s in %s/%s", c.side(), c.name(), c.arm), c.labels(), func(ctx context.Context) {
			if err := c.play(ctx); err != nil {
				Fail(err.Error())
			}
			lines := differences(c.fakes, c.with)
			AddReportEntry("compared", fmt.Sprintf("%d facts, %d differences, %s", len(c.with), len(lines), c.took.Round(time.Second)))
			if complaints := judge(lines, c.known); len(complaints) > 0 {
				Fail(strings.Join(complaints, "\n"))
			}
		})
	}
})

var _ = Describe("The comparison", Label("conformance", "short", "self"), func() {
	pod := func(uid string, owner string, finalizers ...any) map[string]any {
		return map[string]any{"kind": "Pod", "metadata": map[string]any{
			"uid": uid, "finalizers": finalizers, "ownerReferences": []any{map[string]any{"kind": "ReplicaSet", "uid": owner}},
		}}
	}
	remove := func(fields map[string]any) sim.Event { return sim.Event{Verb: "remove", Before: fields} }

	It("sees the order of deletion, and finalizers that have come and gone", func() {
		set := remove(map[string]any{"kind": "ReplicaSet", "metadata": map[string]any{"uid": "set"}})
		background, foreground := facts.Counts{}, facts.Counts{}
		background.AddRemovals([]sim.Event{set, remove(pod("a", "set"))}, nil)
		foreground.AddRemovals([]sim.Event{{Verb: "update", Before: pod("b", "set", "hold")}, remove(pod("b", "set")), set}, nil)
		Expect(differences(background, foreground)).To(Equal([]string{
			"removed workload Pod had finalizer hold: fakes 0, real 1",
			"removed workload Pod went after its ReplicaSet: fakes 1, real 0",
			"removed workload Pod went before its ReplicaSet: fakes 0, real 1",
		}))
	})

	It("refuses a difference that is not listed, and a listed one that does not occur", func() {
		known := []difference{{"a", "first"}, {"b", "second"}}
		Expect(judge([]string{"a", "b"}, known)).To(BeEmpty())
		Expect(judge([]string{"a", "cb"}, known)).To(Equal([]string{"cb", "no longer occurs: b (second)"}))
	})
})
