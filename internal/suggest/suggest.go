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
	if meant, ok := Typo(name, choices); ok || len(choices) == 0 {
		return meant, ok
	}
	distance := func(choice string) int {
		return levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(choice))
	}
	near := slices.MinFunc(slices.Sorted(slices.Values(choices)), func(a, b string) int { return distance(a) - distance(b) })
	return near, distance(near) <= max(2, len(name)/3)
}

// Typo returns the choice that name is a slip of the fingers away from: another case, or one letter added, left out,
// replaced or swapped with its neighbour. It is for names that need not be among the choices. Names that differ only in
// digits, such as db-0 and db-1, are no typos.
func Typo(name string, choices []string) (meant string, ok bool) {
	const shortest = 3
	if len(name) < shortest || slices.Contains(choices, name) {
		return "", false
	}
	sorted := slices.Sorted(slices.Values(choices))
	if i := slices.IndexFunc(sorted, func(choice string) bool { return strings.EqualFold(name, choice) }); i >= 0 {
		return sorted[i], true
	}
	for _, choice := range sorted {
		a, b := strings.ToLower(name), strings.ToLower(choice)
		for a != "" && b != "" && a[0] == b[0] {
			a, b = a[1:], b[1:]
		}
		for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
			a, b = a[:len(a)-1], b[:len(b)-1]
		}
		swapped := len(a) == 2 && b == string([]byte{a[1], a[0]})
		if (swapped || len(a) <= 1 && len(b) <= 1) && strings.Trim(a+b, "0123456789") != "" {
			return choice, true
		}
	}
	return "", false
}

// CheckTypo returns an error if name is a Typo of one of the choices.
func CheckTypo(what, name string, choices []string) error {
	if meant, ok := Typo(name, choices); ok {
		return Unknown(what, name, []string{meant})
	}
	return nil
}
