//go:build conformance

package conformance_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/sim/real"
	"github.com/vrepro/vrepro/scenarios"
)

// againstCheckout is against for a program that is not built in. Its comparisons get the label "upstream" in place of
// "conformance", so they run only when asked for, and then fail without their checkout.
func againstCheckout(program string, all []*comparison) []*comparison {
	for _, c := range all {
		c.ofCheckout = true
	}
	return against(program, all)
}

// checkoutOf returns the argument of --real for a component, from VREPRO_CHECKOUT_CLOUD_PROVIDER and the like.
func checkoutOf(component string, getenv func(string) string) (string, error) {
	variable := "VREPRO_CHECKOUT_" + strings.ToUpper(strings.ReplaceAll(component, "-", "_"))
	if getenv(variable) == "" {
		return "", fmt.Errorf("nothing was compared: set %s to the absolute path of a checkout of the real %s", variable, component)
	}
	return component + "=" + getenv(variable), nil
}

func (c *comparison) load(ctx context.Context) ([]sim.Real, error) {
	if c.binaries {
		return loadKubernetesBinaries(ctx)
	}
	if !c.ofCheckout {
		return real.Load(strings.Split(c.real, "+")...)
	}
	argument, err := checkoutOf(c.real, os.Getenv)
	if err != nil {
		return nil, err
	}
	return real.Load(argument)
}

var _ = Describe("A comparison with a checkout", Label("conformance", "short", "self"), func() {
	It("is not among the usual ones, and cannot pass without its checkout", func() {
		Expect(againstCheckout("a-b", []*comparison{{}})[0].labels()).To(And(ContainElement("upstream"), Not(ContainElement("conformance"))))
		_, err := checkoutOf("a-b", func(string) string { return "" })
		Expect(err).To(MatchError(ContainSubstring("set VREPRO_CHECKOUT_A_B")))
		Expect(checkoutOf("a-b", func(string) string { return "/src" })).To(Equal("a-b=/src"))
	})
})

var _ = Describe("A find in real CAPV", Label("finds"), func() {
	files, _ := filepath.Glob("../finds/*.yaml") // The pattern is well formed.
	for _, file := range files {
		scenario, err := scenarios.Load(file, nil)
		if err != nil {
			panic(err)
		}
		for _, arm := range scenario.Arms {
			It("still plays: "+scenario.Name+"/"+arm.Name, func(ctx context.Context) {
				argument, err := checkoutOf("capv", os.Getenv)
				Expect(err).NotTo(HaveOccurred())
				options := options
				options.Real, err = real.Load(argument)
				Expect(err).NotTo(HaveOccurred())
				session, err := scenario.Open(ctx, pool, arm.Name, options)
				Expect(err).NotTo(HaveOccurred())
				defer session.World.Close()
				result, err := session.Play(ctx)
				Expect(err).NotTo(HaveOccurred())
				Expect(result.Passed).To(BeTrue(), result.String())
			})
		}
	}
})
