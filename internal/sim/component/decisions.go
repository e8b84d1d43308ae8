package component

import (
	"slices"

	"github.com/vrepro/vrepro/internal/suggest"
)

// Decision is a point at which a component can go more than one way, because upstream's bugs have been there.
type Decision struct {
	// Name is what a scenario calls it, such as "missing-vm".
	Name string
	// Doc is the question that it answers, in one sentence.
	Doc string
	// Choices begin with the one that a release makes unless another claims it.
	Choices []Choice
}

// Choice is one way to go at a Decision. One that no release claims is a defect for a scenario to pick.
type Choice struct {
	Name string
	// Doc says what the component then does, in one sentence.
	Doc string
	// Before claims the releases that are older than this one, and In those that it lists. The first claim wins.
	Before string
	In     []string
}

// CheckChoice returns an error, with a suggestion, unless the component has the decision and that has the choice.
func (c Component) CheckChoice(decision, choice string) error {
	var decisions, choices []string
	for _, d := range c.Decisions {
		if decisions = append(decisions, d.Name); d.Name == decision {
			for _, offered := range d.Choices {
				choices = append(choices, offered.Name)
			}
			return suggest.Check(decision+" choice", choice, choices)
		}
	}
	return suggest.Unknown(c.Name+" decision", decision, decisions)
}

// ChoiceOf returns what a built-in or custom release chooses.
func (c Component) ChoiceOf(tag string, d Decision) string {
	release, departures := c.Resolve(tag)
	if choice, ok := departures[d.Name]; ok {
		return choice
	}
	for _, choice := range d.Choices {
		if slices.Contains(choice.In, release) || slices.Index(c.Releases, release) < slices.Index(c.Releases, choice.Before) {
			return choice.Name
		}
	}
	return d.Choices[0].Name
}

// Chooses reports whether the running release makes a choice. It is safe for concurrent use.
func (e *Env) Chooses(decision, choice string) bool {
	for _, d := range e.component.Decisions {
		if d.Name == decision && slices.ContainsFunc(d.Choices, func(c Choice) bool { return c.Name == choice }) {
			return e.component.ChoiceOf(e.Tag, d) == choice
		}
	}
	panic(e.component.Name + " has no decision " + decision + " with the choice " + choice)
}
