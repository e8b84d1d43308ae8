package suites_test

import (
	"context"
	"path/filepath"
	"slices"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/suites/match"
)

// arm is played once, by its own spec or ahead of it.
type arm struct {
	scenario *scenarios.Scenario
	name     string
	labels   Labels

	once   sync.Once
	result scenarios.Result
	err    error
}

func (a *arm) play(ctx context.Context) (scenarios.Result, error) {
	a.once.Do(func() { a.result, a.err = a.scenario.Run(ctx, pool, a.name, options) })
	return a.result, a.err
}

var arms []*arm

// playAhead puts a second core to use, by playing the selected arms from the last towards the first. It does nothing
// under `ginkgo -p`, or where specs are selected by anything but labels.
func playAhead() {
	config, _ := GinkgoConfiguration()
	if config.ParallelTotal > 1 || len(slices.Concat(config.FocusStrings, config.SkipStrings, config.FocusFiles, config.SkipFiles)) > 0 {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	var ahead sync.WaitGroup
	ahead.Go(func() {
		for _, a := range slices.Backward(arms) {
			if ctx.Err() == nil && a.labels.MatchesLabelFilter(config.LabelFilter) {
				_, _ = a.play(ctx) // Its spec reports the outcome.
			}
		}
	})
	DeferCleanup(func() {
		cancel()
		ahead.Wait()
	})
}

func describeArms(namesOrFiles []string) {
	for _, nameOrFile := range namesOrFiles {
		scenario, err := scenarios.Load(nameOrFile, nil)
		Expect(err).NotTo(HaveOccurred())
		Describe(scenario.Name, func() {
			for _, listed := range scenario.Arms {
				a := &arm{scenario: scenario, name: listed.Name, labels: Label(scenario.Name, listed.Kind)}
				arms = append(arms, a)
				It(listed.Kind+": "+listed.Name, a.labels, func(ctx context.Context) {
					Expect(a.play(ctx)).To(match.Pass())
					Expect(a.result.Recognised).To(BeEmpty(), "a detector takes it for another incident")
					if listed.Kind == "reproduce" {
						Expect(a.result.Imitation).To(BeEmpty())
					}
				})
			}
		})
	}
}

var _ = Describe("incident", func() { describeArms(scenarios.Names()) })

// These were found by exploring, and no release fixes them.
var _ = Describe("weakness", func() {
	files, err := filepath.Glob("weaknesses/*.yaml")
	Expect(files, err).NotTo(BeEmpty())
	describeArms(files)
})

// These are public bugs with no detector of their own. Each shows that the world has what its mechanism needs.
var _ = Describe("upstream", func() {
	files, err := filepath.Glob("upstream/*.yaml")
	Expect(files, err).NotTo(BeEmpty())
	describeArms(files)
})
