package fix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/diagnose"
)

// choose returns the one case to repair. Unfinished cases count as found, whatever the verdict has become.
func choose[T any](d diagnose.Diagnosis[T], cluster string, unfinished ...diagnose.Case[T]) (diagnose.Case[T], error) {
	cases := foundCases(d)
	for _, c := range unfinished {
		if !slices.Contains(clustersOf(cases), c.Cluster) {
			cases = append(cases, c)
		}
	}
	clusters := clustersOf(cases)
	switch i := slices.Index(clusters, cluster); {
	case len(cases) == 0:
		return diagnose.Case[T]{}, refusal(d.Findings()[0])
	case i >= 0:
		return cases[i], nil
	case cluster != "":
		return diagnose.Case[T]{}, badChoice("the incident is not found in %s, but in %s", cluster, strings.Join(clusters, ", "))
	case len(cases) > 1:
		return diagnose.Case[T]{}, badChoice("several clusters are affected: with --cluster, choose one of %s", strings.Join(clusters, ", "))
	}
	return cases[0], nil
}

func foundCases[T any](d diagnose.Diagnosis[T]) []diagnose.Case[T] {
	return slices.DeleteFunc(slices.Clone(d.Cases), func(c diagnose.Case[T]) bool { return c.Verdict != diagnose.Found })
}

func clustersOf[T any](cases []diagnose.Case[T]) []string {
	var clusters []string
	for _, c := range cases {
		clusters = append(clusters, c.Cluster)
	}
	return clusters
}

func refusal(finding diagnose.Finding) error {
	reason := finding.Summary
	for _, gap := range finding.Missing {
		reason += " Missing: " + gap.What + "."
	}
	return fmt.Errorf("the verdict is %s, and a fix starts only on found. %s", finding.Verdict, reason)
}
