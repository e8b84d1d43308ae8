package snapshot

import (
	"reflect"
	"testing"
	"time"
)

func read(t *testing.T, kind Kind, version, manifest string) *Kube {
	t.Helper()
	kube := &Kube{}
	for _, shelf := range kube.Shelves() {
		if shelf.Kind == kind {
			if err := shelf.Add(version, []byte(manifest)); err != nil {
				t.Fatal(err)
			}
		}
	}
	return kube
}

func TestVersionsGiveOneView(t *testing.T) {
	t.Run("node labels", func(t *testing.T) {
		for version, args := range map[string]string{"v1beta1": `{"node-labels":"b=2,a=1"}`, "v1beta2": `[{"name":"node-labels","value":"b=2,a=1"}]`} {
			kube := read(t, KindConfigTemplate, version, `{"spec":{"template":{"spec":{"joinConfiguration":{"nodeRegistration":{"kubeletExtraArgs":`+args+`}}}}}}`)
			if got := kube.ConfigTemplates.Items[0].NodeLabels; !reflect.DeepEqual(got, []string{"b=2", "a=1"}) {
				t.Errorf("%s: got %v", version, got)
			}
		}
	})
	t.Run("the wait for a detach", func(t *testing.T) {
		const conditions = `"conditions":[{"reason":"WaitingForVolumeDetach","lastTransitionTime":"2025-01-01T10:05:00Z"}]`
		for _, status := range []string{conditions, `"v1beta2":{` + conditions + `}`, `"deprecated":{"v1beta1":{` + conditions + `}}`} {
			kube := read(t, KindMachine, "", `{"metadata":{"deletionTimestamp":"2025-01-01T10:00:00Z"},"status":{`+status+`}}`)
			if got := kube.Machines.Items[0].AwaitsDetachSince; got.Minute() != 5 {
				t.Errorf("%s: got %v", status, got)
			}
		}
	})
}

func TestHealthCheckSwitch(t *testing.T) {
	for _, test := range []struct {
		version, controlPlane, field string
		value                        *bool
		emptyParents                 int
	}{
		{"v1beta2", `{}`, "enabled", nil, 2},
		{"v1beta2", `{"replicas":3,"healthCheck":{"enabled":false}}`, "enabled", new(false), 1},
		{"v1beta2", `{"healthCheck":{"checks":{}}}`, "enabled", nil, 0},
		{"v1beta1", `{"machineHealthCheck":{"enable":true}}`, "enable", new(true), 1},
	} {
		got := read(t, KindCluster, test.version, `{"spec":{"topology":{"controlPlane":`+test.controlPlane+`}}}`).Clusters.Items[0].HealthCheck
		if got.Path[4] != test.field || !reflect.DeepEqual(got.Value, test.value) || got.EmptyParents != test.emptyParents {
			t.Errorf("%s %s: got %+v", test.version, test.controlPlane, got)
		}
	}
}

func TestLogTimes(t *testing.T) {
	var log Log
	log.Add("test", "I1231 23:59:00.000000       1 a.go:1] last year\nno time\n2025-01-01T00:01:00Z I0101 05:01:00.000000 1 a.go:1] stamped\n",
		true, time.Date(2025, 1, 1, 0, 2, 0, 0, time.UTC))
	before, after := time.Date(2024, 12, 31, 23, 59, 0, 0, time.UTC), time.Date(2025, 1, 1, 0, 1, 0, 0, time.UTC)
	want := []Line{{Source: "test", At: before, Text: "last year"}, {Source: "test", At: before, Text: "no time"}, {Source: "test", At: after, Text: "stamped"}}
	if !reflect.DeepEqual(log.Items, want) || !log.CutAt.Equal(before) {
		t.Errorf("got %+v", log)
	}
}
