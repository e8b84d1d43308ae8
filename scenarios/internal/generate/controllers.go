package main

import (
	"fmt"
	"strings"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim"
)

// controllerTable lists each component's controllers, once for all the flavours in which they are the same.
func controllerTable() (string, error) {
	rows, err := sections(func(flavour fixtures.Flavour, c sim.Component) (string, error) {
		names, err := sim.ControllerNames(flavour, c.Name)
		return strings.Join(names, "`, `"), err
	})
	var table strings.Builder
	table.WriteString("| Component | Flavours | Controllers |\n|---|---|---|\n")
	for _, r := range rows {
		fmt.Fprintf(&table, "| `%s` | %s | `%s` |\n", r.component, strings.Join(r.flavours, ", "), r.text)
	}
	return table.String(), err
}
