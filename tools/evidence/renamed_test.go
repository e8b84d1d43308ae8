package evidence_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vrepro/vrepro/tools/internal/bundle"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

func TestABundleKeepsTheLogOfARenamedController(t *testing.T) {
	site := open(readAtNoon(t, `{"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "Cluster", "metadata": {"namespace": "a", "name": "b"}}`))
	var log snapshot.Log
	log.AddTail(snapshot.Output{Pod: snapshot.Ref{Namespace: "infra", Name: "provider-1"}, Container: "manager",
		Text: "2025-03-10T11:59:00Z starting clone process\n"}, site.Now)
	log.Close(nil)
	site.Management.Logs = map[snapshot.Controller]snapshot.Log{snapshot.CAPV: log}
	var saved strings.Builder
	must(t, bundle.Write(&saved, site))
	if got := open(readAtNoon(t, saved.String())).Management.Logs[snapshot.CAPV]; len(got.Items) != 1 || got.Items[0].Text != "starting clone process" {
		t.Errorf("got %+v", got)
	}
}

func TestACollectorsLogIsPlacedByItsPod(t *testing.T) {
	const (
		pods     = "b/cluster-resources/pods/infra.json"
		manifest = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "infra", "name": "provider-1", "labels": {%s}},
			"spec": {"containers": [{"name": "manager", "image": %q}]}}`
		section = "==== START logs for container manager of pod infra/provider-1 ====\n" + capvLine + "==== END logs for container manager of pod infra/provider-1 ====\n"
	)
	for _, tc := range []struct {
		labels, image string
		lines         int
	}{
		{`"cluster.x-k8s.io/provider": "infrastructure-vsphere"`, "a:v1", 1},
		{"", "mirror.example/cluster-api-vsphere-controller:v1.9.3", 1},
		{"", "mirror.example/another-operator:v1", 0},
	} {
		pod := list(fmt.Sprintf(manifest, tc.labels, tc.image))
		for _, given := range []files{
			{pods: pod, "b/cluster-resources/pods/logs/infra/provider-1/manager.log": capvLine},
			{"b/infra/pods.json": pod, "b/infra/provider-1/logs.txt": section},
		} {
			e := given.read(t)
			if got := open(e).Management.Logs[snapshot.CAPV].Items; len(got) != tc.lines || len(e.Summary().Skipped) != 1-tc.lines {
				t.Errorf("%+v: got %+v, and skipped %+v", tc, got, e.Summary().Skipped)
			}
		}
	}
}
