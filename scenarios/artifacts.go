package scenarios

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/scenarios/artifact"
)

// artifacts collects files by their relative path. It keeps the first error.
type artifacts struct {
	redactor
	files map[string]*bytes.Buffer
	err   error
}

func (a *artifacts) file(path ...string) *bytes.Buffer {
	name := filepath.Join(path...)
	if a.files[name] == nil {
		a.files[name] = &bytes.Buffer{}
	}
	return a.files[name]
}

func (a *artifacts) encoded(data []byte, err error) []byte {
	a.err = errors.Join(a.err, err)
	return data
}

func (a *artifacts) json(name string, value any) {
	fmt.Fprintf(a.file(name), "%s\n", a.encoded(json.MarshalIndent(value, "", "  ")))
}

func fileName(name string) string { return strings.ReplaceAll(name, "/", "_") }

func (s *Session) saveArtifacts(result Result, redactor redactor) error {
	a, world, runner := &artifacts{redactor: redactor, files: map[string]*bytes.Buffer{}}, s.World, s.runner
	a.addCourse(world, runner.Course())
	a.file("goroutines.txt").WriteString(world.Goroutines())
	a.file("scripts.log").WriteString(a.mask.Text(string(runner.Output)))
	a.addTimeline(world)
	a.addObjects(world)
	a.json("vcenter.json", a.inventory(world.VCenter().Inventory()))
	for _, log := range runner.Course().GuestLogs {
		a.file("guests", fileName(log.VM), "cloud-init-output.log").WriteString(a.mask.Text(log.Output))
	}
	logs := a.file(artifact.LogsFile)
	for _, line := range world.Logs() {
		line.Text = a.mask.Text(line.Text)
		fmt.Fprintln(a.file("logs", fileName(line.Cluster), line.Component+"."+line.Container+".log"), line.Format(0))
		if !line.At.Before(world.Started()) {
			fmt.Fprintf(logs, "%s\n", a.encoded(json.Marshal(line)))
		}
	}
	for name, content := range runner.Backups {
		a.file("backups", fileName(name)).WriteString(a.mask.Text(string(content)))
	}
	a.addHandoff(s.scenario, result, s.options)
	if a.err != nil {
		return a.err
	}
	return a.write(result, s.options.Force)
}

func (a *artifacts) addTimeline(world *sim.World) {
	entries := a.file(artifact.TimelineFile)
	for _, event := range world.Timeline() {
		event.Outcome, event.Before, event.After = a.mask.Text(event.Outcome), a.object(event.Before), a.object(event.After)
		fmt.Fprintln(a.file("timeline.txt"), timelineLine(world, event))
		entry := artifact.Entry{Event: event}
		if event.After != nil {
			entry.Change = a.encoded(json.Marshal(event.After))
		}
		if event.After != nil && event.Before != nil {
			entry.Change = a.encoded(jsonpatch.CreateMergePatch(a.encoded(json.Marshal(event.Before)), entry.Change))
		}
		fmt.Fprintf(entries, "%s\n", a.encoded(json.Marshal(entry)))
	}
}

func (a *artifacts) addObjects(world *sim.World) {
	for _, cluster := range clustersOf(world) {
		objects, err := world.Objects(cluster)
		a.err = errors.Join(a.err, err)
		for _, object := range objects {
			fmt.Fprintf(a.file("objects", fileName(cluster)+".yaml"), "---\n%s", a.encoded(yaml.Marshal(a.object(object))))
		}
	}
}

func (a *artifacts) write(result Result, force bool) error {
	files := map[string]artifact.File{}
	for name, content := range a.files {
		file := artifact.File{Content: content.Bytes(), Mode: 0o644}
		if name == artifact.ReplayFile {
			file.Mode = 0o755
		}
		if slices.Contains(result.SecretsIn, name) {
			file.Mode &= 0o700
		}
		files[name] = file
	}
	return artifact.WriteDir(result.Artifacts, files, force)
}
