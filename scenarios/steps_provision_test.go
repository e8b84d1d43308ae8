package scenarios

import (
	"strings"
	"testing"
)

const absent = `formatVersion: 1
name: absent
world:
  flavour: tkg
  clusters:
  - {name: shop, namespace: prod, absent: true, version: v1.33.1, controlPlane: {replicas: 1}, workloads: [{kind: DaemonSet, name: agent}]}
arms:
- kind: control
  steps:
  - expect: {that: {there is no cluster: clusters.size() == 0 && workload.daemonsets.size() == 0}}
  - provision: prod/shop
  - {provision: prod/shop, fails: exists already}
  - expect: {within: 30m, that: {it comes up with its workload: healthy && workload.nodes.size() == 1 && workload.daemonsets.size() == 1}}
  - delete: {resource: clusters}
  - expect: {within: 30m, that: {it goes: clusters.size() == 0}}
  - {provision: prod/shop, fails: cannot be created again}
`

func TestAnAbsentClusterIsProvisionedOnce(t *testing.T) {
	t.Parallel()
	if result := mustRun(t, mustParse(t, absent, nil), "control", RunOptions{Seed: 1}); !result.Passed {
		t.Error(result)
	}
}

func TestMistakesAboutAbsentClustersAreRefused(t *testing.T) {
	for _, test := range []struct{ right, wrong, want string }{
		{"absent: true, ", "", `give it "absent: true"`},
		{"provision: prod/shop", "provision: prod/shp", `"prod/shop"`},
		{"flavour: tkg", "flavour: plain", "nothing can create a cluster in a plain world"},
	} {
		_, err := Parse("f.yaml", []byte(strings.Replace(absent, test.right, test.wrong, 1)), nil)
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%q: got %v", test.wrong, err)
		}
	}
}
