package detect_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vrepro/vrepro/tools/detect"
)

// accessSite is a dump at noon, of a cluster in an old API version whose VSphereCluster may have had a problem since a time of day.
func accessSite(since, problem string) string {
	status := `{type: VCenterAvailable, status: "True", lastTransitionTime: "2025-01-01T01:00:00Z"}`
	if problem != "" {
		status = fmt.Sprintf(`{type: VCenterAvailable, status: "False", reason: VCenterUnreachable, message: %q, lastTransitionTime: "2025-01-01T%s:00Z"}`, problem, since)
	}
	return `$ kubectl get clusters,vsphereclusters,vspherevms -A -o yaml
apiVersion: v1
kind: List
items:
- {apiVersion: cluster.x-k8s.io/v1alpha4, kind: Cluster, metadata: {namespace: a, name: web}}
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha4
  kind: VSphereCluster
  metadata: {namespace: a, name: web, labels: {cluster.x-k8s.io/cluster-name: web}}
  status: {conditions: [` + status + `]}
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha4
  kind: VSphereVM
  metadata: {namespace: a, name: web-x1, labels: {cluster.x-k8s.io/cluster-name: web}, creationTimestamp: "2025-01-01T09:00:00Z"}
  spec: {thumbprint: "0A:21"}
`
}

func loggedAt(line string, times ...string) string {
	var log strings.Builder
	for _, at := range times {
		fmt.Fprintf(&log, "E0101 %s:00.000000 1 controller.go:317] %s\n", at, line)
	}
	return log.String()
}

func TestAccessDetectorsOnUpstreamsWords(t *testing.T) {
	const (
		mismatch  = `Post "https://vc/sdk": host "vc:443" thumbprint does not match "0A:21"`
		refused   = "ServerFaultCode: Cannot complete login due to an incorrect user name or password."
		noTags    = "unable to create tags manager: POST https://vc/rest/com/vmware/cis/session: 503 Service Unavailable"
		denied    = `session "msg"="error checking if session is active" "error"="ServerFaultCode: Permission to perform this operation was denied."`
		capv, cpi = "management/capv.log", "workload/vsphere-cloud-controller-manager-x.log"
	)
	ofVM := func(err string) string {
		return fmt.Sprintf(`controller/vspherevm "msg"="Reconciler error" "error"=%q "name"="web-x1"`, err)
	}
	for _, tc := range []struct {
		name, since, problem, file, log, detector string
		want                                      detect.Verdict
	}{
		{"only the VMs' pin is stale", "", "", capv, loggedAt(ofVM(mismatch), "11:50"), "stale-thumbprint", detect.Found},
		{"a mismatch long ago", "", "", capv, loggedAt(ofVM(mismatch), "09:50"), "", ""},
		{"the cloud provider's pin", "", "", cpi, loggedAt(mismatch, "11:59"), "stale-thumbprint", detect.Found},
		{"a lasting refusal", "11:00", refused, capv, loggedAt("waiting", "11:59"), "password-rotated", detect.Found},
		{"a fresh refusal", "11:59", refused, capv, loggedAt("waiting", "11:59"), "", ""},
		{"a VM's refusals", "", "", capv, loggedAt(ofVM(refused), "11:20", "11:37", "11:54"), "password-rotated", detect.Found},
		{"the cloud provider's refusals", "", "", cpi, loggedAt(refused, "11:40", "11:50", "11:59"), "password-rotated", detect.Found},
		{"one refusal", "", "", cpi, loggedAt(refused, "11:59"), "", ""},
		{"503 after denied checks", "11:00", noTags, capv, loggedAt(denied, "10:00", "10:10", "10:20"), "session-leak", detect.Found},
		{"503 on REST alone", "11:00", noTags, capv, loggedAt("waiting", "11:59"), "session-leak", detect.Suspected},
		{"vCenter is down", "11:00", `POST "/sdk": 503 Service Unavailable`, capv, loggedAt("waiting", "11:59"), "", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			report := detect.Run(readFiles(t, map[string]string{"management/all.yaml": accessSite(tc.since, tc.problem), tc.file: tc.log}))
			for _, detector := range []string{"stale-thumbprint", "password-rotated", "session-leak"} {
				got := report.Verdict(detector)
				if alarm := got == detect.Found || got == detect.Suspected; detector == tc.detector && got != tc.want || detector != tc.detector && alarm {
					t.Errorf("%s is %s: %+v", detector, got, report.Results)
				}
			}
		})
	}
}
