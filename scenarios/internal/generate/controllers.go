package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim"
)

// controllerTable lists each component's controllers, once for all the flavours in which they are the same.
func controllerTable() (string, error) {
	type row struct{ component, controllers string }
	var rows []row
	flavours := map[row][]string{}
	for _, flavour := range []fixtures.Flavour{fixtures.TKG, fixtures.Supervisor, fixtures.Plain} {
		for _, c := range sim.Components(flavour) {
			names, err := sim.ControllerNames(flavour, c.Name)
			if err != nil {
				return "", err
			}
			r := row{c.Name, strings.Join(names, "`, `")}
			if flavours[r] == nil && len(names) > 0 {
				rows = append(rows, r)
			}
			flavours[r] = append(flavours[r], string(flavour))
		}
	}
	slices.SortStableFunc(rows, func(a, b row) int { return strings.Compare(a.component, b.component) })
	var table strings.Builder
	table.WriteString("| Component | Flavours | Controllers |\n|---|---|---|\n")
	for _, r := range rows {
		fmt.Fprintf(&table, "| `%s` | %s | `%s` |\n", r.component, strings.Join(flavours[r], ", "), r.controllers)
	}
	return table.String(), nil
}
