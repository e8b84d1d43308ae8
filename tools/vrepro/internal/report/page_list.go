package report

import (
	"slices"
)

const wordMissing = "missing"

// armGroup is a part of the list of arms.
type armGroup struct {
	Name string
	// Mixed says that its arms may be of several scenarios.
	Mixed bool
	Arms  []pageArm
}

// groupArms puts what needs a look first, where no scrolling is needed to see it.
func groupArms(arms []pageArm) []armGroup {
	const failed, missing, notRun = "Failed", "Missing", "Not run"
	groups := []armGroup{{Name: failed, Mixed: true}, {Name: missing, Mixed: true}, {Name: notRun, Mixed: true}}
	for _, a := range arms {
		name := a.Scenario
		switch {
		case a.NotRun != "":
			name = notRun
		case a.Word == wordMissing:
			name = missing
		case !a.Passed:
			name = failed
		}
		i := slices.IndexFunc(groups, func(g armGroup) bool { return g.Name == name })
		if i < 0 {
			i, groups = len(groups), append(groups, armGroup{Name: name})
		}
		groups[i].Arms = append(groups[i].Arms, a)
	}
	return slices.DeleteFunc(groups, func(g armGroup) bool { return len(g.Arms) == 0 })
}

// armCount sums up the list. Imitations counts those among the arms that passed.
type armCount struct{ Planned, Passed, Failed, Imitations int }

func countArms(arms []pageArm) armCount {
	count := armCount{Planned: len(arms)}
	for _, a := range arms {
		if a.Passed {
			count.Passed++
		} else if a.Failure != nil {
			count.Failed++
		}
		if a.Passed && len(a.Imitation) > 0 {
			count.Imitations++
		}
	}
	return count
}
