// Package detect diagnoses known incidents from evidence alone.
//
// A detector rules its incident out only if everything that could have shown it was collected.
package detect

import (
	"slices"
	"strings"

	"github.com/vrepro/vrepro/internal/shell"
	"github.com/vrepro/vrepro/tools/evidence"
	"github.com/vrepro/vrepro/tools/internal/diagnose"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

type detector struct {
	name string
	run  func(*snapshot.Snapshot) ([]diagnose.Finding, []diagnose.Risk)
}

func detectors() []detector {
	return []detector{
		newDetector(diagnose.VCenterDisconnectName, diagnose.VCenterDisconnect),
		newDetector(diagnose.ImageDeletionName, diagnose.ImageDeletion),
		newDetector(diagnose.LabelReorderName, diagnose.LabelReorder),
		newDetector(diagnose.DualMountsName, diagnose.DualMounts),
		newDetector(diagnose.ShutdownNodeDetachName, diagnose.ShutdownNodeDetach),
	}
}

func newDetector[T any](name string, rule func(*snapshot.Snapshot) diagnose.Diagnosis[T]) detector {
	return detector{name: name, run: func(s *snapshot.Snapshot) ([]diagnose.Finding, []diagnose.Risk) {
		diagnosis := rule(s)
		return diagnosis.Findings(), diagnosis.Risks
	}}
}

// Names lists the detectors, in the order in which Run reports them.
func Names() []string {
	var names []string
	for _, d := range detectors() {
		names = append(names, d.name)
	}
	return names
}

// Run applies every detector. The same evidence gives the same report.
func Run(e *evidence.Evidence) Report {
	site := (*snapshot.Sealed)(e).Open()
	report := Report{Risks: []Risk{}}
	for _, d := range detectors() {
		findings, risks := d.run(site)
		for _, finding := range findings {
			report.Results = append(report.Results, newResult(d.name, finding))
		}
		for _, risk := range risks {
			objects := append([]string{}, risk.Objects...)
			report.Risks = append(report.Risks, Risk{Detector: d.name, Cluster: risk.Cluster, Summary: risk.Summary, Objects: objects})
		}
	}
	return report
}

// Verdict returns a detector's gravest verdict, in the order Found, Suspected, Unknown, Clear.
// It is Unknown for a detector that the report does not have.
func (r Report) Verdict(detector string) Verdict {
	for _, verdict := range []Verdict{Found, Suspected, Unknown, Clear} {
		if slices.ContainsFunc(r.Results, func(result Result) bool { return result.Detector == detector && result.Verdict == verdict }) {
			return verdict
		}
	}
	return Unknown
}

// newResult leaves no list nil, so that each is an array in JSON.
func newResult(name string, finding diagnose.Finding) Result {
	result := Result{
		Detector: name,
		Verdict:  Verdict(finding.Verdict),
		Cluster:  finding.Cluster,
		Summary:  finding.Summary,
		Objects:  append([]string{}, finding.Objects...),
		Evidence: []Quote{},
		Missing:  []string{},
		Next:     next(name, finding),
	}
	for _, quote := range finding.Quotes {
		result.Evidence = append(result.Evidence, Quote(quote))
	}
	for _, gap := range finding.Missing {
		result.Missing = append(result.Missing, gap.What)
	}
	return result
}

func next(name string, finding diagnose.Finding) string {
	switch {
	case finding.Verdict == diagnose.Found:
		words := []string{"vrepro", "fix", name}
		if finding.Cluster != "" {
			words = append(words, "--cluster", finding.Cluster)
		}
		return shell.Join(append(words, strings.Fields(finding.FixFlags)...)...)
	case len(finding.Missing) > 0:
		return finding.Missing[0].Command
	case finding.Verdict == diagnose.Clear:
		return ""
	default:
		return "vrepro detect"
	}
}
