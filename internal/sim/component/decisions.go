package component

import "slices"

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

// ChoiceOf returns what one of the component's own releases chooses.
func (c Component) ChoiceOf(release string, d Decision) string {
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
			return e.component.ChoiceOf(e.Release, d) == choice
		}
	}
	panic(e.component.Name + " has no decision " + decision + " with the choice " + choice)
}
