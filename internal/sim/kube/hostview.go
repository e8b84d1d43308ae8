package kube

import (
	"encoding/json"
	"io"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/duration"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/vrepro/vrepro/internal/sim/controlplane/apipath"
)

// hostView edits a host cluster's answer to one request. Stored times cannot be rewritten there, so it shifts them as
// they are read. It leaves the cluster's own objects out of lists, tables and watches.
type hostView struct {
	*hostProxy
	target apipath.Target
	// ageColumn is -1 until a table has one. A watch names its columns only once.
	ageColumn int
}

// show edits an object, a list or a table. theirs is set for an object that is the cluster's own.
func (v *hostView) show(answer []byte) (shown []byte, theirs bool, err error) {
	// From here to the end, times are virtual.
	var document map[string]any
	if err := kubejson.Unmarshal(shiftTimes(answer, -v.StoredOffset()), &document); err != nil {
		return nil, false, err
	}
	switch items, isList := document["items"].([]any); {
	case document["kind"] == "Table":
		v.editTable(document)
	case isList:
		items = slices.DeleteFunc(items, v.isTheirs)
		for i, item := range items {
			items[i] = v.restamped(item.(map[string]any))
		}
		document["items"] = items
	case v.target.Subresource == "":
		theirs, document = v.isTheirs(document), v.restamped(document)
	}
	shown, err = json.Marshal(document)
	return shiftTimes(shown, time.Duration(v.shown.Load())), theirs, err
}

func (v *hostView) isTheirs(object any) bool {
	fields, ok := object.(map[string]any)
	return !ok || !v.plane.Host.Owns(v.target.GroupResource(), &unstructured.Unstructured{Object: fields})
}

// editTable writes the ages anew, because the API server has worked them out from the wall clock.
func (v *hostView) editTable(table map[string]any) {
	columns, _ := table["columnDefinitions"].([]any)
	for i, column := range columns {
		if definition, _ := column.(map[string]any); definition["name"] == "Age" {
			v.ageColumn = i
		}
	}
	rows, _ := table["rows"].([]any)
	table["rows"] = slices.DeleteFunc(rows, func(item any) bool {
		row, _ := item.(map[string]any)
		object, ok := row["object"].(map[string]any)
		if !ok {
			return false
		}
		restamped := &unstructured.Unstructured{Object: v.restamped(object)}
		row["object"] = restamped.Object
		if cells, _ := row["cells"].([]any); v.ageColumn >= 0 && v.ageColumn < len(cells) {
			cells[v.ageColumn] = duration.HumanDuration(time.Since(restamped.GetCreationTimestamp().Add(time.Duration(v.shown.Load()))))
		}
		return v.target.Name == "" && v.isTheirs(object)
	})
}

// stream edits a watch's events as they come. It ends with the request.
func (v *hostView) stream(events io.ReadCloser) io.ReadCloser {
	edited, sink := io.Pipe()
	go func() {
		defer func() { _ = events.Close() }()
		in, out := json.NewDecoder(events), json.NewEncoder(sink)
		var err error
		for err == nil {
			var event metav1.WatchEvent
			var theirs bool
			if err = in.Decode(&event); err == nil && event.Type != string(watch.Bookmark) && event.Type != string(watch.Error) {
				event.Object.Raw, theirs, err = v.show(event.Object.Raw)
			}
			if err == nil && !theirs {
				err = out.Encode(&event)
			}
		}
		_ = sink.CloseWithError(err)
	}()
	return edited
}

// restamped gives an object the mirror's times, where the API server's are from the wall clock.
func (v *hostView) restamped(fields map[string]any) map[string]any {
	object := &unstructured.Unstructured{Object: fields}
	found, _ := v.records.Load(keyOf(v.target.GroupResource(), object))
	r, _ := found.(*Record)
	if r == nil || r.Object.GetUID() != object.GetUID() {
		// It is new or the cluster's own, and so as old as the wall clock says.
		if created := object.GetCreationTimestamp(); !created.IsZero() {
			object.SetCreationTimestamp(metav1.NewTime(created.Add(v.ahead())))
		}
		return fields
	}
	if r.revision == revisionOf(object) && r.Kind().Version == v.target.Version {
		copied := maps.Clone(r.Fields)
		metadata, _ := r.Fields["metadata"].(map[string]any)
		metadata = maps.Clone(metadata)
		copied["metadata"], metadata["resourceVersion"] = metadata, object.GetResourceVersion()
		return copied
	}
	object.SetCreationTimestamp(r.Object.GetCreationTimestamp())
	if deleted := r.Object.GetDeletionTimestamp(); deleted != nil {
		object.SetDeletionTimestamp(deleted)
	}
	return fields
}
