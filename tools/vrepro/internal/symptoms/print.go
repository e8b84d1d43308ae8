package symptoms

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/printable"
)

// Print writes the comparison as a table. Long lists of one kind are shortened.
func (c Comparison) Print(w io.Writer, title string) {
	const mostOfAKind, widest = 6, 150
	fmt.Fprintf(w, "\n%s against the customer's evidence: %s", title, c.Outcome)
	if c.Total > 0 {
		fmt.Fprintf(w, ", with %d of its %d symptoms reproduced", c.Reproduced, c.Total)
	}
	fmt.Fprintln(w)
	if len(c.Symptoms) > 0 {
		fmt.Fprintln(w, "  CUSTOMER  REPRODUCTION  KIND       SYMPTOM")
	}
	for _, group := range []struct {
		status Status
		title  string
	}{
		{Both, "On both sides"}, {CustomerOnly, "Not reproduced"}, {ReproductionOnly, "Only in the reproduction"},
		{NotCollected, "In the reproduction, and not collected from the customer"},
	} {
		rows := slices.DeleteFunc(slices.Clone(c.Symptoms), func(s Symptom) bool { return s.Status != group.status })
		if len(rows) > 0 {
			fmt.Fprintf(w, "  %s:\n", group.title)
		}
		counts := map[Kind]int{}
		for _, s := range rows {
			if counts[s.Kind]++; counts[s.Kind] <= mostOfAKind {
				fmt.Fprintf(w, "  %8d  %12d  %-9s  %s\n", s.Customer, s.Reproduction, s.Kind, printable.Excerpt(s.Text, widest))
			}
		}
		var more []string
		for _, kind := range kinds() {
			if counts[kind] > mostOfAKind {
				more = append(more, fmt.Sprintf("%d more of the kind %s", counts[kind]-mostOfAKind, kind))
			}
		}
		if len(more) > 0 {
			fmt.Fprintf(w, "%26sand %s; -o json lists all\n", "", strings.Join(more, ", "))
		}
	}
}
