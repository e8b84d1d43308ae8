//go:build shared

package detect_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/evidence"
	"github.com/vrepro/vrepro/tools/internal/testsite"
)

// These tests read vendors' reports and public bundles, which are not part of the project, from $VREPRO_SHARED.

func sharedPath(t *testing.T, parts ...string) string {
	root := os.Getenv("VREPRO_SHARED")
	if root == "" {
		t.Fatal("set VREPRO_SHARED to the folder that holds reports/ and evidence/")
	}
	return filepath.Join(append([]string{root}, parts...)...)
}

func sharedText(t *testing.T, parts ...string) string {
	data, err := os.ReadFile(sharedPath(t, parts...))
	testsite.Must(t, err)
	return string(data)
}

func detectIn(t *testing.T, path, stdin string) detect.Report {
	e, err := evidence.Read(t.Context(), []string{path}, evidence.ReadOptions{Stdin: strings.NewReader(stdin)})
	testsite.Must(t, err)
	return detect.Run(e)
}

// machineOutput matches log lines, table rows and describe output, and no sentence.
var machineOutput = regexp.MustCompile(`[IWE]\d{4} \d\d:|\S  +\S+  +\S|^\s*(\* |[Mm]essage:|error |Unit /|Failed to run|Time out|Waiting for)|not found'|No VM found|vmdk`)

func withoutProse(report string) string {
	var kept strings.Builder
	for line := range strings.Lines(report) {
		if machineOutput.MatchString(strings.ReplaceAll(line, "\u00a0", " ")) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

func TestEachReportRaisesOnlyItsOwnIncident(t *testing.T) {
	rename := strings.NewReplacer("test-cluster", "billing-eu", "test-namespace", "x", "node-pool", "np", "vim-", "ocp", "datastore1", "vsan",
		"kubevols", "pv", "<photon-ova-image-2>", "ubuntu-2204", "<CLUSTER-NAME>", "a", "<MGMT-CLUSTER-NAME>", "b", "tkg-system", "c", "<", "", ">", "")
	for _, incident := range testsite.Incidents() {
		report := sharedText(t, "reports", incident+".txt")
		bare := rename.Replace(withoutProse(report))
		for form, text := range map[string]string{
			"whole": report, "bare": bare, "wrapped at 80": hardWrap(bare, 80), "wrapped at 132": hardWrap(bare, 132),
			"quoted": "> " + strings.ReplaceAll(bare, "\n", "\r\n> "),
		} {
			if got := suspects(t, detectIn(t, "-", text)); got != incident {
				t.Errorf("%s, %s: suspected %q", incident, form, got)
			}
		}
	}
}

func TestPublicEvidenceRaisesNoFalseAlarm(t *testing.T) {
	for file, incident := range map[string]string{"must-gather-vsphere.tar.xz": "", "troubleshoot-k3s.tar.gz": "", "capv-cluster-stale-thumbprint.yaml": "stale-thumbprint"} {
		report := detectIn(t, sharedPath(t, "evidence", file), "")
		for _, result := range report.Results {
			if result.Error != "" || result.Detector != incident && (result.Verdict == detect.Found || result.Verdict == detect.Suspected) {
				t.Errorf("%s: got %+v", file, result)
			}
		}
		if incident != "" && report.Verdict(incident) != detect.Found {
			t.Errorf("%s: %s is %s", file, incident, report.Verdict(incident))
		}
		if len(report.Unexplained)+len(report.Risks) > 0 {
			t.Errorf("%s: got %+v and %+v, want nothing stuck and no risk", file, report.Unexplained, report.Risks)
		}
	}
}
