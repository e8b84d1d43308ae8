//go:build conformance

package conformance_test

import (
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

	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/sim"
)

// settleTime follows an arm's last step, so that both runs are compared at rest.
const settleTime = 2 * time.Minute

// comparison is one arm, played with the fakes and with a real program.
type comparison struct {
	// scenario is a built-in's name, or a file.
	scenario, arm string
	// short gives it the label of that name.
	short bool
	known []difference

	real        string
	once        sync.Once
	fakes, with facts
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

func (c *comparison) labels() Labels {
	labels := Label("conformance", "fidelity", c.real, c.name(), c.arm)
	if c.short {
		labels = append(labels, "short")
	}
	return labels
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
	reals, err := sim.LoadReal(c.real)
	if err != nil {
		return err
	}
	if err := sim.ProvisionReal(ctx, reals, os.Stderr); err != nil {
		return err
	}
	scenario, err := scenarios.Load(c.scenario, nil)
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

func (c *comparison) playOne(ctx context.Context, scenario *scenarios.Scenario, side string, reals []sim.Real) (facts, error) {
	options := options
	if options.Real = reals; options.Artifacts != "" {
		options.Artifacts = filepath.Join(options.Artifacts, c.real, side)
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
	return observe(session.World, result)
}

var comparisons = slices.Concat(against("kube-controller-manager", kubernetesComparisons()), against("capi", capiComparisons()))

func against(program string, all []*comparison) []*comparison {
	for _, c := range all {
		c.real = program
	}
	return all
}

// playAhead plays two of the selected comparisons at a time, since a real run mostly waits. It does nothing under
// `ginkgo -p`, or where specs are selected by anything but labels.
func playAhead() {
	config, _ := GinkgoConfiguration()
	if config.ParallelTotal > 1 || len(slices.Concat(config.FocusStrings, config.SkipStrings, config.FocusFiles, config.SkipFiles)) > 0 {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	var ahead sync.WaitGroup
	ahead.Go(func() {
		for _, c := range slices.Backward(comparisons) {
			if ctx.Err() == nil && c.labels().MatchesLabelFilter(config.LabelFilter) {
				_ = c.play(ctx) // Its spec reports the outcome.
			}
		}
	})
	DeferCleanup(func() {
		cancel()
		ahead.Wait()
	})
}

var _ = Describe("The fakes", func() {
	for _, c := range comparisons {
		It(fmt.Sprintf("match the real %s in %s/%s", c.real, c.name(), c.arm), c.labels(), func(ctx context.Context) {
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
		background, foreground := facts{}, facts{}
		background.addRemovals([]sim.Event{set, remove(pod("a", "set"))})
		foreground.addRemovals([]sim.Event{{Verb: "update", Before: pod("b", "set", "hold")}, remove(pod("b", "set")), set})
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
