package bundle

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/vrepro/vrepro/tools/internal/plaintext"
	"github.com/vrepro/vrepro/tools/internal/redact"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// Recording holds what one cluster sent, redacted. It is a live.Recorder.
type Recording struct {
	fields redact.Fields
	mutex  sync.Mutex
	lists  map[snapshot.Kind]*list
	logs   map[string][]byte
	err    error
}

type list struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Items      []json.RawMessage `json:"items"`
}

// NewRecording returns an empty one.
func NewRecording(extras snapshot.Extras) *Recording {
	return &Recording{fields: redact.Keeping(extras.Fields), lists: map[snapshot.Kind]*list{}, logs: map[string][]byte{}}
}

// Page records a page of a list.
func (r *Recording) Page(kind snapshot.Kind, version string, manifests []json.RawMessage) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.lists[kind] == nil {
		r.lists[kind] = &list{APIVersion: strings.TrimPrefix(kind.Group+"/"+version, "/"), Kind: kind.Name + "List", Items: []json.RawMessage{}}
	}
	for _, manifest := range manifests {
		redacted, err := r.fields.Object(kind.String(), plaintext.CleanJSON(manifest))
		r.lists[kind].Items, r.err = append(r.lists[kind].Items, redacted), errors.Join(r.err, err)
	}
}

// Log records a container's output.
func (r *Recording) Log(pod snapshot.Ref, container string, output []byte) {
	text := redact.Text(plaintext.Clean(string(output)))
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.logs[path.Join("logs", path.Join("/", pod.Namespace, pod.Name, container+".log"))] = []byte(text)
}

// Write writes the site's bundle as a tar.gz, with the manifest first.
func Write(w io.Writer, site *snapshot.Snapshot, recordings map[*snapshot.Kube]*Recording) error {
	manifest := newManifest(site)
	for _, view := range site.Kubes() {
		folder := "management"
		if i := slices.Index(site.Workloads, view); i >= 0 {
			folder = fmt.Sprintf("workload-%d", i+1)
		}
		manifest.Clusters = append(manifest.Clusters, describe(folder, view))
	}
	compressed := gzip.NewWriter(w)
	out := &archive{Writer: tar.NewWriter(compressed), manifest: manifest}
	out.addJSON("manifest.json", manifest)
	for i, view := range site.Kubes() {
		out.addCluster(manifest.Clusters[i].Folder, view.Extras.AllKinds(), recordings[view])
	}
	if out.err != nil {
		return out.err
	}
	return errors.Join(out.Close(), compressed.Close())
}

// archive keeps its first error, and then writes no more.
type archive struct {
	*tar.Writer
	manifest Manifest
	err      error
}

func (a *archive) addCluster(folder string, kinds []snapshot.Kind, recording *Recording) {
	if a.err == nil {
		a.err = recording.err
	}
	for _, kind := range kinds {
		if list, ok := recording.lists[kind]; ok {
			a.addJSON(path.Join(folder, "objects", kind.String()+".json"), list)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(recording.logs)) {
		a.add(path.Join(folder, name), recording.logs[name])
	}
}

func (a *archive) addJSON(name string, value any) {
	data, err := json.MarshalIndent(value, "", "  ")
	if a.err == nil {
		a.err = err
	}
	a.add(name, append(data, '\n'))
}

func (a *archive) add(name string, data []byte) {
	if a.err == nil {
		a.err = a.WriteHeader(&tar.Header{Name: "vrepro-bundle/" + name, Mode: 0o600, Size: int64(len(data)), ModTime: a.manifest.CollectedAt})
	}
	if a.err == nil {
		_, a.err = a.Write(data)
	}
}
