// Package detect diagnoses known incidents from evidence alone.
//
// A detector rules its incident out only if everything that could have shown it was collected.
package detect

import (
	"slices"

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
	report := Report{Risks: []Risk{}, Unexplained: []Stuck{}}
	text := diagnose.ReadText(site)
	byIncident := map[string][]diagnose.Finding{}
	for _, d := range detectors() {
		findings, risks := d.run(site)
		byIncident[d.name] = findings
		versions := diagnose.VersionsOf(site, d.name)
		for _, finding := range findings {
			report.Results = append(report.Results, newResult(d.name, text.Reconsider(d.name, finding), versions))
		}
		for _, risk := range risks {
			report.Risks = append(report.Risks, newRisk(d.name, risk))
		}
	}
	for _, stuck := range diagnose.Unexplained(site, byIncident) {
		report.Unexplained = append(report.Unexplained, newStuck(stuck, site.Now))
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
