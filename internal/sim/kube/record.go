package kube

import (
	"fmt"
	"maps"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Record is one state of one object, in virtual time. It is shared, and must not be changed.
type Record struct {
	// Object is typed if the scheme knows its kind. As in most controllers' caches it has no managedFields, which
	// would double the cost of every copy and comparison.
	Object client.Object
	// Fields is the object as the API server shows it, unmodelled fields included, with no resource version.
	Fields map[string]any

	key      string
	revision int64
	// stamped maps each managedFields entry to the time that it has in etcd.
	stamped map[string]any
}

// Kind returns the kind and version that the object is stored as.
func (r *Record) Kind() schema.GroupVersionKind { return r.Object.GetObjectKind().GroupVersionKind() }

// Revision is that at which etcd stored it.
func (r *Record) Revision() int64 { return r.revision }

// ManagedFields returns the entries that Object lacks.
func (r *Record) ManagedFields() []metav1.ManagedFieldsEntry {
	return (&unstructured.Unstructured{Object: r.Fields}).GetManagedFields()
}

// decode reads a stored object. previous is its last state, if it has one.
func (m *Mirror) decode(key string, stored []byte, revision int64, previous *Record) (*Record, error) {
	r := &Record{key: key, revision: revision, stamped: map[string]any{}}
	if err := json.Unmarshal(shiftTimes(stored, -m.StoredOffset()), &r.Fields); err != nil {
		return nil, fmt.Errorf("decoding %s: %w", key, err)
	}
	generic := &unstructured.Unstructured{Object: r.Fields}
	if previous == nil || previous.Object.GetUID() != generic.GetUID() {
		previous = &Record{Object: &metav1.PartialObjectMetadata{}}
		var err error
		if r.Fields, err = m.withDefaults(generic, revision); err != nil {
			return nil, fmt.Errorf("reading %s: %w", key, err)
		}
	}
	r.restamp(previous, m.clock())
	return r, r.makeObject(m.plane.Scheme)
}

// makeObject derives Object from Fields.
func (r *Record) makeObject(scheme *runtime.Scheme) error {
	slim := &unstructured.Unstructured{Object: maps.Clone(r.Fields)}
	metadata, _ := r.Fields["metadata"].(map[string]any)
	slim.Object["metadata"] = maps.Clone(metadata)
	slim.SetManagedFields(nil)
	r.Object = slim
	if typed, err := scheme.New(slim.GroupVersionKind()); err == nil {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(slim.Object, typed); err != nil {
			return fmt.Errorf("decoding %s: %w", r.key, err)
		}
		r.Object = typed.(client.Object)
	}
	r.Object.SetResourceVersion(strconv.FormatInt(r.revision, 10))
	return nil
}

// rewritten returns the record as it is after the mirror itself has stored it.
func (r *Record) rewritten(revision int64) *Record {
	next := &Record{Object: r.Object.DeepCopyObject().(client.Object), Fields: r.Fields, key: r.key, revision: revision, stamped: map[string]any{}}
	next.Object.SetResourceVersion(strconv.FormatInt(revision, 10))
	for id, entry := range entriesByID(r.Fields, "metadata", "managedFields", managerID) {
		next.stamped[id] = entry["time"]
	}
	return next
}
