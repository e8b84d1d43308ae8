// Package suggest words errors about misspelt names.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Unknown returns an error that names the nearest choice, or all of them if none is near.
func Unknown(what, name string, choices []string) error {
	return fmt.Errorf("unknown %s %q; %s", what, name, hint(name, choices))
}

// Check returns nil if name is one of the choices, and else Unknown.
func Check[S ~string](what string, name S, choices []S) error {
	if slices.Contains(choices, name) {
		return nil
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return Unknown(what, string(name), names)
}

func hint(name string, choices []string) string {
	if near, ok := nearest(name, choices); ok {
		return fmt.Sprintf("did you mean %q?", near)
	}
	switch {
	case len(choices) == 0:
		return "there are none"
	case len(choices) > 25:
		return "docs/scenarios.md lists the choices"
	}
	return "the choices are " + strings.Join(slices.Compact(slices.Sorted(slices.Values(choices))), ", ")
}

func nearest(name string, choices []string) (string, bool) {
	if len(choices) == 0 {
		return "", false
	}
	distance := func(choice string) int {
		return levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(choice))
	}
	near := slices.MinFunc(slices.Sorted(slices.Values(choices)), func(a, b string) int { return distance(a) - distance(b) })
	return near, distance(near) <= max(2, len(name)/3)
}
