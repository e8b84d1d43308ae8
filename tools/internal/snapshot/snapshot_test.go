package snapshot

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/vrepro/vrepro/tools/internal/redact"
)

func read(t *testing.T, kind Kind, manifest string) Raw {
	t.Helper()
	o, err := ParseObject(redact.Fields{}, kind, "v1", []byte(manifest))
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func configTemplate(arguments string) string {
	return `{"spec":{"template":{"spec":{"joinConfiguration":{"nodeRegistration":{"kubeletExtraArgs":` + arguments + `}}}}}}`
}

func TestNodeLabelsOfBothVersions(t *testing.T) {
	for _, arguments := range []string{`{"node-labels":"b=2,a=1"}`, `[{"name":"node-labels","value":"b=2,a=1"}]`} {
		if got := NodeLabels(read(t, KindConfigTemplate, configTemplate(arguments))); !reflect.DeepEqual(got, []string{"b=2", "a=1"}) {
			t.Errorf("%s: got %v", arguments, got)
		}
	}
}

func TestAListWithARedactedTieRulesNothingOut(t *testing.T) {
	for _, test := range []struct {
		kind     Kind
		manifest string
	}{
		{KindNode, `{"spec":{"providerID":"vsphere://§"}}`},
		{KindNode, `{"status":{"volumesAttached":[{"name":"a"},{"name":"§"}]}}`},
		{KindPersistentVolume, `{"spec":{"vsphereVolume":{"volumePath":"[ds] §"}}}`},
		{KindVirtualMachine, `{"spec":{"imageName":"§"}}`},
		{KindSourceBinding, `{"contentSourceRef":{"name":"§"}}`},
		{KindConfigTemplate, configTemplate(`{"node-labels":"a=§"}`)},
	} {
		for value, want := range map[string]bool{"plain": true, redact.Mark: false} {
			var kube Kube
			kube.Add(read(t, test.kind, strings.ReplaceAll(test.manifest, "§", value)))
			kube.Close(test.kind, nil)
			if got := kube.Listed(test.kind); got.Collected != want || kube.ListedEverywhere(test.kind) != want {
				t.Errorf("%s with %s: got %+v", test.manifest, value, got)
			}
		}
	}
}

func TestLogTimes(t *testing.T) {
	var log Log
	log.Merge(SplitLines(Line{Source: "test"}, "I1231 23:59:00.000000       1 a.go:1] last year\nno time\n2025-01-01T00:01:00Z I0101 05:01:00.000000 1 a.go:1] stamped\n",
		time.Date(2025, 1, 1, 0, 2, 0, 0, time.UTC)), true)
	before, after := time.Date(2024, 12, 31, 23, 59, 0, 0, time.UTC), time.Date(2025, 1, 1, 0, 1, 0, 0, time.UTC)
	want := []Line{{Source: "test", At: before, Text: "last year", Header: 38}, {Source: "test", At: before, Text: "no time"},
		{Source: "test", At: after, Text: "stamped", Header: 53}}
	if !reflect.DeepEqual(log.Items, want) || !log.CutAt.Equal(before) {
		t.Errorf("got %+v", log)
	}
}
