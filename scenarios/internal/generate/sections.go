package main

import (
	"cmp"
	"slices"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim"
)

// section is what a page says of a component, in all the flavours of which it says the same.
type section struct {
	component, text string
	flavours        []string
}

// sections describes every component, in the order of their names. One with an empty text is left out.
func sections(describe func(fixtures.Flavour, sim.Component) (string, error)) (all []section, err error) {
	for _, flavour := range []fixtures.Flavour{fixtures.TKG, fixtures.Supervisor, fixtures.Plain} {
		for _, c := range sim.Components(flavour) {
			text, err := describe(flavour, c)
			if err != nil {
				return nil, err
			}
			if i := slices.IndexFunc(all, func(s section) bool { return s.component == c.Name && s.text == text }); i >= 0 {
				all[i].flavours = append(all[i].flavours, string(flavour))
			} else if text != "" {
				all = append(all, section{c.Name, text, []string{string(flavour)}})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b section) int { return cmp.Compare(a.component, b.component) })
	return all, nil
}
