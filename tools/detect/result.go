package detect

// Verdict is what the evidence says about one incident.
type Verdict string

// The verdicts.
const (
	// Found means that the evidence shows the cause.
	Found Verdict = "found"
	// Suspected means that the symptoms match, but the deciding evidence is absent.
	Suspected Verdict = "suspected"
	// Clear means that the evidence needed is there, and rules the incident out.
	Clear Verdict = "clear"
	// Unknown means that nothing relevant was collected.
	Unknown Verdict = "unknown"
)

// Report is the outcome of all detectors.
type Report struct {
	// Results has at least one entry for each detector, and one for each cluster in which it finds or suspects.
	Results []Result `json:"results"`
	// Risks are clusters that are healthy now, but exposed.
	Risks []Risk `json:"risks"`
}

// Result is one detector's verdict.
type Result struct {
	// Detector is named after its incident.
	Detector string  `json:"detector"`
	Verdict  Verdict `json:"verdict"`
	// Cluster is the affected cluster's "namespace/name", where there is one.
	Cluster string `json:"cluster,omitempty"`
	// Summary gives the cause, or why it is ruled out and for which clusters.
	Summary string `json:"summary"`
	// Objects are the affected objects, as "Kind namespace/name".
	Objects  []string `json:"objects"`
	Evidence []Quote  `json:"evidence"`
	// Missing lists what was needed and not collected.
	Missing []string `json:"missing"`
	// Next is the command to run next.
	Next string `json:"next"`
}

// Quote is one fact that a verdict rests on.
type Quote struct {
	// Source says where it was read: an object, a log or vCenter.
	Source string `json:"source"`
	Text   string `json:"text"`
}

// Risk is a cluster that an incident could strike.
type Risk struct {
	Detector string   `json:"detector"`
	Cluster  string   `json:"cluster"`
	Summary  string   `json:"summary"`
	Objects  []string `json:"objects"`
}
