package suites_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/suites/match"
)

var _ = Describe("incident", func() {
	for _, name := range scenarios.Names() {
		Describe(name, Label(name), func() {
			scenario, err := scenarios.Load(name, nil)
			Expect(err).NotTo(HaveOccurred())
			for _, arm := range scenario.Arms {
				It(arm.Kind+": "+arm.Name, Label(arm.Kind), func(ctx context.Context) {
					Expect(scenario.Run(ctx, pool, arm.Name, options)).To(match.Pass())
				})
			}
		})
	}
})
