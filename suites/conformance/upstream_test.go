//go:build conformance

package conformance_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/sim/real"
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
