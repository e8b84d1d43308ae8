package evidence_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode"

	"github.com/vrepro/vrepro/tools/detect"
)

// survive checks that any input gives an error or evidence that detectors can read, and nothing that would upset a terminal.
func survive(t *testing.T, content string) {
	e, err := readStdin(t, content)
	printed := fmt.Sprint(err)
	if err == nil {
		printed = fmt.Sprint(e.Summary(), detect.Run(e), open(e).Text)
	}
	if strings.ContainsFunc(printed, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		t.Errorf("a control character got through: %q", printed)
	}
}

func FuzzReadText(f *testing.F) {
	for _, content := range textForms(f) {
		f.Add(content)
	}
	f.Add(capvLine + kcmLine)
	f.Add(`{"virtualMachines": [{"name": "a", "config": {"hardware": {"device": [{"capacityInKB": 1, "backing": {"fileName": "[a] b"}}]}}}]}`)
	f.Fuzz(survive)
}

func FuzzReadArchive(f *testing.F) {
	for _, content := range archiveForms(f) {
		f.Add(content)
	}
	f.Fuzz(survive)
}

// FuzzReadLayout puts one file beside others, under any path.
func FuzzReadLayout(f *testing.F) {
	f.Add("manifest.json", `{"kind": "VreproBundle", "formatVersion": 1, "clusters": [{"folder": "management", "kinds": {"pods": {"status": "missing"}}}]}`)
	f.Add("management/objects/pods.missing", "forbidden")
	f.Add("namespaces/n/pods/kube-controller-manager-a/manager/manager/logs/current.log", kcmLine)
	f.Add("cluster-resources/pvs.json", list(volume("v")))
	f.Fuzz(func(t *testing.T, path, content string) {
		if path == "" || strings.HasSuffix(path, "/") || strings.Contains(path, "\x00") {
			return
		}
		survive(t, files{path: content, "management/objects/machines.json": list(machine("a")), "nodes": list(node("a"))}.tar(t))
	})
}
