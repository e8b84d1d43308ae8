package symptoms

import (
	"cmp"
	"slices"
)

// Status says on which sides a symptom shows.
type Status string

// The statuses.
const (
	Both Status = "both"
	// CustomerOnly is a symptom that was not reproduced.
	CustomerOnly Status = "customer-only"
	// ReproductionOnly is absent from a part of the customer's evidence that would have shown it.
	ReproductionOnly Status = "reproduction-only"
	// NotCollected is the reproduction's, and the customer's evidence lacks the part that would show it.
	NotCollected Status = "not-collected"
)

// Outcome sums up a comparison.
type Outcome string

// The outcomes.
const (
	// Match means that every symptom of the customer's was reproduced.
	Match Outcome = "match"
	// Partial means that some were, and that the detectors do not disagree.
	Partial Outcome = "partial"
	// Mismatch means that none was, or that the detectors tell the two sides apart.
	Mismatch Outcome = "mismatch"
	// NoSymptoms means that the customer's evidence shows nothing wrong.
	NoSymptoms Outcome = "no-symptoms"
)

// Symptom is one row of a comparison.
type Symptom struct {
	Kind Kind `json:"kind"`
	// Text is printable.
	Text   string `json:"text"`
	Status Status `json:"status"`
	// Customer and Reproduction count the objects, lines or events on each side.
	Customer     int `json:"customer"`
	Reproduction int `json:"reproduction"`
}

// Comparison sets a customer's symptoms beside a reproduction's.
type Comparison struct {
	Outcome Outcome `json:"outcome"`
	// Reproduced counts those of the customer's symptoms that show on both sides, and Total all the customer's.
	Reproduced int       `json:"reproduced"`
	Total      int       `json:"total"`
	Symptoms   []Symptom `json:"symptoms"`
}

// Compare changes neither set.
func Compare(customer, reproduction *Set) Comparison {
	c := Comparison{Symptoms: []Symptom{}}
	for k, theirs := range customer.seen {
		ours, status := reproduction.seen[k], CustomerOnly
		if !theirs.matters && !ours.matters {
			continue
		}
		if c.Total++; ours.count > 0 {
			status, c.Reproduced = Both, c.Reproduced+1
		}
		c.Symptoms = append(c.Symptoms, Symptom{k.kind, k.text, status, theirs.count, ours.count})
	}
	for k, ours := range reproduction.seen {
		if status := NotCollected; ours.matters && customer.seen[k].count == 0 {
			if customer.sources[ours.source] {
				status = ReproductionOnly
			}
			c.Symptoms = append(c.Symptoms, Symptom{k.kind, k.text, status, 0, ours.count})
		}
	}
	slices.SortFunc(c.Symptoms, func(a, b Symptom) int {
		return cmp.Or(slices.Index(kinds(), a.Kind)-slices.Index(kinds(), b.Kind), cmp.Compare(a.Text, b.Text))
	})
	c.Outcome = c.judge()
	return c
}

func (c Comparison) judge() Outcome {
	verdict := func(status Status) bool {
		return slices.ContainsFunc(c.Symptoms, func(s Symptom) bool { return s.Kind == Verdict && s.Status == status })
	}
	switch {
	case verdict(ReproductionOnly), verdict(CustomerOnly) && !verdict(Both):
		return Mismatch
	case c.Total == 0:
		return NoSymptoms
	case c.Reproduced == 0:
		return Mismatch
	case c.Reproduced < c.Total:
		return Partial
	}
	return Match
}
