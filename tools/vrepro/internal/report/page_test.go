package report

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onsi/gomega"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/scenarios/artifact"
)

func TestAnArmWithoutItsOwnArtifactsHasNoTimeline(t *testing.T) {
	g := gomega.NewWithT(t)
	whole, absent, replaced := saveArm(t, "whole", ""), saveArm(t, "absent", ""), saveArm(t, "replaced", "")
	must(t, os.RemoveAll(absent.Artifacts))
	replaced.TraceHash = "earlier"
	content, notes, err := Page(merged(whole, absent, replaced), MergedFinds{})
	must(t, err)
	g.Expect(notes).To(gomega.ConsistOf(gomega.HaveSuffix(": s/absent, s/replaced")))
	g.Expect(string(content)).To(gomega.MatchRegexp(`(?s)"s/whole"[^>]* data-chart="\w.*"s/absent"[^>]* data-chart="".*Another run has replaced`))
}

func TestDamagedArtifactsAreNamed(t *testing.T) {
	for file, test := range map[string]struct{ content, want string }{
		artifact.TimelineFile: {"{}\n{\"at\": \"20", "timeline.jsonl:2 is damaged"},
		artifact.CourseFile:   {`{"formatVersion": 1}`, "does not say when the arm ran"},
		artifact.ResultFile:   {`{"formatVersion": 2}`, "use a newer vrepro"},
	} {
		result := saveArm(t, "a", "")
		must(t, os.WriteFile(filepath.Join(result.Artifacts, file), []byte(test.content), 0o644))
		_, _, err := Page(merged(result), MergedFinds{})
		gomega.NewWithT(t).Expect(err).To(gomega.MatchError(gomega.ContainSubstring(test.want)))
	}
}

func TestAPageWithholdsTheSecretsInOlderArtifacts(t *testing.T) {
	g, a := gomega.NewWithT(t), pageArm{Result: saveArm(t, "a", " open sesame")}
	written := artifact.Entry{Event: sim.Event{Actor: "operator", Verb: "create", Kind: "Secret"}, Change: []byte(`{"data": {"a": "c2VzYW1l"}}`)}
	writeLines(t, filepath.Join(a.Artifacts, artifact.TimelineFile), written)
	must(t, a.read())
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.URLEncoding, strings.NewReader(a.Chart)))
	must(t, err)
	g.Expect(io.ReadAll(unpacked)).To(gomega.And(gomega.ContainSubstring("photon open (withheld)"), gomega.Not(gomega.ContainSubstring("sesame"))))
	g.Expect(a.Replay.Command).To(gomega.Equal("vrepro run s open (withheld)"))
}

func TestAPageIsToldFromOtherFiles(t *testing.T) {
	content, _, err := Page(merged(saveArm(t, "a", markup)), MergedFinds{})
	if must(t, err); !IsPage(bytes.NewReader(content)) {
		t.Error("a page counts as another program's file")
	}
	if IsPage(strings.NewReader("<!DOCTYPE html>\n<html>")) {
		t.Error("another program's file counts as a page")
	}
}
