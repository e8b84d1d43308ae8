// Package rules reads and applies detectors that are written as files of CEL rules. docs/rules.md has the format.
//
// Evidence that was not collected is CEL's unknown value, so an expression is true or false only if the missing part
// could not change it. That is what keeps absence from counting, without any care on the author's part.
package rules

import (
	"github.com/vrepro/vrepro/tools/internal/diagnose"
	"github.com/vrepro/vrepro/tools/internal/pasted"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

const (
	// Version is the formatVersion that this release reads.
	Version = 1
	// MaxSize bounds a file, in bytes.
	MaxSize = 256 << 10
)

// File is a checked rules file. It is safe for concurrent use.
type File struct {
	Name, Cause, Workaround, Source string
	// Extras are the kinds and logs that it declares, and the fields that it reads.
	Extras snapshot.Extras

	affected, fixed string
	products        []string
	clear           string
	// kinds and logs give the meaning of the usual names and of its own.
	kinds  map[string][]snapshot.Kind
	logs   map[string]snapshot.Controller
	needs  []source
	lets   map[string]*expression
	groups []*group
	pasted []symptom
}

// source is a part of the evidence: a variable, or a log.
type source struct {
	// name is a variable's, without "workload.", or else a log's.
	name     string
	workload bool
	log      bool
	// text picks a log's lines.
	text string
}

// The values of "each" that are not lists.
const (
	eachCluster = "cluster"
	eachSite    = "site"
)

// group holds the rules that go over the same items, in order.
type group struct {
	each  source
	rules []rule
}

const riskVerdict diagnose.Verdict = "risk"

type rule struct {
	// when and confirm may be nil, which is true.
	when, confirm       *expression
	verdict             diagnose.Verdict
	summary, workaround template
	// objects and evidence are nil if the file leaves them to their defaults.
	objects  []*expression
	evidence []citation
}

type citation struct {
	// of is nil for the item itself.
	of   *expression
	text template
}

// symptom is what pasted text may show.
type symptom struct {
	pattern pasted.Pattern
	atLeast int
	unless  []pasted.Pattern
	summary string
}

// Versions sets the file's versions beside the image tags in the evidence.
func (f *File) Versions(s *snapshot.Snapshot, cluster string) diagnose.Versions {
	versions := diagnose.Versions{Affected: f.affected, Fixed: f.fixed}
	for _, product := range f.products {
		for _, kube := range []*snapshot.Kube{&s.Management, s.Workload(cluster)} {
			versions.Seen = append(versions.Seen, diagnose.VersionsSeen(kube, f.logs[product], product)...)
		}
	}
	return versions
}

func usualKinds() map[string][]snapshot.Kind {
	kinds := map[string][]snapshot.Kind{}
	for _, kind := range snapshot.Kinds() {
		kinds[kind.Resource] = append(kinds[kind.Resource], kind)
	}
	return kinds
}

func usualLogs() map[string]snapshot.Controller {
	return map[string]snapshot.Controller{
		"capv": snapshot.CAPV, "capi": snapshot.CAPI, "kcp": snapshot.KCP, "cabpk": snapshot.CABPK,
		"vmop": snapshot.VMOperator, "csi": snapshot.CSI, "cpi": snapshot.CPI, "kcm": snapshot.KubeManager,
	}
}
