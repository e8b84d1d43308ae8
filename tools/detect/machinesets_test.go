package detect_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vrepro/vrepro/tools/detect"
)

func TestDuplicateMachineSets(t *testing.T) {
	set := func(name, template, revision, history string, replicas int) string {
		return fmt.Sprintf(`- apiVersion: cluster.x-k8s.io/v1beta1
  kind: MachineSet
  metadata:
    namespace: a
    name: web-md-%s
    creationTimestamp: "2025-01-01T09:00:00Z"
    labels: {cluster.x-k8s.io/cluster-name: web}
    annotations: {machinedeployment.clusters.x-k8s.io/revision: %q, machinedeployment.clusters.x-k8s.io/revision-history: %q}
    ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineDeployment, name: web-md, controller: true}]
  spec: {clusterName: web, replicas: %d, template: {spec: {version: v1.31.2, infrastructureRef: {name: %s}}}}
`, name, revision, history, replicas, template)
	}
	dump := func(sets ...string) string {
		return `$ kubectl get clusters,machinesets -A -o yaml
apiVersion: v1
kind: List
items:
- {apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {namespace: a, name: web}}
` + strings.Join(sets, "")
	}
	for name, tc := range map[string]struct {
		text string
		want detect.Verdict
	}{
		"twins":                     {dump(set("b", "t1", "1", "", 2), set("c", "t1", "1", "", 2)), detect.Found},
		"one has been renumbered":   {dump(set("b", "t1", "2", "1", 2), set("c", "t1", "1", "", 2)), detect.Found},
		"the surplus is gone":       {dump(set("b", "t1", "2", "1", 2), set("c", "t1", "1", "", 0)), detect.Clear},
		"a rollout restart":         {dump(set("b", "t1", "1", "", 2), set("c", "t1", "2", "", 1)), detect.Clear},
		"a rollback":                {dump(set("b", "t1", "3", "1", 1), set("c", "t2", "2", "", 2)), detect.Clear},
		"the log of v1.4":           {loggedAt(`"Reconciler error" err="failed to get the MachineSet a/web-md-b after creation: MachineSet.cluster.x-k8s.io \"web-md-b\" not found"`, "11:59"), detect.Suspected},
		"the log of v1.13":          {loggedAt(`"Reconciler error" err="failed to wait for up-to-date MachineSet objects in the cache after MachineSet creation: timed out"`, "11:59"), detect.Suspected},
		"the wait for other things": {loggedAt(`"Reconciler error" err="failed to wait for up-to-date Machine objects in the cache after Machine creation: timed out"`, "11:59"), detect.Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			if got := detect.Run(readFiles(t, map[string]string{"ticket.txt": tc.text})).Verdict("duplicate-machinesets"); got != tc.want {
				t.Errorf("the verdict is %s, and not %s", got, tc.want)
			}
		})
	}
}
