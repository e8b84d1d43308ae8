package main

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim"
)

const (
	componentsPage = "../docs/components.md"
	// generatedFromHere ends the part of that page that is written by hand.
	generatedFromHere = "<!-- go generate ./scenarios writes the rest of this page. -->\n"
)

// components returns the page with a table of decisions for each component that has any.
func components() ([]byte, error) {
	old, err := os.ReadFile(componentsPage)
	if err != nil {
		return nil, err
	}
	written, _, found := strings.Cut(string(old), generatedFromHere)
	if !found {
		return nil, fmt.Errorf("%s lacks the line %q", componentsPage, generatedFromHere)
	}
	// A component may be another program in another flavour, and then gets a section for each.
	tables, err := sections(func(_ fixtures.Flavour, c sim.Component) (string, error) { return decisionTable(c), nil })
	text := bytes.NewBufferString(written + generatedFromHere)
	for _, s := range tables {
		fmt.Fprintf(text, "\n### %s (%s)\n\n%s", s.component, strings.Join(s.flavours, ", "), s.text)
	}
	return text.Bytes(), err
}

func decisionTable(c sim.Component) string {
	if len(c.Decisions) == 0 {
		return ""
	}
	var table strings.Builder
	table.WriteString("| Decision | Choice | Behaviour | Releases |\n|---|---|---|---|\n")
	cell := strings.NewReplacer("|", `\|`, "\n", " ").Replace
	for _, decision := range c.Decisions {
		fmt.Fprintf(&table, "| `%s` | | *%s* | |\n", decision.Name, cell(decision.Doc))
		for _, choice := range decision.Choices {
			makers := slices.DeleteFunc(slices.Clone(c.Releases), func(release string) bool { return c.ChoiceOf(release, decision) != choice.Name })
			fmt.Fprintf(&table, "| | `%s` | %s | %s |\n", choice.Name, cell(choice.Doc), span(makers, c.Releases))
		}
	}
	return table.String()
}

// span words some of a component's releases. Both lists are oldest first.
func span(some, all []string) string {
	switch n := len(some); {
	case n == 0:
		return "none"
	case n == len(all):
		return "all"
	case n > 2 && slices.Equal(some, all[:n]):
		return "before " + all[n]
	case n > 2 && slices.Equal(some, all[len(all)-n:]):
		return "from " + some[0]
	}
	return strings.Join(some, ", ")
}
